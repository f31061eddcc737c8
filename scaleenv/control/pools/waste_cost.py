"""The waste-and-cost scorer of Gardener's scaler-simulator."""

import math
from collections.abc import Sequence
from typing import Literal

import numpy as np
from pydantic import Field

from ...jit import Bools, Ints, Record, Records, inline, record, step_kernel
from ...model.cluster import CPU, MEMORY, Cluster
from ...model.fleet import Fleet
from ...model.node_life import free_slot
from ...scenario.pods import PodClass
from ...scenario.units import Duration
from .rule import (
    COMMON_FIELDS,
    MOST_CANDIDATES,
    NodeRule,
    RuleOptions,
    fits_elsewhere,
    is_removable,
    open_case,
)
from .trial import Trial, add_node, mark, requested, undo, unserved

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


class WasteCost(NodeRule):
    options_type, settings_type = WasteCostOptions, SETTINGS

    def __init__(
        self, options: WasteCostOptions, fleet: Fleet, classes: Sequence[PodClass], stepwise: bool
    ) -> None:
        super().__init__(options, fleet, classes, stepwise)
        self.settings["early_form"] = options.form == "early"
        self.dearest_first = np.argsort(-fleet.pools["price"], kind="stable")

    def decide(
        self, fleet: Fleet, cluster: Cluster, roster: Records, trial: Trial, mask: Bools
    ) -> Bools:
        _decide(self.settings, self.dearest_first, fleet, cluster, roster, trial, mask, self.wanted)
        return self.wanted


@inline
def waste(fleet: Fleet, cluster: Cluster, env: int, node: int, resource: int) -> float:
    """The share of the node's capacity that no pod asks for."""
    pool = fleet.pools[cluster.nodes[env, node].kind]
    used = requested(cluster, env, node, resource) + pool.daemons[resource]
    return 1.0 - used / pool.capacity[resource]


@inline
def price_share(fleet: Fleet, pool: int) -> float:
    total = 0.0
    for other in fleet.pools:
        total += other.price
    return fleet.pools[pool].price / total


@inline
def score(
    weights: tuple[float, float],
    early_form: bool,
    fleet: Fleet,
    cluster: Cluster,
    env: int,
    node: int,
    unscheduled: float,
) -> float:
    """Of a trial node that holds its pods; lower is better."""
    pool = cluster.nodes[env, node].kind
    cost = weights[1] * price_share(fleet, pool)
    if early_form:
        allocatable = cluster.allocatable[pool, MEMORY] + fleet.pools[pool].daemons[MEMORY]
        return weights[0] * cluster.free[env, node, MEMORY, 0] / allocatable + unscheduled + cost
    both = waste(fleet, cluster, env, node, MEMORY) + waste(fleet, cluster, env, node, CPU)
    return weights[0] * both / 2.0 + unscheduled * cost


@step_kernel
def _decide(
    all_settings: Records,
    dearest_first: Ints,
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
        if open_case(settings, trial, fleet, cluster, roster[env], env, wanted[env]):
            for _ in range(1 if settings.stepwise else wanted.shape[1]):
                node = _best_node(settings, trial, fleet, cluster, env)
                if node < 0:
                    break
                add_node(trial, cluster, fleet.order, node)
                wanted[env, node] = True
        elif books.now - books.last_launch >= settings.delay_after_add:
            _scale_down(settings, dearest_first, trial, fleet, cluster, roster[env], wanted[env])
        undo(trial, cluster, 0)


@inline
def _best_node(settings: Record, trial: Trial, fleet: Fleet, cluster: Cluster, env: int) -> int:
    best, lowest, before, pods = -1, math.inf, mark(trial), unserved(trial)
    weights = (settings.least_waste, settings.least_cost)
    for pool in range(len(fleet.pools) if pods else 0):
        node = free_slot(fleet, cluster, env, pool)
        if node >= 0 and add_node(trial, cluster, fleet.order, node):
            left = unserved(trial) / pods
            own = score(weights, settings.early_form, fleet, cluster, env, node, left)
            if own < lowest:
                best, lowest = node, own
        undo(trial, cluster, before)
    return best


@inline
def _scale_down(
    settings: Record,
    dearest_first: Ints,
    trial: Trial,
    fleet: Fleet,
    cluster: Cluster,
    roster: Records,
    wanted: Bools,
) -> None:
    env = trial.state[0].env
    for pool in dearest_first:
        first, slots, tried = (
            fleet.pools[pool].first,
            fleet.pools[pool].end - fleet.pools[pool].first,
            0,
        )
        # In a pool too large to try at once, each step goes on where the last one would end.
        start = fleet.books[env].step * MOST_CANDIDATES if slots > MOST_CANDIDATES else 0
        for i in range(slots):
            node = first + (start + i) % slots
            occupied = fleet.machines[env, node].pods > 0
            if not (occupied and tried >= MOST_CANDIDATES) and is_removable(
                trial, fleet, cluster, roster, node
            ):
                tried += occupied
                wanted[node] = not fits_elsewhere(settings, trial, fleet, cluster, roster, node)
