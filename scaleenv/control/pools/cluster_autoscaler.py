"""Kubernetes' Cluster Autoscaler, as of 1.34."""

import math
from typing import Annotated, Any, Literal, get_args

import numpy as np
from pydantic import BeforeValidator, Field

from ...jit import Bools, Floats, Ints, Record, Records, inline, record, routine, step_kernel
from ...model.cluster import ABSENT, CPU, DRAINING, GPU, MEMORY
from ...model.node_life import free_slot, nodes_in
from ...scenario.units import INSTANT, MINUTE, Duration
from ...structs import Struct
from ...workloads.streams import uniform
from . import rule
from . import trial as what_if
from .manager import NodePoolManager
from .rule import COMMON_FIELDS, MOST_CANDIDATES, NodeRule, RuleOptions
from .trial import Trial, add_node, amount_left, mark, price_left, undo, unserved

Expander = Literal["least-waste", "price", "most-pods", "least-nodes", "priority", "random"]
EXPANDERS = get_args(Expander)
_SCAN, _MOST_DELETIONS, _TIE_STREAM = 10.0, 10, 4
_EXPENDABLE = -10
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
    estimated: Bools  # [node]: where estimates put the nodes that they would want
    unneeded_since: Floats  # [env, node]


@step_kernel
def _decide(
    all_settings: Records, memory: _Memory, trial: Trial, mask: Bools, wanted: Bools
) -> None:
    settings, fleet = all_settings[0], trial.fleet
    for env, totals in enumerate(fleet.totals):
        if not mask[env]:
            continue
        rule.keep_all(trial, env, wanted[env])
        for node, stays in enumerate(wanted[env]):
            if totals.step == 0 or not stays:
                memory.unneeded_since[env, node] = math.inf
        begun, scans = rule.begin_scale_up(settings, trial, env), 0
        # One pool grows in a scan, and a step holds several scans.
        while unserved(trial, env) and scans * _SCAN < (1 if settings.stepwise else fleet.interval):
            _estimate_all(memory, trial, env, scans)
            pool = _expand(memory)
            if pool < 0:
                break
            _grow(memory.orders[pool], trial, env, pool, wanted[env])
            scans += 1
        if scans == 0:
            rule.begin_scale_down(settings, trial, env, begun, wanted[env])
            _scale_down(settings, memory.unneeded_since[env], trial, env, wanted[env])
        undo(trial, env, 0)


class ClusterAutoscaler(NodeRule):
    options_type, settings_type, kernel = ClusterAutoscalerOptions, SETTINGS, _decide

    def __init__(
        self, options: ClusterAutoscalerOptions, manager: NodePoolManager, stepwise: bool
    ) -> None:
        super().__init__(options, manager, stepwise)
        fleet, classes = manager.fleet, manager.classes
        self.settings["expendable"] = _EXPENDABLE
        sizes = (1 / fleet.pools["capacity"]) @ np.array([(p.cpu, p.memory) for p in classes]).T
        self.memory = _Memory(
            chain=np.array([EXPANDERS.index(name) for name in (*options.expander, "random")]),
            orders=np.ascontiguousarray(np.argsort(-sizes, kind="stable")),
            scores=np.zeros((len(fleet.pools), len(EXPANDERS))),
            estimated=np.zeros(fleet.machines.shape[1], np.bool_),
            unneeded_since=np.full(fleet.machines.shape, math.inf),
        )


@routine
def _grow(order: Ints, trial: Trial, env: int, pool: int, wanted: Bools) -> int:
    """First fit decreasing on as many new nodes as help."""
    fleet, nodes = trial.fleet, 0
    while unserved(trial, env):
        before, node = mark(trial, env), free_slot(fleet, env, pool)
        if node < 0 or not add_node(trial, env, order, node):
            undo(trial, env, before)
            break
        wanted[node], nodes = True, nodes + 1
    return nodes


@inline
def _estimate_all(memory: _Memory, trial: Trial, env: int, scan: int) -> None:
    fleet, cluster = trial.fleet, trial.cluster
    before, pods, price = mark(trial, env), unserved(trial, env), price_left(trial, env)
    cpu, bytes_ = amount_left(trial, env, CPU), amount_left(trial, env, MEMORY)
    totals, existing = fleet.totals[env], len(memory.estimated) - nodes_in(fleet, env, ABSENT)
    key, draw = fleet.pods.ledgers[env].key, totals.step + totals.launches
    for pool, own in enumerate(fleet.pools):
        nodes = _grow(memory.orders[pool], trial, env, pool, memory.estimated)
        used = (cpu - amount_left(trial, env, CPU)) / own.capacity[CPU]
        used += (bytes_ - amount_left(trial, env, MEMORY)) / own.capacity[MEMORY]
        dearness = (nodes * own.price + _STABILIZER) / (
            price - price_left(trial, env) + _STABILIZER
        )
        has_gpus = cluster.allocatable[pool, GPU] > 0
        scores = (
            2.0 - used / max(nodes, 1),
            dearness * (1000.0 if has_gpus else unfitness(own.capacity[CPU], existing, nodes)),
            float(unserved(trial, env) - pods),
            float(nodes),
            float(-own.priority),
            uniform(key, _TIE_STREAM, draw, (scan << 20) + pool),
        )
        for expander, score in enumerate(scores):
            memory.scores[pool, expander] = score if nodes else math.inf
        undo(trial, env, before)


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
def _scale_down(settings: Record, since: Floats, trial: Trial, env: int, wanted: Bools) -> None:
    fleet, slots, tried = trial.fleet, len(wanted), 0
    now, deleting = fleet.pods.ledgers[env].now, nodes_in(fleet, env, DRAINING)
    paused, draining = now - fleet.totals[env].last_launch < settings.delay_after_add, deleting > 0
    for occupied in (False, True):  # empty nodes first, so that no pod is moved to one
        for node in range(slots - 1, -1, -1):
            if not wanted[node] or (fleet.pods.lists[env, node].pods > 0) != occupied:
                continue
            idle = what_if.utilization(fleet, env, node) < settings.threshold
            tried += idle and occupied
            unneeded = (
                idle
                and tried <= MOST_CANDIDATES
                and what_if.is_removable(trial, env, node)
                and rule.fits_elsewhere(settings, trial, env, node)
            )
            since[node] = min(since[node], now) if unneeded else math.inf
            due = not paused and now - since[node] >= settings.unneeded - INSTANT
            if due and deleting < _MOST_DELETIONS and not (occupied and draining):
                wanted[node], deleting, draining = False, deleting + 1, draining or occupied
