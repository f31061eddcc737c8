"""How long requests wait. docs/model.md derives these formulas and says where they stop holding.

A wait is `shift`, plus, with probability `chance`, an exponential time of rate `decay`. That is
exact for an M/M/c queue, and a backlog ahead of the queue is the shift.
"""

import math
from typing import NamedTuple

from ..jit import inline

# A queue at full load grows like a reflected random walk, so in a finite time its wait is finite.
# This is how long a load is taken to last, and the walk's mean height over sqrt(arrivals).
_HORIZON = 300.0
_WALK = 4 / (3 * math.sqrt(math.pi))
_NEGLIGIBLE = 1e-9


class Wait(NamedTuple):
    shift: float
    chance: float
    decay: float


@inline
def erlang_c(servers: int, offered: float) -> float:
    """The chance that a request waits, with `offered` servers' worth of work arriving."""
    if offered >= servers:
        return 1.0
    if offered <= 0.0:
        return 0.0
    # From the top down, the series of 1 / Erlang B either explodes or dies out within a few terms.
    inverse_b, term, per_offered = 1.0, 1.0, 1.0 / offered
    for k in range(servers, 0, -1):
        term *= k * per_offered
        inverse_b += term
        if term * _NEGLIGIBLE > 1.0:
            return 0.0
        if term < _NEGLIGIBLE**2:
            break
    load = offered / servers
    return 1.0 / (inverse_b * (1.0 - load) + load)


@inline
def queue_wait(servers: int, server_rps: float, rps: float, backlog: float) -> Wait:
    """The wait at one queue, behind `backlog` requests."""
    capacity = servers * server_rps
    decay = max(capacity - rps, math.sqrt(capacity / _HORIZON) / _WALK)
    if backlog > 0.0:
        return Wait(backlog / capacity, 1.0, decay)
    return Wait(0.0, erlang_c(servers, rps / server_rps), decay)


@inline
def mean_wait(wait: Wait) -> float:
    return wait.shift + wait.chance / wait.decay


@inline
def wait_variance(wait: Wait) -> float:
    return wait.chance * (2.0 - wait.chance) / wait.decay**2


@inline
def matching_wait(mean: float, variance: float) -> Wait:
    """The wait with these two moments: how sums and mixtures of waits are summarised."""
    if mean <= _NEGLIGIBLE**2:
        return Wait(0.0, 0.0, 1.0)
    if variance < mean * mean:
        deviation = max(math.sqrt(max(variance, 0.0)), _NEGLIGIBLE)
        return Wait(max(mean - deviation, 0.0), 1.0, 1.0 / deviation)
    chance = 2.0 * mean * mean / (variance + mean * mean)
    return Wait(0.0, chance, chance / mean)


@inline
def share_longer(wait: Wait, seconds: float) -> float:
    if seconds < wait.shift:
        return 1.0
    if wait.chance == 0.0:
        return 0.0
    return wait.chance * math.exp(-wait.decay * (seconds - wait.shift))


@inline
def wait_exceeded_by(wait: Wait, share: float) -> float:
    """The quantile that `share` of all requests wait longer than."""
    if wait.chance <= share:
        return wait.shift
    return wait.shift + math.log(wait.chance / share) / wait.decay
