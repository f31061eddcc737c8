"""From a raw requirement to a pool's size, by the rules of Katalyst's CPU advisor."""

import math
from typing import NamedTuple

import numpy as np

from ...jit import Floats, Record, Records, inline, record
from ...scenario.reclaim import ReclaimScenario
from ...scenario.units import INSTANT
from ...structs import Struct
from ..ramp import build_limits, slow_down

KINDS = ("katalyst", "dummy", "none")
KATALYST, DUMMY, NONE = range(3)

SETTINGS = record(kind=np.int64, reserve=np.float64)  # the reserve is each pool's


class Regulator(Struct):
    settings: Records  # [1]
    limits: Records  # [1]


class Stages(NamedTuple):
    """The requirement after each stage."""

    reserved: float
    rounded: float
    slowed: float
    clamped: float


def build_regulator(scenario: ReclaimScenario) -> Regulator:
    kind = KINDS.index(scenario.regulator.kind)
    reserve = scenario.reserve / len(scenario.services) if kind == KATALYST else 0.0
    return Regulator(np.array([(kind, reserve)], SETTINGS), build_limits(scenario.regulator))


@inline
def regulate(regulator: Regulator, spec: Record, reading: Record, raw: float) -> Stages:
    """`reading` has the present size, whoever set it, and the time since its last changes."""
    settings = regulator.settings[0]
    # In millicores, like any CPU quantity, so that a float's last bit cannot cost two cores.
    reserved = math.floor((raw + settings.reserve) * 1000.0 + 0.5) / 1000.0
    if settings.kind != KATALYST:
        size = float(math.floor(reserved)) if settings.kind == DUMMY else reserved
        return Stages(reserved, size, size, size)
    rounded = 2.0 * math.ceil(reserved / 2.0)
    lowest, highest = slow_down(
        regulator.limits[0], round(reading.size), reading.since_up, reading.since_down
    )
    slowed = min(max(rounded, float(lowest)), float(highest))
    return Stages(reserved, rounded, slowed, min(max(slowed, spec.min), spec.max))


@inline
def resize(state: Record, size: float, now: float) -> None:
    """Take the regulator's result. A change restarts the pause before a decrease."""
    if size > state.size:
        state.last_up = now
    elif size < state.size:
        state.last_down = now
    state.size = size


@inline
def fit(
    regulator: Regulator, available: float, specs: Records, states: Records, exact: Floats
) -> None:
    """Hold the pools to their bounds and to the node. This overwrites sizes, and pauses nothing.

    Pools that together ask for too much shrink in proportion, none below its minimum. `exact` is
    room for their shares, of which the largest remainders are rounded up.
    """
    asked = 0.0
    for pool in range(len(specs)):
        states[pool].size = min(max(states[pool].size, specs[pool].min), specs[pool].max)
        asked += states[pool].size
    if asked <= available:
        return
    factor, left = _shrinkage(available, specs, states), available
    whole = regulator.settings[0].kind != NONE
    for pool in range(len(specs)):
        exact[pool] = max(states[pool].size * factor, specs[pool].min)
        states[pool].size = math.floor(exact[pool] + INSTANT) if whole else exact[pool]
        left -= states[pool].size
    for _ in range(round(left)):
        neediest = 0
        for pool in range(len(specs)):
            if exact[pool] - states[pool].size > exact[neediest] - states[neediest].size:
                neediest = pool
        states[neediest].size += 1.0


@inline
def _shrinkage(available: float, specs: Records, states: Records) -> float:
    """Each round pins the pools that the last factor took to their minimum."""
    factor = 1.0
    for _ in range(len(specs)):
        pinned = free = 0.0
        for pool in range(len(specs)):
            if states[pool].size * factor <= specs[pool].min:
                pinned += specs[pool].min
            else:
                free += states[pool].size
        if free > 0.0:
            factor = (available - pinned) / free
    return factor
