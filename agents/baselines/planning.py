"""The cheapest number of ready replicas at each step of a known load, by dynamic programming."""

from typing import NamedTuple

import numpy as np

from scaleenv.jit import Floats, Ints, Record, Records, inline, kernel
from scaleenv.model.queueing import share_longer
from scaleenv.model.traffic import own_wait


class Prices(NamedTuple):
    late_weight: float
    slack: float  # the wait after which a request is late
    interval: float
    lead: int  # steps for which a new pod is paid before it serves


def plan_ready_counts(
    spec: Record,
    rps: Floats,
    at_stake: Floats,
    first: int,
    prices: Prices,
    limits: tuple[int, int, int],
) -> Ints:
    """`at_stake` is the cores of work that are late when all of `rps` is. Backlog is left out.

    `limits` are the largest rise, the largest fall, and the least steps between two falls.
    """
    useful = int(2 * rps.max() / spec["replica_rps"]) + 8
    if not spec["shared_queue"]:
        useful *= 4
    most = max(min(useful, spec["max_replicas"]), first, spec["min_replicas"])
    to_go = np.zeros((len(rps) + 1, min(limits[2], len(rps) + 1), most + 1))
    plan = np.empty(len(rps), np.int64)
    costs = np.empty((len(rps), most + 1))
    _fill_costs(
        np.array([spec]), np.ascontiguousarray(rps), np.ascontiguousarray(at_stake), prices, costs
    )
    start_price, stop_price = (
        spec["cpu"] * prices.lead,
        spec["cpu"] * spec["drain"] / prices.interval,
    )
    _solve(costs, first, prices.lead, (start_price, stop_price), limits, to_go, plan)
    return plan


@kernel
def _fill_costs(
    specs: Records, rps: Floats, at_stake: Floats, prices: Prices, costs: Floats
) -> None:
    """[step, ready]: cores held, plus the price of the work that is late."""
    spec = specs[0]
    for step in range(costs.shape[0]):
        late = 1.0
        for ready in range(costs.shape[1]):
            if late > 1e-9 and ready * spec.replica_rps > rps[step]:
                late = share_longer(own_wait(spec, ready, rps[step], 0.0), prices.slack)
            cost = ready * spec.cpu + prices.late_weight * at_stake[step] * late
            costs[step, ready] = cost if ready >= spec.min_replicas else np.inf


@kernel
def _solve(
    costs: Floats,
    first: int,
    lead: int,
    switching: tuple[float, float],
    limits: tuple[int, int, int],
    to_go: Floats,
    plan: Ints,
) -> None:
    """`to_go[step, steps until a fall is allowed, ready]` is filled backwards, then followed."""
    for step in range(len(plan) - 1, -1, -1):
        for pause in range(to_go.shape[1]):
            for ready in range(to_go.shape[2]):
                best = _best_move(costs, lead, switching, limits, to_go, step, pause, ready)
                to_go[step, pause, ready] = best[0]
    pause, ready = 0, first
    for step in range(len(plan)):
        _, pause, ready = _best_move(costs, lead, switching, limits, to_go, step, pause, ready)
        plan[step] = ready


@inline
def _best_move(
    costs: Floats,
    lead: int,
    switching: tuple[float, float],
    limits: tuple[int, int, int],
    to_go: Floats,
    step: int,
    pause: int,
    ready: int,
) -> tuple[float, int, int]:
    """The least cost from here on, and the pause and count that it goes through."""
    lowest = max(ready - limits[1], 0) if pause == 0 else ready
    highest = min(ready + limits[0], costs.shape[1] - 1) if step >= lead else ready
    best = (np.inf, max(pause - 1, 0), ready)
    for count in range(lowest, highest + 1):
        if count < ready:
            then, price = to_go.shape[1] - 1, (ready - count) * switching[1]
        else:
            then, price = max(pause - 1, 0), (count - ready) * switching[0]
        total = price + costs[step, count] + to_go[step + 1, then, count]
        if total < best[0]:
            best = (total, then, count)
    return best
