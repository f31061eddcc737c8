"""Latency quantiles over a whole episode, in constant memory.

A ladder counts the requests that waited longer than each of its rungs. The lowest rung is no wait
at all; the others rise by a factor of sqrt(2) up to the timeout.
"""

import math

import numpy as np

from ..jit import Floats, inline
from .queueing import Wait, share_longer
from .services import RUNGS

_HEIGHTS = np.concatenate([[0.0], math.sqrt(2) ** np.arange(2 - RUNGS, 1)])
_TOO_FEW = 1e-4


@inline
def count_waits(
    ladder: Floats, timeout: float, wait: Wait, requests: float, failing: float
) -> None:
    """Add requests to the ladder. Those that fail count as having waited out the timeout."""
    twice_below = below = 0.0
    for rung in range(RUNGS):
        if rung > 2 and wait.shift == 0.0:
            tail = twice_below**2  # two rungs double the height, which spares an exponential
        else:
            tail = share_longer(Wait(wait.shift, 1.0, wait.decay), timeout * _HEIGHTS[rung])
        twice_below, below = below, tail
        share = failing + (1.0 - failing) * wait.chance * tail
        ladder[rung] += requests * share
        if share < _TOO_FEW:
            return


def ladder_quantile(ladder: Floats, timeout: float, exceeded_by: float) -> float:
    """The wait that `exceeded_by` requests went past. Between rungs, tails are exponential."""
    rung = int(np.count_nonzero(ladder > exceeded_by))
    if rung in (0, RUNGS):
        return timeout if rung else 0.0
    above, below = ladder[rung - 1], max(ladder[rung], exceeded_by * _TOO_FEW)
    between = math.log(above / exceeded_by) / math.log(above / below)
    return float(timeout * (_HEIGHTS[rung - 1] + between * (_HEIGHTS[rung] - _HEIGHTS[rung - 1])))
