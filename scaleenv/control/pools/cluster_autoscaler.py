"""Kubernetes' Cluster Autoscaler, as of 1.34."""

import math
from collections.abc import Sequence
from typing import Annotated, Any, Literal, get_args

import numpy as np
from pydantic import BeforeValidator, Field

from ...jit import Bools, Floats, Ints, Record, Records, inline, record, step_kernel
from ...model.cluster import ABSENT, CPU, DRAINING, GPU, MEMORY, Cluster
from ...model.fleet import Fleet
from ...model.node_life import free_slot
from ...scenario.pods import PodClass
from ...scenario.units import INSTANT, MINUTE, Duration
from ...structs import Struct
from ...workloads.streams import uniform
from .rule import (
    COMMON_FIELDS,
    MOST_CANDIDATES,
    NodeRule,
    RuleOptions,
    fits_elsewhere,
    is_removable,
    open_case,
)
from .trial import Trial, add_node, amount_left, mark, undo, unserved, utilization, worth_left

Expander = Literal["least-waste", "price", "most-pods", "least-nodes", "priority", "random"]
EXPANDERS = get_args(Expander)
_SCAN, _MOST_DELETIONS, _TIE_STREAM = 10.0, 10, 4
_STABILIZER = 0.5 * 0.035 + 500 / 1024 * 0.0035  # half a core and 500 MiB, in dollars an hour

SETTINGS = record(
    **COMMON_FIELDS, threshold=np.float64, unneeded=np.float64, delay_after_add=np.float64
)


def _as_chain(value: Any) -> Any:
    return value.split("/") if isinstance(value, str) else value


class ClusterAutoscalerOptions(RuleOptions):
    expander: Annotated[tuple[Expander, ...], BeforeValidator(_as_chain)] = ("least-waste",)
    threshold: float = Field(0.5, ge=0, le=1)
    unneeded: Duration = 10 * MINUTE
    delay_after_add: Duration = 10 * MINUTE


class _Memory(Struct):
    chain: Ints
    orders: Ints  # [pool, rank]: the pod classes, largest first for that pool
    scores: Floats  # [pool, expander]: lower is better; infinite if the pool is out of the running
    rehearsal: Bools  # [node]: where estimates put the nodes that they would want
    unneeded_since: Floats  # [env, node]


class ClusterAutoscaler(NodeRule):
    options_type, settings_type = ClusterAutoscalerOptions, SETTINGS

    def __init__(
        self,
        options: ClusterAutoscalerOptions,
        fleet: Fleet,
        classes: Sequence[PodClass],
        stepwise: bool,
    ) -> None:
        super().__init__(options, fleet, classes, stepwise)
        sizes = (1 / fleet.pools["capacity"]) @ np.array([(p.cpu, p.memory) for p in classes]).T
        self.memory = _Memory(
            chain=np.array([EXPANDERS.index(name) for name in (*options.expander, "random")]),
            orders=np.ascontiguousarray(np.argsort(-sizes, kind="stable")),
            scores=np.zeros((len(fleet.pools), len(EXPANDERS))),
            rehearsal=np.zeros(fleet.machines.shape[1], np.bool_),
            unneeded_since=np.full(fleet.machines.shape, math.inf),
        )

    def decide(
        self, fleet: Fleet, cluster: Cluster, roster: Records, trial: Trial, mask: Bools
    ) -> Bools:
        _decide(self.settings, self.memory, fleet, cluster, roster, trial, mask, self.wanted)
        return self.wanted


@step_kernel
def _decide(
    all_settings: Records,
    memory: _Memory,
    fleet: Fleet,
    cluster: Cluster,
    roster: Records,
    trial: Trial,
    mask: Bools,
    wanted: Bools,
) -> None:
    settings = all_settings[0]
    for env, books in enumerate(fleet.books):
        if not mask[env]:
            continue
        for node, slot in enumerate(cluster.nodes[env]):
            if books.step == 0 or slot.phase == ABSENT:
                memory.unneeded_since[env, node] = math.inf
        if open_case(settings, trial, fleet, cluster, roster[env], env, wanted[env]):
            # One pool grows in a scan, and a step holds several scans.
            for scan in range(1 if settings.stepwise else math.ceil(fleet.interval / _SCAN)):
                _estimate_all(memory, trial, fleet, cluster, env, scan)
                pool = _expand(memory)
                if pool < 0:
                    break
                _grow(memory.orders[pool], trial, fleet, cluster, pool, wanted[env])
        else:
            since = memory.unneeded_since[env]
            _scale_down(settings, since, trial, fleet, cluster, roster[env], wanted[env])
        undo(trial, cluster, 0)


@inline
def _grow(
    order: Ints, trial: Trial, fleet: Fleet, cluster: Cluster, pool: int, wanted: Bools
) -> int:
    """First fit decreasing on as many new nodes as help."""
    nodes = 0
    while unserved(trial):
        before, node = mark(trial), free_slot(fleet, cluster, trial.state[0].env, pool)
        if node < 0 or not add_node(trial, cluster, order, node):
            undo(trial, cluster, before)
            break
        wanted[node], nodes = True, nodes + 1
    return nodes


@inline
def _estimate_all(
    memory: _Memory, trial: Trial, fleet: Fleet, cluster: Cluster, env: int, scan: int
) -> None:
    before, pods, worth = mark(trial), unserved(trial), worth_left(trial, fleet)
    cpu, bytes_ = amount_left(trial, cluster, CPU), amount_left(trial, cluster, MEMORY)
    books, existing = fleet.books[env], 0
    for slot in cluster.nodes[env]:
        existing += slot.phase != ABSENT
    for pool, own in enumerate(fleet.pools):
        nodes = _grow(memory.orders[pool], trial, fleet, cluster, pool, memory.rehearsal)
        used = (cpu - amount_left(trial, cluster, CPU)) / own.capacity[CPU]
        used += (bytes_ - amount_left(trial, cluster, MEMORY)) / own.capacity[MEMORY]
        dearness = (nodes * own.price + _STABILIZER) / (
            worth - worth_left(trial, fleet) + _STABILIZER
        )
        has_gpus = cluster.allocatable[pool, GPU] > 0
        scores = (
            2.0 - used / max(nodes, 1),
            dearness * (1000.0 if has_gpus else unfitness(own.capacity[CPU], existing, nodes)),
            float(unserved(trial) - pods),
            float(nodes),
            float(-own.priority),
            uniform(books.key, _TIE_STREAM, books.step + books.launches, (scan << 20) + pool),
        )
        for expander, score in enumerate(scores):
            memory.scores[pool, expander] = score if nodes else math.inf
        undo(trial, cluster, before)


@inline
def unfitness(cpu: float, existing: int, nodes: int) -> float:
    """The price expander's dislike of nodes that are large or small for the cluster."""
    preferred = 1000.0
    for size in (2, 6, 20, 60, 200):
        preferred *= 2.0 if existing > size else 1.0
    return 1.0 + (max(cpu / preferred, preferred / cpu) - 1.0) * (1.0 - math.tanh((nodes - 1) / 15))


@inline
def _expand(memory: _Memory) -> int:
    """Each expander of the chain settles the ties of the one before."""
    best = -1
    for pool, scores in enumerate(memory.scores):
        if scores[0] == math.inf:
            continue
        for expander in memory.chain:
            gap = -1.0 if best < 0 else scores[expander] - memory.scores[best, expander]
            if abs(gap) > 1e-12:
                best = pool if gap < 0.0 else best
                break
    return best


@inline
def _scale_down(
    settings: Record,
    since: Floats,
    trial: Trial,
    fleet: Fleet,
    cluster: Cluster,
    roster: Records,
    wanted: Bools,
) -> None:
    env, slots = trial.state[0].env, len(wanted)
    books, deleting, tried = fleet.books[env], 0, 0
    for slot in cluster.nodes[env]:
        deleting += slot.phase == DRAINING
    paused, draining = books.now - books.last_launch < settings.delay_after_add, deleting > 0
    for occupied in (False, True):  # empty nodes first, so that no pod is moved to one
        for node in range(slots - 1, -1, -1):
            if not wanted[node] or (fleet.machines[env, node].pods > 0) != occupied:
                continue
            idle = utilization(fleet, cluster, env, node) < settings.threshold
            tried += idle and occupied
            unneeded = (
                idle
                and tried <= MOST_CANDIDATES
                and is_removable(trial, fleet, cluster, roster, node)
                and fits_elsewhere(settings, trial, fleet, cluster, roster, node)
            )
            since[node] = min(since[node], books.now) if unneeded else math.inf
            due = not paused and books.now - since[node] >= settings.unneeded - INSTANT
            if due and deleting < _MOST_DELETIONS and not (occupied and draining):
                wanted[node], deleting, draining = False, deleting + 1, draining or occupied
