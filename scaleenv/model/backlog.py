"""Requests beyond a queue's capacity, as a fluid: how they pile up, drain and are dropped."""

import math
from typing import NamedTuple

from ..jit import inline
from ..scenario.units import INSTANT


class Flow(NamedTuple):
    """Requests, over a span of time."""

    arrived: float
    served: float
    dropped: float
    backlog: float  # at its end
    ahead: float  # of one that arrives in its middle


@inline
def flow(backlog: float, rps: float, capacity: float, timeout: float, span: float) -> Flow:
    arrived = rps * span
    served = min(backlog + arrived, capacity * span)
    # A request that would wait past the timeout is turned away. With no pod, they wait for one.
    room = timeout * (capacity if capacity > 0.0 else rps)
    dropped = min(max(backlog + arrived - served - room, 0.0), arrived)
    ahead = max(backlog + (arrived - dropped - capacity * span) / 2.0, 0.0)
    return Flow(arrived, served, dropped, backlog + arrived - served - dropped, ahead)


@inline
def steady_for(backlog: float, rps: float, capacity: float, timeout: float) -> float:
    """Seconds until the backlog has doubled or halved."""
    growth = rps - capacity
    if growth > 0.0 and backlog < timeout * capacity - INSTANT:
        return backlog / growth
    if growth < 0.0 and backlog > 0.0:
        return backlog / -growth / 2.0
    return math.inf
