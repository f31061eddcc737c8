"""The competition's score: what a machine costs for the day."""

import math

from ...jit import Floats, Ints, inline, kernel, routine, single
from ...scenario.colocate import Rules

KNEE = 0.5  # the share of a machine's CPU above which it costs more
_STEEPEST = 50.0  # a layout that was never checked may be far over capacity


def alpha_terms(rules: Rules) -> tuple[float, float]:
    """The weight of the excess is the first, plus the second for each instance on the machine."""
    return (10.0, 0.0) if rules == "preliminary" else (1.0, 1.0)


@routine
def excess(free_cpu: Ints, capacity: int) -> float:
    """The mean of exp(CPU share - KNEE) - 1, where that is positive."""
    total = 0.0
    for free in free_cpu:
        over = 1.0 - KNEE - free / capacity
        if over > 0:
            total += math.expm1(min(over, _STEEPEST))
    return total / len(free_cpu)


@inline
def quick_excess(over: float) -> float:
    """One moment's, by a series that is within 0.05% up to a full machine."""
    x, one = max(over, single(0)), single(1)
    return x * (one + x * (single(1 / 2) + x * (single(1 / 6) + x * single(1 / 22))))


@kernel
def excesses(free: Ints, capacities: Ints, into: Floats) -> None:
    for node in range(len(into)):
        into[node] = excess(free[node, 0], capacities[node])
