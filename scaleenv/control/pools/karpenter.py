"""Karpenter: the cheapest machine that fits, and consolidation within a budget."""

import math
from typing import Literal

import numpy as np
from pydantic import Field

from ...jit import Bools, Floats, Ints, Record, Records, inline, record, routine, step_kernel
from ...model.cluster import ABSENT, BOOTING, READY, Cluster
from ...model.node_life import free_slot
from ...scenario.units import INSTANT, Duration
from ...structs import Struct
from .manager import NodePoolManager
from .rule import (
    COMMON_FIELDS,
    MOST_CANDIDATES,
    NodeRule,
    RuleOptions,
    begin_scale_down,
    begin_scale_up,
    fits_elsewhere,
    keep_all,
    move_pods,
)
from .trial import (
    Trial,
    add_node,
    is_removable,
    mark,
    price_left,
    remove_node,
    undo,
    unserved,
    want,
)

_NONE, _FAILED = -1, -2

SETTINGS = record(
    **COMMON_FIELDS, consolidate_after=np.float64, budget=np.float64, only_empty=np.bool_
)


class KarpenterOptions(RuleOptions):
    consolidation: Literal["underutilized", "empty"] = "underutilized"
    consolidate_after: Duration = 0.0
    budget: float = Field(10.0, ge=0, le=100)  # percent of the nodes


class _Memory(Struct):
    order: Ints  # the pod classes, by falling CPU and then memory
    others: Ints  # [pod class]: the pods that a planned node leaves
    merits: Floats  # [node]
    candidates: Ints
    awaited: Ints  # [env, node]: the slot of the node that is to replace it


class Karpenter(NodeRule):
    options_type, settings_type = KarpenterOptions, SETTINGS

    def __init__(self, options: KarpenterOptions, manager: NodePoolManager, stepwise: bool) -> None:
        super().__init__(options, manager, stepwise)
        fleet, classes = manager.fleet, manager.classes
        self.settings["only_empty"] = options.consolidation == "empty"
        order = sorted(range(len(classes)), key=lambda i: (-classes[i].cpu, -classes[i].memory))
        self.memory = _Memory(
            order=np.array(order, np.int64),
            others=np.zeros(len(classes), np.int64),
            merits=np.zeros(fleet.machines.shape[1]),
            candidates=np.zeros(MOST_CANDIDATES, np.int64),
            awaited=np.full(fleet.machines.shape, _NONE, np.int64),
        )

    def decide(self, trial: Trial, mask: Bools) -> Bools:
        _decide(self.settings, self.memory, trial, mask, self.wanted)
        return self.wanted


@step_kernel
def _decide(
    all_settings: Records,
    memory: _Memory,
    trial: Trial,
    mask: Bools,
    wanted: Bools,
) -> None:
    fleet, cluster = trial.fleet, trial.cluster
    settings = all_settings[0]
    for env in range(len(mask)):
        if not mask[env]:
            continue
        nodes = unready = 0
        for slot in cluster.nodes[env]:
            nodes, unready = nodes + (slot.phase != ABSENT), unready + (READY < slot.phase < ABSENT)
        allowed = math.ceil(nodes * settings.budget / 100.0 - 1e-9) - unready
        replacing = _note_replacements(memory.awaited[env], cluster, env, fleet.totals[env].step)
        keep_all(trial, env, wanted[env])
        begun, grew = begin_scale_up(settings, trial, env), False
        while not (grew and settings.stepwise):
            node = _plan_node(memory, trial, env)
            if node < 0:
                break
            wanted[env, node] = grew = True
        if not (grew or replacing):
            begin_scale_down(settings, trial, env, begun, wanted[env])
            _disrupt(settings, memory, trial, env, allowed, wanted[env])
        undo(trial, env, 0)
        for node, awaited in enumerate(memory.awaited[env]):
            if awaited >= 0 and cluster.nodes[env, awaited].phase == READY:
                wanted[env, node], memory.awaited[env, node] = False, _NONE


@inline
def _note_replacements(awaited: Ints, cluster: Cluster, env: int, step: int) -> bool:
    """Forget those whose old or new node is lost. Returns whether any is under way."""
    under_way = False
    for node in range(len(awaited)):
        if awaited[node] >= 0:
            coming = cluster.nodes[env, awaited[node]].phase in (READY, BOOTING)
            if step == 0 or not coming or cluster.nodes[env, node].phase != READY:
                awaited[node] = _NONE
        under_way |= awaited[node] >= 0
    return under_way


@inline
def _plan_node(memory: _Memory, trial: Trial, env: int) -> int:
    """Gather as many pods as any machine holds, then take the cheapest that holds those."""
    fleet = trial.fleet
    before, least = mark(trial, env), price_left(trial, env)
    fullest = _NONE
    for pool in range(len(fleet.pools) if unserved(trial, env) else 0):
        node = free_slot(fleet, env, pool)
        takes = node >= 0 and add_node(trial, env, memory.order, node) > 0
        if takes and price_left(trial, env) < least:
            fullest, least = node, price_left(trial, env)
            for pod_class, count in enumerate(trial.left[env]):
                memory.others[pod_class] = count
        undo(trial, env, before)
    if fullest < 0:
        return _NONE
    for pod_class, count in enumerate(memory.others):
        want(trial, env, pod_class, -count)
    cheapest = _cheapest_for_all(memory, trial, env, math.inf, True)
    undo(trial, env, before)
    node = cheapest if cheapest >= 0 else fullest
    add_node(trial, env, memory.order, node)
    return node


@routine
def _cheapest_for_all(memory: _Memory, trial: Trial, env: int, below: float, spot: bool) -> int:
    fleet = trial.fleet
    before, best = mark(trial, env), _FAILED
    for pool, own in enumerate(fleet.pools):
        node = free_slot(fleet, env, pool)
        if node >= 0 and own.price < below and (spot or not own.spot):
            add_node(trial, env, memory.order, node)
            if unserved(trial, env) == 0:
                best, below = node, own.price
            undo(trial, env, before)
    return best


@inline
def _disrupt(
    settings: Record,
    memory: _Memory,
    trial: Trial,
    env: int,
    allowed: int,
    wanted: Bools,
) -> None:
    """Empty nodes; else as many as can go together; else one."""
    fleet, cluster = trial.fleet, trial.cluster
    emptied = 0
    for node, machine in enumerate(fleet.pods.lists[env, : len(wanted)]):
        quiet = (
            fleet.pods.ledgers[env].now - machine.changed >= settings.consolidate_after - INSTANT
        )
        ripe = wanted[node] and quiet and is_removable(trial, env, node)
        price = fleet.pools[cluster.nodes[env, node].kind].price
        memory.merits[node] = price / (1 + machine.pods) if ripe and machine.pods else 0.0
        if ripe and machine.pods == 0 and emptied < allowed:
            wanted[node] = not fits_elsewhere(settings, trial, env, node)
            emptied += not wanted[node]
    if emptied or settings.only_empty or allowed <= 0:
        return
    candidates = memory.candidates[: _rank_candidates(memory)]
    most = min(len(candidates), allowed)
    # The first `most` together, then fewer down to two, then each alone.
    for attempt in range(1 - most, len(candidates) if most else 0):
        nodes = candidates[: 1 - attempt] if attempt < 0 else candidates[attempt : attempt + 1]
        if _consolidate(settings, memory, trial, env, nodes, wanted):
            return


@inline
def _rank_candidates(memory: _Memory) -> int:
    """Dear nodes with few pods come first. Returns how many there are."""
    for found in range(len(memory.candidates)):
        best = 0
        for node, merit in enumerate(memory.merits):
            best = node if merit > memory.merits[best] else best
        if memory.merits[best] == 0.0:
            return found
        memory.candidates[found], memory.merits[best] = best, 0.0
    return len(memory.candidates)


@inline
def _consolidate(
    settings: Record,
    memory: _Memory,
    trial: Trial,
    env: int,
    nodes: Ints,
    wanted: Bools,
) -> bool:
    """Delete the nodes if their pods fit elsewhere, or replace them by one that costs less."""
    fleet, cluster = trial.fleet, trial.cluster
    before, price, all_spot, removable = mark(trial, env), 0.0, True, True
    for node in nodes:
        pool = fleet.pools[cluster.nodes[env, node].kind]
        price, all_spot = price + pool.price, all_spot and pool.spot
        removable &= is_removable(trial, env, node)
        remove_node(trial, env, node)
    move_pods(settings, trial, env, memory.order)
    replacement = _NONE if removable else _FAILED
    if removable and unserved(trial, env):
        # Spot nodes are not replaced by spot nodes.
        replacement = _cheapest_for_all(memory, trial, env, price - 1e-9, not all_spot)
    undo(trial, env, before)
    for node in nodes:
        if replacement != _FAILED:
            wanted[node], memory.awaited[env, node] = replacement >= 0, replacement
    if replacement >= 0:
        wanted[replacement] = True
    return replacement != _FAILED
