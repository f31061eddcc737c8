"""Karpenter's NodePools, as a scenario's `pools`."""

import math
from collections.abc import Iterator
from typing import Any

from ...scenario.catalogue import MACHINES
from ...scenario.constraints import ZONE, Requirement
from ...scenario.pools import MACHINE_LABEL, NODE_POOL_LABEL
from ...scenario.units import format_duration, parse_duration, parse_quantity
from ..manifests import Manifest, Object
from .machines import FLAG, OS
from .pools import ZONES, Pools, named, taints_of

_POLICIES = {"WhenEmpty": "empty", "Balanced": "balanced"}
_CAPACITY_TYPE, _FAMILY = "karpenter.sh/capacity-type", "karpenter.k8s.aws/instance-family"
_NO_MACHINE = f"allows no known machine; give one as {FLAG}"
_MACHINES_A_POOL, _MOST_NODES = 4, 10_000


def read_node_pool(pools: Pools, pool: Manifest) -> Iterator[dict[str, Any]]:
    template = pool.spec.get("template") or {"spec": pool.spec, "metadata": pool.spec}
    notes = pools.objects.notes
    spec = template.get("spec") or {}
    rules = [
        Requirement(key=r["key"], operator=r["operator"], values=r.get("values") or ())
        for r in map(_with_strict_bounds, spec.get("requirements") or ())
    ]
    listed = {rule.key: list(rule.values) for rule in rules if rule.operator == "In"}
    types = [rule for rule in rules if rule.key == _CAPACITY_TYPE]
    # A Provisioner's webhook filled in on-demand. A NodePool has none, so it allows both.
    spot = all(rule.matches({_CAPACITY_TYPE: "spot"}) for rule in types)
    spot &= bool(types) or pool.kind == "NodePool"
    if spot and not types:
        notes.append(f"{pool.place}: names no capacity type, so Karpenter launches spot nodes")
    labels = {key: values[0] for key, values in listed.items() if key != ZONE}
    labels |= (template.get("metadata") or {}).get("labels") or {}
    labels |= {NODE_POOL_LABEL: pool.name, _CAPACITY_TYPE: "spot" if spot else "on-demand"}
    machines = _machines(pools, rules, listed, pool.place)
    zones = pools.zones(listed.get(ZONE) or ZONES)
    limits = pool.spec.get("limits") or {}
    limits = limits.get("resources") or limits
    notes.append(
        f"{pool.place}: "
        + (f"stands here for {', '.join(machines)}" if machines else _NO_MACHINE)
        + (", each with the whole of its limits" if limits and len(machines) > 1 else "")
    )
    pools.rule, disruption = "karpenter", _disruption(pool, notes)
    for machine in machines:
        most = _most_nodes(pools, machine, limits)
        own = {
            "labels": labels | pools.machines.labels(machine),
            "taints": taints_of(spec),
            "max": most,
        }
        own |= {"priority": pool.spec["weight"]} if pool.spec.get("weight") else {}
        for zone in zones if most else ():
            name = named(f"{pool.name}-{machine}", zone, zones)
            yield name | pools.machines.pool_keys(machine, spot) | own | disruption


def _machines(
    pools: Pools, rules: list[Requirement], listed: dict[str, list[str]], place: str
) -> list[str]:
    """A few of those that the requirements allow, from small to large."""
    machines = pools.machines
    known = machines.labels("g5.xlarge").keys() - {OS}
    rules = [rule for rule in rules if rule.key in known]
    tiers = [[n for n in machines if n in MACHINES or n in machines.prices], list(machines)]
    if MACHINE_LABEL in listed:
        tiers = [pools.known(listed[MACHINE_LABEL], place)]
    elif _FAMILY in listed:
        del tiers[0]
    for names in tiers:
        allowed = [n for n in names if all(r.matches(machines.labels(n)) for r in rules)]
        allowed.sort(key=lambda name: machines[name].price)
        plain = [name for name in allowed if not machines[name].gpus]
        with_gpus = [name for name in allowed if name not in plain]
        if allowed:
            return _spread(pools, plain) + _spread(pools, with_gpus) * (
                pools.needs.gpus or not plain
            )
    pools.is_unpriced = True
    return []


def _spread(pools: Pools, names: list[str]) -> list[str]:
    """Evenly by price, up to the first that holds the largest pod and half of those at the peak."""
    cores, gibibytes = pools.needs.largest
    cores, gibibytes = (
        max(cores, pools.needs.at_peak[0] / 2),
        max(gibibytes, pools.needs.at_peak[1] / 2),
    )
    sizes = [pools.machines[name] for name in names]
    ample = [0.8 * one.cores >= cores and 0.7 * one.gibibytes >= gibibytes for one in sizes]
    names = names[: max(ample.index(True) + 1, _MACHINES_A_POOL)] if any(ample) else names
    stride = (len(names) - 1) / (_MACHINES_A_POOL - 1)
    picked = (names[round(i * stride)] for i in range(_MACHINES_A_POOL) if names)
    return list(dict.fromkeys(picked))


def _most_nodes(pools: Pools, machine: str, limits: Object) -> int:
    """No more than the services could fill, because each node that may be is a row of state."""
    own, needs = pools.machines[machine], pools.needs
    filled = max(needs.cores / own.cores, needs.gibibytes / own.gibibytes, needs.pods / own.pods)
    most = min(needs.pods if needs.gpus else math.ceil(2 * filled), _MOST_NODES - 3) + 3
    for key, size in (("cpu", own.cores), ("memory", own.gibibytes * 2**30)):
        if limits.get(key) is not None:
            most = min(most, int(parse_quantity(limits[key]) / size))
    return most


def _with_strict_bounds(rule: Object) -> Object:
    """Karpenter has two operators more than Kubernetes."""
    step = {"Gte": -1, "Lte": 1}.get(rule["operator"])
    if not step:
        return rule
    return {**rule, "operator": rule["operator"][:2], "values": [int(rule["values"][0]) + step]}


def _disruption(pool: Manifest, notes: list[str]) -> dict[str, Any]:
    given, keys = pool.spec.get("disruption") or {}, dict[str, Any]()
    if policy := _POLICIES.get(given.get("consolidationPolicy", "")):
        keys["consolidation"] = policy
    if after := given.get("consolidateAfter"):
        keys["consolidate_after"] = format_duration(
            parse_duration("3650d" if after == "Never" else after)
        )
    if budgets := given.get("budgets"):
        standing = [str(budget["nodes"]) for budget in budgets if _is_standing(budget)]
        keys["budget"] = min([100, *(int(text[:-1]) for text in standing if text.endswith("%"))])
        if counts := [int(text) for text in standing if not text.endswith("%")]:
            keys["budget_nodes"] = min(counts)
        if len(standing) < len(budgets):
            notes.append(f"{pool.place}: budgets with a schedule or for other reasons are skipped")
    return {"disruption": keys} if keys else {}


def _is_standing(budget: Object) -> bool:
    return not budget.get("schedule") and "Underutilized" in (
        budget.get("reasons") or ["Underutilized"]
    )
