"""The cheapest path through a table of costs that the slow-down rule allows."""

import math
from typing import NamedTuple

import numpy as np

from scaleenv.jit import Floats, Ints, Record, inline, kernel


class Moves(NamedTuple):
    rise: int  # the largest
    fall: int
    pause: int  # the least steps before another fall
    rise_pauses_fall: bool


def moves_of(limits: Record, interval: float) -> Moves:
    pause = max(math.ceil(limits["down_pause"] / interval - 1e-6), 1)
    rise, fall = int(limits["max_up"]), int(limits["max_down"])
    return Moves(rise, fall, pause, bool(limits["rise_pauses_fall"]))


def cheapest_path(
    costs: Floats,
    first: int,
    limits: Moves,
    lead: int = 0,
    switching: tuple[float, float] = (0.0, 0.0),
) -> Ints:
    """A size for each step of `costs[step, size]`, by dynamic programming.

    There is no rise in the first `lead` steps. `switching` prices a unit of rise, and of fall.
    """
    steps, sizes = costs.shape
    to_go = np.zeros((steps + 1, min(limits.pause, steps + 1), sizes))
    plan = np.empty(steps, np.int64)
    _solve(costs, first, lead, switching, limits, to_go, plan)
    return plan


@kernel
def _solve(
    costs: Floats,
    first: int,
    lead: int,
    switching: tuple[float, float],
    limits: Moves,
    to_go: Floats,
    plan: Ints,
) -> None:
    """`to_go[step, steps until a fall is allowed, size]` is filled backwards, then followed."""
    for step in range(len(plan) - 1, -1, -1):
        for pause in range(to_go.shape[1]):
            for size in range(to_go.shape[2]):
                best = _best_move(costs, lead, switching, limits, to_go, step, pause, size)
                to_go[step, pause, size] = best[0]
    pause, size = 0, first
    for step in range(len(plan)):
        _, pause, size = _best_move(costs, lead, switching, limits, to_go, step, pause, size)
        plan[step] = size


@inline
def _best_move(
    costs: Floats,
    lead: int,
    switching: tuple[float, float],
    limits: Moves,
    to_go: Floats,
    step: int,
    pause: int,
    size: int,
) -> tuple[float, int, int]:
    """The least cost from here on, and the pause and count that it goes through."""
    lowest = max(size - limits.fall, 0) if pause == 0 else size
    highest = min(size + limits.rise, costs.shape[1] - 1) if step >= lead else size
    best = (np.inf, max(pause - 1, 0), size)
    for count in range(lowest, highest + 1):
        if count < size:
            then, price = to_go.shape[1] - 1, (size - count) * switching[1]
        else:
            then, price = max(pause - 1, 0), (count - size) * switching[0]
            if count > size and limits.rise_pauses_fall:
                then = to_go.shape[1] - 1
        total = price + costs[step, count] + to_go[step + 1, then, count]
        if total < best[0]:
            best = (total, then, count)
    return best
