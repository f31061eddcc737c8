"""Karpenter, as of 1.14: nodes for pending pods, and consolidation within budgets."""

import math

import numpy as np

from ...jit import Bools, Floats, Ints, Record, Records, inline, record, routine, step_kernel
from ...model.cluster import BOOTING, DRAINING, READY
from ...scenario.pools import Disruption
from ...scenario.units import INSTANT
from ...structs import Struct
from . import rule
from .manager import NodePoolManager
from .node_claims import BALANCED, EMPTY, NodePools, build_node_pools, cheapest_for_all, plan_node
from .rule import COMMON_FIELDS, MOST_CANDIDATES, NodeRule, RuleOptions
from .trial import Trial, is_removable, mark, remove_node, undo, unserved

_NONE, _FAILED = -1, -2
_MOST_TOGETHER = 100
_LEAST_SCORE = 0.5  # of a move under Balanced


class KarpenterOptions(RuleOptions, Disruption):
    """A key of `Disruption` that is given holds for all pools, in place of their own."""


class _Memory(Struct):
    node_pools: NodePools
    merits: Floats  # [node]
    candidates: Ints
    together: Ints  # those of them that the budgets would let go at once
    awaited: Ints  # [env, node]: the slot of the node that is to replace it


@step_kernel
def _decide(
    all_settings: Records, memory: _Memory, trial: Trial, mask: Bools, wanted: Bools
) -> None:
    settings = all_settings[0]
    for env in range(len(mask)):
        if not mask[env]:
            continue
        rule.keep_all(trial, env, wanted[env])
        _count_budgets(memory, trial, env)
        _follow_replacements(memory.awaited[env], trial, env, wanted[env])
        begun, grew = rule.begin_scale_up(settings, trial, env), False
        while not (grew and settings.stepwise):
            node = plan_node(memory.node_pools, trial, env)
            if node < 0:
                break
            wanted[env, node] = grew = True
        if not grew:
            rule.begin_scale_down(settings, trial, env, begun, wanted[env])
            if not _delete_empty(settings, memory, trial, env, wanted[env]):
                _consolidate(settings, memory, trial, env, wanted[env])
        undo(trial, env, 0)


class Karpenter(NodeRule):
    options_type, settings_type, kernel = KarpenterOptions, record(**COMMON_FIELDS), _decide

    def __init__(self, options: KarpenterOptions, manager: NodePoolManager, stepwise: bool) -> None:
        super().__init__(options, manager, stepwise)
        given = {key: getattr(options, key) for key in options.model_fields_set - {"headroom"}}
        self.memory = _Memory(
            node_pools=build_node_pools(manager, given),
            merits=np.zeros(manager.fleet.machines.shape[1]),
            candidates=np.zeros(_MOST_TOGETHER, np.int64),
            together=np.zeros(_MOST_TOGETHER, np.int64),
            awaited=np.full(self.wanted.shape, _NONE, np.int64),
        )


@inline
def _node_pool(memory: _Memory, trial: Trial, env: int, node: int) -> int:
    return memory.node_pools.of_pool[trial.cluster.nodes[env, node].kind]


@inline
def _price(trial: Trial, env: int, node: int) -> float:
    return trial.fleet.pools[trial.cluster.nodes[env, node].kind].price


@inline
def _count_budgets(memory: _Memory, trial: Trial, env: int) -> None:
    """A node that is still booting counts neither towards a budget nor against it."""
    for own in memory.node_pools.table:
        own.nodes, own.allowed, own.price, own.disruption_cost = 0, 0, 0.0, 0.0
    for node, slot in enumerate(trial.cluster.nodes[env]):
        if trial.fleet.totals[env].step == 0 or slot.phase != READY:
            memory.awaited[env, node] = _NONE
        if slot.phase <= DRAINING:
            own = memory.node_pools.table[_node_pool(memory, trial, env, node)]
            own.nodes, own.price = own.nodes + 1, own.price + _price(trial, env, node)
            own.disruption_cost += 1 + trial.fleet.pods.lists[env, node].pods
            own.allowed -= slot.phase == DRAINING or memory.awaited[env, node] >= 0
    for own in memory.node_pools.table:
        own.allowed += min(math.ceil(own.nodes * own.budget / 100.0 - 1e-9), own.budget_nodes)


@inline
def _follow_replacements(awaited: Ints, trial: Trial, env: int, wanted: Bools) -> None:
    """A node goes once its replacement is ready. Until then, its pods count on that one."""
    for node, other in enumerate(awaited):
        if other >= 0 and wanted[other]:
            wanted[node] = trial.cluster.nodes[env, other].phase == BOOTING
            remove_node(trial, env, node)
        if other >= 0 and not (wanted[node] and wanted[other]):
            awaited[node] = _NONE


@inline
def _delete_empty(settings: Record, memory: _Memory, trial: Trial, env: int, wanted: Bools) -> bool:
    """It also rates the other nodes: dear ones with few pods are the first to be consolidated."""
    deleted, pods = False, trial.fleet.pods
    for node in range(len(wanted)):
        own, host = (
            memory.node_pools.table[_node_pool(memory, trial, env, node)],
            pods.lists[env, node],
        )
        quiet = pods.ledgers[env].now - host.changed >= own.consolidate_after - INSTANT
        memory.merits[node] = 0.0
        if not (wanted[node] and quiet and own.allowed > 0 and is_removable(trial, env, node)):
            continue
        if host.pods == 0 and rule.fits_elsewhere(settings, trial, env, node):
            wanted[node], deleted, own.allowed = False, True, own.allowed - 1
        elif host.pods and own.consolidation != EMPTY:
            memory.merits[node] = _price(trial, env, node) / (1 + host.pods)
    return deleted


@inline
def _consolidate(settings: Record, memory: _Memory, trial: Trial, env: int, wanted: Bools) -> None:
    """As many of the first candidates as can go together, found by bisection; or else one."""
    candidates, together = _rank_candidates(memory, trial, env)
    nodes, replacement, low = memory.together[:0], _FAILED, 2
    while low <= together:
        middle = (low + together) // 2
        own = _try_move(settings, memory, trial, env, memory.together[:middle])
        if own == _FAILED:
            together = middle - 1
        else:
            nodes, replacement, low = memory.together[:middle], own, middle + 1
    for i in range(min(candidates, MOST_CANDIDATES)):
        if replacement == _FAILED:
            nodes = memory.candidates[i : i + 1]
            replacement = _try_move(settings, memory, trial, env, nodes)
    for node in nodes:
        if replacement != _FAILED:
            wanted[node], memory.awaited[env, node] = replacement >= 0, replacement
    if replacement >= 0:
        wanted[replacement] = True


@inline
def _rank_candidates(memory: _Memory, trial: Trial, env: int) -> tuple[int, int]:
    together = 0
    for found in range(_MOST_TOGETHER):
        best = 0
        for node, merit in enumerate(memory.merits):
            best = node if merit > memory.merits[best] else best
        if memory.merits[best] == 0.0:
            return found, together
        own = memory.node_pools.table[_node_pool(memory, trial, env, best)]
        memory.candidates[found], memory.together[together], memory.merits[best] = best, best, 0.0
        together, own.allowed = together + (own.allowed > 0), own.allowed - 1
    return _MOST_TOGETHER, together


@routine
def _try_move(settings: Record, memory: _Memory, trial: Trial, env: int, nodes: Ints) -> int:
    """_NONE if their pods fit elsewhere, or the slot of one cheaper node that takes the rest."""
    before, price, all_spot, possible = mark(trial, env), 0.0, True, True
    for node in nodes:
        pool = trial.fleet.pools[trial.cluster.nodes[env, node].kind]
        price, all_spot = price + pool.price, all_spot and pool.spot
        possible &= is_removable(trial, env, node)
        remove_node(trial, env, node)
    rule.move_pods(settings, trial, env, memory.node_pools.order)
    replacement, saved = _NONE, 1.0
    if possible and unserved(trial, env):
        # Spot nodes are not replaced by spot nodes, nor several by one of their own kind.
        replacement = cheapest_for_all(memory.node_pools, trial, env, price - 1e-9, not all_spot)
        possible, new = replacement >= 0, trial.cluster.nodes[env, max(replacement, 0)]
        saved -= trial.fleet.pools[new.kind].price / price
        for node in nodes:
            possible &= trial.cluster.nodes[env, node].kind != new.kind
    undo(trial, env, before)
    return replacement if possible and _is_balanced(memory, trial, env, nodes, saved) else _FAILED


@inline
def _is_balanced(memory: _Memory, trial: Trial, env: int, nodes: Ints, saved: float) -> bool:
    """In each Balanced NodePool: the share of its price saved, over that of its disruption cost."""
    approved = True
    for number, own in enumerate(memory.node_pools.table):
        savings = cost = 0.0
        for node in nodes:
            if own.consolidation == BALANCED and _node_pool(memory, trial, env, node) == number:
                savings += saved * _price(trial, env, node)
                cost += 1 + trial.fleet.pods.lists[env, node].pods
        approved &= savings * own.disruption_cost >= _LEAST_SCORE * cost * own.price - 1e-9
    return approved
