"""The waste-and-cost scorer of Gardener's scaler-simulator."""

import math
from typing import Literal

import numpy as np
from pydantic import Field

from ...jit import Bools, Ints, Record, Records, inline, record, step_kernel
from ...model.cluster import CPU, MEMORY
from ...model.fleet import Fleet
from ...model.node_life import free_slot
from ...scenario.units import Duration
from . import rule
from .manager import NodePoolManager
from .rule import COMMON_FIELDS, MOST_CANDIDATES, NodeRule, RuleOptions
from .trial import (
    Trial,
    add_node,
    is_removable,
    mark,
    requested,
    undo,
    unserved,
)

SETTINGS = record(
    **COMMON_FIELDS,
    least_waste=np.float64,
    least_cost=np.float64,
    early_form=np.bool_,
    delay_after_add=np.float64,
)


class WasteCostOptions(RuleOptions):
    least_waste: float = Field(1.0, ge=0)
    least_cost: float = Field(1.0, ge=0)
    form: Literal["current", "early"] = "current"
    delay_after_add: Duration = 0.0


@inline
def waste(fleet: Fleet, env: int, node: int, resource: int) -> float:
    """The share of the node's capacity that no pod asks for."""
    cluster = fleet.cluster
    pool = fleet.pools[cluster.nodes[env, node].kind]
    used = requested(cluster, env, node, resource) + pool.daemons[resource]
    return 1.0 - used / pool.capacity[resource]


@inline
def score(
    weights: tuple[float, float],
    early_form: bool,
    fleet: Fleet,
    env: int,
    node: int,
    unscheduled: float,
) -> float:
    """Of a trial node that holds its pods; lower is better."""
    cluster = fleet.cluster
    pool = cluster.nodes[env, node].kind
    cost = weights[1] * fleet.pools[pool].price_share
    if early_form:
        allocatable = cluster.allocatable[pool, MEMORY] + fleet.pools[pool].daemons[MEMORY]
        return weights[0] * cluster.free[env, node, MEMORY, 0] / allocatable + unscheduled + cost
    both = waste(fleet, env, node, MEMORY) + waste(fleet, env, node, CPU)
    return weights[0] * both / 2.0 + unscheduled * cost


@step_kernel
def _decide(
    all_settings: Records, dearest_first: Ints, trial: Trial, mask: Bools, wanted: Bools
) -> None:
    settings, fleet = all_settings[0], trial.fleet
    for env, totals in enumerate(fleet.totals):
        if not mask[env]:
            continue
        rule.keep_all(trial, env, wanted[env])
        begun, grew = rule.begin_scale_up(settings, trial, env), False
        while not (grew and settings.stepwise):
            node = _best_node(settings, trial, env)
            if node < 0:
                break
            add_node(trial, env, fleet.order, node)
            wanted[env, node] = grew = True
        if (
            not grew
            and fleet.pods.ledgers[env].now - totals.last_launch >= settings.delay_after_add
        ):
            rule.begin_scale_down(settings, trial, env, begun, wanted[env])
            _scale_down(settings, dearest_first, trial, env, wanted[env])
        undo(trial, env, 0)


class WasteCost(NodeRule):
    options_type, settings_type, kernel = WasteCostOptions, SETTINGS, _decide

    def __init__(self, options: WasteCostOptions, manager: NodePoolManager, stepwise: bool) -> None:
        super().__init__(options, manager, stepwise)
        self.settings["early_form"] = options.form == "early"
        self.memory = np.argsort(-manager.fleet.pools["price"], kind="stable")


@inline
def _best_node(settings: Record, trial: Trial, env: int) -> int:
    fleet = trial.fleet
    best, lowest, before, pods = -1, math.inf, mark(trial, env), unserved(trial, env)
    weights = (settings.least_waste, settings.least_cost)
    for pool in range(len(fleet.pools) if pods else 0):
        node = free_slot(fleet, env, pool)
        if node >= 0 and add_node(trial, env, fleet.order, node):
            left = unserved(trial, env) / pods
            own = score(weights, settings.early_form, fleet, env, node, left)
            if own < lowest:
                best, lowest = node, own
        undo(trial, env, before)
    return best


@inline
def _scale_down(
    settings: Record, dearest_first: Ints, trial: Trial, env: int, wanted: Bools
) -> None:
    fleet = trial.fleet
    for pool in dearest_first:
        first, tried = fleet.pools[pool].first, 0
        slots = fleet.pools[pool].end - first
        # In a pool too large to try at once, each step goes on where the last one would end.
        start = fleet.totals[env].step * MOST_CANDIDATES if slots > MOST_CANDIDATES else 0
        for i in range(slots):
            node = first + (start + i) % slots
            occupied = fleet.pods.lists[env, node].pods > 0
            if not (occupied and tried >= MOST_CANDIDATES) and is_removable(trial, env, node):
                tried += occupied
                wanted[node] = not rule.fits_elsewhere(settings, trial, env, node)
