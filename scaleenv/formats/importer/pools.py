"""Karpenter's NodePools and eksctl's node groups, as a scenario's `pools`."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from ...scenario.catalogue import MACHINES
from ...scenario.constraints import ZONE, Requirement
from ...scenario.pools import MACHINE_LABEL, Pool
from ...scenario.units import format_duration, parse_duration, parse_quantity
from ...scenario.validation import validate
from ..manifests import Manifest, Object
from .machines import DEFAULT_MACHINE, OS, likely_machines, machine_keys, machine_labels, machine_of
from .sources import Objects

KARPENTER_POOL = "karpenter.sh/nodepool"
GROUP_LABELS = ("eks.amazonaws.com/nodegroup", "alpha.eksctl.io/nodegroup-name")
_CAPACITY_TYPE, _FAMILY = "karpenter.sh/capacity-type", "karpenter.k8s.aws/instance-family"
_MACHINES_A_POOL, _MOST_NODES = 4, 10_000
_ZONES = ("a", "b", "c")


@dataclass(frozen=True)
class Needs:
    """What the services ask of pools that leave the choice of machine open."""

    cores: float  # with every service at its most replicas
    gibibytes: float
    pods: int
    largest: tuple[float, float]  # the most cores and GiB of any one pod
    gpus: bool
    zones: bool


@dataclass
class Pools:
    objects: Objects
    needs: Needs
    keys: list[dict[str, Any]] = field(default_factory=list)
    rule: str = "cluster-autoscaler"
    unknown: set[str] = field(default_factory=set)

    def read(self) -> "Pools":
        for manifest in self.objects.of("ClusterConfig", "NodePool", "Provisioner"):
            with manifest.blamed():
                read = self._eksctl if manifest.kind == "ClusterConfig" else self._karpenter
                for keys in read(manifest):
                    self.add(keys, manifest.place)
        if self.unknown:
            self.objects.notes.append(
                f"unknown machine type(s) {', '.join(sorted(self.unknown))}: size and price are "
                f"guessed from the name, or else are {DEFAULT_MACHINE}'s; correct them in `pools`"
            )
        return self

    def add(self, keys: dict[str, Any], place: str) -> None:
        taken, name, number = {pool["name"] for pool in self.keys}, keys["name"], 1
        while keys["name"] in taken:
            keys["name"] = f"{name}-{(number := number + 1)}"
        validate(Pool, keys, lambda _: place)
        self.keys.append(keys)

    def _eksctl(self, config: Manifest) -> Iterator[dict[str, Any]]:
        region = config.body["metadata"].get("region") or ""
        usual_zones = config.body.get("availabilityZones") or [f"{region}{z}" for z in _ZONES]
        lists = [config.body.get(key) or () for key in ("nodeGroups", "managedNodeGroups")]
        for group in (group for groups in lists for group in groups):
            name, mixed = str(group["name"]), group.get("instancesDistribution") or {}
            types = group.get("instanceTypes") or mixed.get("instanceTypes")
            types = types or [group.get("instanceType") or DEFAULT_MACHINE]
            machine = str(next((one for one in types if one in MACHINES), types[0]))
            if len(types) > 1 or group.get("instanceSelector") or group.get("launchTemplate"):
                self.objects.notes.append(f"node group {name!r}: all its nodes are {machine} here")
            on_demand = mixed.get("onDemandPercentageAboveBaseCapacity", 100)
            spot = bool(group.get("spot")) or on_demand < 50
            if 0 < on_demand < 100:
                kind = "spot" if spot else "on demand"
                self.objects.notes.append(f"node group {name!r}: its mix is taken as all {kind}")
            fewest, most = _group_sizes(group)
            if not most:
                self.objects.notes.append(f"node group {name!r}: skipped, as it may have no node")
            labels = machine_labels(machine) | dict.fromkeys(GROUP_LABELS, name)
            labels["eks.amazonaws.com/capacityType"] = "SPOT" if spot else "ON_DEMAND"
            keys = machine_keys(machine, spot, self.unknown)
            keys |= {"pods": group["maxPodsPerNode"]} if group.get("maxPodsPerNode") else {}
            keys |= {"labels": labels | (group.get("labels") or {}), "taints": _taints(group)}
            zones = self._zones(group.get("availabilityZones") or usual_zones)[:most]
            for i, zone in enumerate(zones):
                sizes = {"min": len(range(i, fewest, len(zones)))}
                sizes["max"] = len(range(i, most, len(zones)))
                yield _named(name, zone, zones) | keys | sizes

    def _karpenter(self, pool: Manifest) -> Iterator[dict[str, Any]]:
        template = pool.spec.get("template") or {"spec": pool.spec, "metadata": pool.spec}
        spec = template.get("spec") or {}
        rules = [
            Requirement(key=r["key"], operator=r["operator"], values=r.get("values") or ())
            for r in map(_with_strict_bounds, spec.get("requirements") or ())
        ]
        listed = {rule.key: list(rule.values) for rule in rules if rule.operator == "In"}
        types = [rule for rule in rules if rule.key == _CAPACITY_TYPE]
        spot = bool(types) and all(rule.matches({_CAPACITY_TYPE: "spot"}) for rule in types)
        labels = {key: values[0] for key, values in listed.items() if key != ZONE}
        labels |= (template.get("metadata") or {}).get("labels") or {}
        labels |= {KARPENTER_POOL: pool.name, _CAPACITY_TYPE: "spot" if spot else "on-demand"}
        machines, zones = self._machines(rules, listed), self._zones(listed.get(ZONE) or _ZONES)
        limits = pool.spec.get("limits") or {}
        limits = limits.get("resources") or limits
        self.objects.notes.append(
            f"{pool.place}: "
            + (f"stands here for {', '.join(machines)}" if machines else "allows no known machine")
            + (", each with the whole of its limits" if limits and len(machines) > 1 else "")
        )
        for machine in machines:
            most = self._most_nodes(machine, limits)
            own = {"labels": labels | machine_labels(machine), "taints": _taints(spec), "max": most}
            own |= {"priority": pool.spec["weight"]} if pool.spec.get("weight") else {}
            for zone in zones if most else ():
                name = _named(f"{pool.name}-{machine}", zone, zones)
                yield name | machine_keys(machine, spot, self.unknown) | own
        if not self.rule.startswith("karpenter"):
            self.rule = _karpenter_rule(pool.spec.get("disruption") or {})

    def _machines(self, rules: list[Requirement], listed: dict[str, list[str]]) -> list[str]:
        """A few of those that the requirements allow, from small to large."""
        known = machine_labels("g5.xlarge").keys() - {OS}
        rules = [rule for rule in rules if rule.key in known]
        tiers = [list(MACHINES), likely_machines(listed.get(_FAMILY, []))]
        for names in [listed[MACHINE_LABEL]] if MACHINE_LABEL in listed else tiers:
            allowed = [n for n in names if all(r.matches(machine_labels(n)) for r in rules)]
            allowed.sort(key=lambda name: machine_of(name).price)
            plain = [name for name in allowed if not machine_of(name).gpus]
            with_gpus = [name for name in allowed if name not in plain]
            if allowed:
                return self._spread(plain) + self._spread(with_gpus) * (
                    self.needs.gpus or not plain
                )
        return []

    def _spread(self, names: list[str]) -> list[str]:
        """Evenly by price, up to the first that holds the largest pod and half of all of them."""
        cores, gibibytes = self.needs.largest
        cores, gibibytes = (
            max(cores, self.needs.cores / 2),
            max(gibibytes, self.needs.gibibytes / 2),
        )
        sizes = map(machine_of, names)
        ample = [0.8 * one.cores >= cores and 0.7 * one.gibibytes >= gibibytes for one in sizes]
        names = names[: max(ample.index(True) + 1, _MACHINES_A_POOL)] if any(ample) else names
        stride = (len(names) - 1) / (_MACHINES_A_POOL - 1)
        picked = (names[round(i * stride)] for i in range(_MACHINES_A_POOL) if names)
        return list(dict.fromkeys(picked))

    def _most_nodes(self, machine: str, limits: Object) -> int:
        """No more than the services could fill, because each node that may be is a row of state."""
        own, needs = machine_of(machine), self.needs
        filled = max(
            needs.cores / own.cores, needs.gibibytes / own.gibibytes, needs.pods / own.pods
        )
        most = min(needs.pods if needs.gpus else math.ceil(2 * filled), _MOST_NODES - 3) + 3
        for key, size in (("cpu", own.cores), ("memory", own.gibibytes * 2**30)):
            if limits.get(key) is not None:
                most = min(most, int(parse_quantity(limits[key]) / size))
        return most

    def _zones(self, zones: Sequence[str]) -> Sequence[str]:
        return zones if self.needs.zones else zones[:1]


def _named(name: str, zone: str, zones: Sequence[str]) -> dict[str, str]:
    return {"name": f"{name}-{zone}" if len(zones) > 1 else name, "zone": zone}


def _group_sizes(group: Object) -> tuple[int, int]:
    """eksctl's defaults: two nodes, and bounds that hold the desired count."""
    fewest, desired, most = (group.get(key) for key in ("minSize", "desiredCapacity", "maxSize"))
    if desired is None:
        desired = fewest if fewest is not None else min(2, 2 if most is None else most)
    fewest = desired if fewest is None else fewest
    return int(fewest), int(max(desired, fewest) if most is None else most)


def _taints(holder: Object) -> list[dict[str, Any]]:
    taints = holder.get("taints") or ()
    if isinstance(taints, dict):  # eksctl's older form, `key: value:Effect`
        pairs = {key: str(text).rpartition(":") for key, text in taints.items()}
        return [{"key": key, "value": v, "effect": effect} for key, (v, _, effect) in pairs.items()]
    return [{k: taint[k] for k in ("key", "value", "effect") if taint.get(k)} for taint in taints]


def _with_strict_bounds(rule: Object) -> Object:
    """Karpenter has two operators more than Kubernetes."""
    step = {"Gte": -1, "Lte": 1}.get(rule["operator"])
    if not step:
        return rule
    return {**rule, "operator": rule["operator"][:2], "values": [int(rule["values"][0]) + step]}


def _karpenter_rule(disruption: Object) -> str:
    rule, after = "karpenter", disruption.get("consolidateAfter")
    if disruption.get("consolidationPolicy") == "WhenEmpty":
        rule += ":consolidation=empty"
    if after:
        seconds = parse_duration("3650d" if after == "Never" else after)
        rule += f":consolidate_after={format_duration(seconds)}"
    for budget in (disruption.get("budgets") or ())[:1]:
        with suppress(ValueError):
            if str(budget["nodes"]).endswith("%") and "schedule" not in budget:
                rule += f":budget={int(budget['nodes'][:-1])}"
    return rule
