"""The services, and what they run on, as the keys of one scenario."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import Any

from ...errors import InputError, suggest
from ...scenario.constraints import ZONE
from ...scenario.nodes import MAX_GPUS, NodeGroup
from ...scenario.pools import MACHINE_LABEL, NODE_POOL_LABEL, Amounts, Pool, Prices
from ...scenario.units import format_bytes, format_duration, format_millis
from ..manifests import Manifest
from . import nodes, placement
from .eksctl import GROUP_LABELS, read_node_groups
from .hpas import attach_autoscalers
from .karpenter import read_node_pool
from .machines import Machines
from .metrics import Explanations
from .pools import Needs, Pools, Reader
from .services import Draft, Recorded, draft_service
from .sources import Objects
from .workloads import Workload, find_running

INTERVAL = 15.0  # how often the real HPA syncs
_MOST_SERVICES = 1000
_POOLS: dict[str, Reader] = {
    "ClusterConfig": read_node_groups,
    "NodePool": read_node_pool,
    "Provisioner": read_node_pool,
}


class World:
    """`names` are known at once, so that traces can be assigned before `keys` is asked for."""

    def __init__(
        self,
        paths: Sequence[str],
        only: Sequence[str] = (),
        metrics: Sequence[str] = (),
        machines: Sequence[str] = (),
    ) -> None:
        self.explanations, self.machines = Explanations(metrics), Machines(machines)
        self.objects = Objects(paths)
        self.notes, self.drafts = self.objects.notes, list[Draft]()
        self.running = find_running(self.objects)
        workloads = self.running.workloads
        attach_autoscalers(self.objects, workloads)
        if not workloads:
            workloads.append(self._stand_in())
        self.workloads = _named(self._chosen(workloads, only))
        self.names = list(self.workloads)
        if len(self.names) > _MOST_SERVICES:
            raise InputError(
                f"{len(self.names):,} workloads are over the limit of {_MOST_SERVICES:,} services; "
                "pick some with --only NAME or --only 'NAMESPACE/*'"
            )

    def _stand_in(self) -> Workload:
        if not (capacity := self.objects.of("Node", *_POOLS)):
            found = self.objects.tally()
            causes = [f"there is only {found}, and no workload, HPA or node"] * bool(found)
            raise InputError("nothing to import: " + "\n  ".join([*causes, *self.notes]))
        self.notes.append("there is no workload, so a service `web` is made up to run on the nodes")
        container = {"resources": {"limits": {"cpu": "250m", "memory": "256Mi"}}}
        template = {"spec": {"containers": [container], "tolerations": [{"operator": "Exists"}]}}
        return Workload("Deployment", "web", "", capacity[0], template, 3)

    def _chosen(self, workloads: list[Workload], only: Sequence[str]) -> list[Workload]:
        def matches(workload: Workload, pattern: str) -> bool:
            full = f"{workload.namespace or 'default'}/{workload.name}"
            return fnmatchcase(full if "/" in pattern else workload.name, pattern)

        for pattern in only:
            if not any(matches(workload, pattern) for workload in workloads):
                hint = suggest(pattern, [workload.name for workload in workloads])
                raise InputError(f"--only {pattern}: matches no workload; {hint}")
        chosen = []
        for workload in workloads:
            if not only or any(matches(workload, pattern) for pattern in only):
                chosen.append(workload)
            else:
                self.running.others += workload.pods
        if left := len(workloads) - len(chosen):
            self.notes.append(f"--only leaves out {left:,} workload(s); any pods keep their room")
        return chosen

    def draft(self, name: str, trace: Recorded | None = None, awake: bool = True) -> Draft:
        """With notes of its own, so that a service can be drafted again."""
        workload = self.workloads[name]
        workload = replace(workload, notes=[*workload.notes], unsimulated=[*workload.unsimulated])
        return draft_service(workload, name, trace, awake, self.explanations)

    def keys(self, traces: Mapping[str, Recorded]) -> dict[str, Any]:
        """The scenario's keys but `services`, which `drafts` then holds."""
        all_idle = not traces and all(one.replicas == 0 for one in self.workloads.values())
        drafts = [self.draft(n, traces.get(n), all_idle or n in traces) for n in self.names]
        self.explanations.refuse_unused()
        self.drafts = placement.by_priority(self.objects, drafts)
        placement.apply_budgets(self.objects, self.drafts)
        capacity, groups = self._capacity()
        if not (groups and self._fit(groups, traces)):
            capacity = self._unbounded()
        everyone = [draft.pod for draft in self.drafts]
        for draft in self.drafts:
            draft.keys |= placement.constraint_keys(draft, everyone)
        task = "cluster" if "pools" in capacity else "autoscale"
        top = {"task": task, "description": f"Imported from {self.objects.tally()}"}
        return (
            top
            | {"interval": format_duration(INTERVAL), "episode": "6h", "guard": {"kind": "none"}}
            | {"late_weight": 10, "prices": Prices().model_dump()}
            | capacity
        )

    def _capacity(self) -> tuple[dict[str, Any], list[NodeGroup]]:
        pods, running = [draft.pod for draft in self.drafts], self.running
        labels = placement.node_label_keys(pods)
        pools = Pools(self.objects, self._needs(ZONE in labels), self.machines).read(_POOLS)
        listed = self.objects.of("Node")
        if pools.keys:
            return self._pools(pools, listed, labels)
        if not listed or pools.is_unpriced:
            return {}, []
        resources = {name for pod in pods for name in pod.resources}
        rooms = nodes.nodes_with_room(listed, running.daemon_sets, running.others)
        groups = nodes.grouped(rooms, labels, resources)
        self.notes.append(
            "the nodes are fixed, and show the room that daemons and other pods leave; "
            "if yours autoscale, import their pools too, or delete `nodes`"
        )
        return {"nodes": [nodes.group_keys(group) for group in groups]}, groups

    def _pools(
        self, pools: Pools, listed: list[Manifest], labels: set[str]
    ) -> tuple[dict[str, Any], list[NodeGroup]]:
        whole = [Pool(**keys).node_group(()) for keys in pools.keys]
        daemons = [
            {"cpu": format_millis(pod.cpu), "memory": format_bytes(pod.memory)}
            for pod in (daemon_set.pod() for daemon_set in self.running.daemon_sets)
            if any(nodes.daemon_runs_on(pod, group) for group in whole)
        ]
        marks = (NODE_POOL_LABEL, *GROUP_LABELS)
        owners = {
            (key, group.labels[key]) for group in whole for key in marks if key in group.labels
        }
        rooms = nodes.nodes_with_room(listed, (), self.running.others)
        outside = [n for n in rooms if not (n.cordoned or owners & set(n.labels.items()))]
        for group in nodes.grouped(outside, labels | {MACHINE_LABEL, ZONE}, ()):
            pools.add(nodes.fixed_pool(group, self.machines), f"node {group.name}")
        if outside:
            self.notes.append(f"{len(outside):,} node(s) of no imported pool are fixed pools here")
        kept, groups = [], []
        for keys in pools.keys:
            own = {key: value for key, value in keys.pop("labels", {}).items() if key in labels}
            keys = {
                key: value for key, value in (keys | {"labels": own}).items() if value or value == 0
            }
            try:
                groups.append(Pool(**keys).node_group([Amounts(**one) for one in daemons]))
                kept.append(keys)
            except ValueError as error:
                self.notes.append(f"{error}, so it is skipped")
        self.notes.append("prices are AWS's in us-east-1, and boot times are assumed")
        controllers = {"replicas": "current", "nodes": pools.rule}
        roles = {"control": ["replicas"], "controllers": controllers}
        return roles | ({"daemons": daemons} if daemons else {}) | {"pools": kept}, groups

    def _needs(self, zones: bool) -> Needs:
        sizes = [(d.most, d.pod.cpu / 1000, d.pod.memory / 2**30) for d in self.drafts]
        peaks = [draft.peak for draft in self.drafts]
        cores, gibibytes = (
            sum(peak * size[i] for peak, size in zip(peaks, sizes, strict=True)) for i in (1, 2)
        )
        return Needs(
            at_peak=(cores, gibibytes),
            cores=sum(most * cores for most, cores, _ in sizes),
            gibibytes=sum(most * gibibytes for most, _, gibibytes in sizes),
            pods=sum(most for most, _, _ in sizes),
            largest=(max(size[1] for size in sizes), max(size[2] for size in sizes)),
            gpus=any(draft.pod.gpus for draft in self.drafts),
            zones=zones,
        )

    def _fit(self, groups: list[NodeGroup], traced: Mapping[str, Recorded]) -> bool:
        """False if the nodes are of no use to the services that matter."""
        everyone = [draft.pod for draft in self.drafts]
        for draft in self.drafts:
            placement.fit_to(draft, groups, everyone)
        causes = {d.name: cause for d in self.drafts if (cause := d.pod.why_no_node(groups))}
        vital = causes if len(causes) == len(self.drafts) else causes.keys() & traced.keys()
        for name in sorted(vital)[:1]:
            self.notes.append(f"the nodes are left out: a pod of {name!r} {causes[name]}")
            return False
        for name, cause in causes.items():
            self.notes.append(f"{name!r} is skipped: its pod {cause}")
        self.drafts = [draft for draft in self.drafts if draft.name not in causes]
        wanted = sum(draft.usual * draft.pod.cpu for draft in self.drafts)
        if wanted > sum(group.count * group.cpu for group in groups):
            self.notes.append("the nodes have too little CPU for today's replicas: some will wait")
        return True

    def _unbounded(self) -> dict[str, Any]:
        for draft in self.drafts:
            placement.drop_constraints(draft)
        if self.running.daemon_sets:
            count = len(self.running.daemon_sets)
            self.notes.append(f"{count:,} DaemonSet(s) are skipped: they count only on nodes")
        if not any(draft.pod.gpus for draft in self.drafts):
            return {}
        # The room that a scenario has by default is without GPUs.
        self.notes.append("nodes are made up, with room and GPUs for every replica")
        pods = 2 * sum(draft.most for draft in self.drafts)
        cpu, memory = (
            sum(2 * d.most * getattr(d.pod, k) for d in self.drafts) for k in ("cpu", "memory")
        )
        count = sum(2 * d.most * d.pod.devices for d in self.drafts) // (MAX_GPUS // 2) + 1
        room = NodeGroup(
            count=count, cpu=format_millis(cpu), memory=memory, pods=pods, gpus=MAX_GPUS
        )
        return {"nodes": [nodes.group_keys(room)]}


def _named(workloads: Sequence[Workload]) -> dict[str, Workload]:
    """By name, with the namespace and then the kind before it where that is needed."""
    names = [f"{w.kind}/{w.name}" if w.is_left_by_rollout else w.name for w in workloads]
    for part in ("namespace", "kind"):
        counts = Counter(names)
        names = [
            f"{getattr(workload, part) or 'default'}/{name}" if counts[name] > 1 else name
            for name, workload in zip(names, workloads, strict=True)
        ]
    return dict(zip(names, workloads, strict=True))
