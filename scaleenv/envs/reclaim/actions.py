"""From an action to a raw requirement, and through the regulator to a pool's size."""

from typing import Any

import numpy as np
from gymnasium import spaces

from ...control.cores.regulator import Regulator, Stages, fit, regulate, resize
from ...jit import Bools, Floats, Record, Records, inline, kernel, record
from ...model.core_pools import CorePools

MODES = ("relative", "cores", "continuous")
_RELATIVE, _CORES, _CONTINUOUS = range(3)

STEPS = (-8, -2, 0, 2, 4, 6, 10)  # cores, from the present size

# What a pool's last action came to.
DECISION = record(
    raw=np.float64,
    reserved=np.float64,
    rounded=np.float64,
    slowed=np.float64,
    clamped=np.float64,
    masked=np.bool_,
)


def action_space(mode: str, pools: int, available: int) -> spaces.Space[Any]:
    if mode == "continuous":
        return spaces.Box(-1.0, 1.0, (pools,), np.float32)
    choices = _choices(MODES.index(mode), available)
    return spaces.Discrete(choices) if pools == 1 else spaces.MultiDiscrete([choices] * pools)


def stating(raw: Floats, sizes: Floats, reserve: float, available: float) -> Floats:
    """The continuous actions that state these raw requirements, or the nearest that there are."""
    return np.cbrt(np.clip((raw + reserve - sizes) / available, -1, 1)).astype(np.float32)


@inline
def in_space(mode: int, action: float, available: float) -> bool:
    if mode == _CONTINUOUS:
        return -1.0 <= action <= 1.0
    return 0.0 <= action < _choices(mode, available) and action == int(action)


@inline
def decide(
    mode: int,
    actions: Floats,
    regulator: Regulator,
    pools: CorePools,
    env: int,
    readings: Records,
    decisions: Records,
    scratch: Floats,
) -> None:
    """Resize one environment's pools. The arrays are by pool."""
    available = pools.node[0].available
    for pool in range(len(actions)):
        spec, reading, decision = pools.specs[pool], readings[pool], decisions[pool]
        decision.raw = _requirement(mode, actions[pool], regulator, reading, available)
        stages = regulate(regulator, spec, reading, decision.raw)
        decision.reserved, decision.rounded, decision.slowed, decision.clamped = stages
        decision.masked = _blocked(mode, actions[pool], spec, reading, stages)
        resize(pools.states[env, pool], stages.clamped, reading.time)
    fit(regulator, available, pools.specs, pools.states[env], scratch)


@kernel
def fill_masks(
    mode: int, regulator: Regulator, pools: CorePools, readings: Records, masks: Bools
) -> None:
    """`masks` is [env, pool, action]."""
    available = pools.node[0].available
    for env in range(len(masks)):
        for pool in range(len(pools.specs)):
            spec, reading = pools.specs[pool], readings[env, pool]
            for action in range(masks.shape[2]):
                raw = _requirement(mode, float(action), regulator, reading, available)
                stages = regulate(regulator, spec, reading, raw)
                masks[env, pool, action] = not _blocked(mode, float(action), spec, reading, stages)


@inline
def _choices(mode: int, available: float) -> int:
    return len(STEPS) if mode == _RELATIVE else int(available) + 1


@inline
def _requirement(
    mode: int, action: float, regulator: Regulator, reading: Record, available: float
) -> float:
    if mode == _CORES:
        return action
    # The cube reaches any size, and leaves most of the range to the small steps that matter.
    change = STEPS[int(action)] if mode == _RELATIVE else available * action**3
    return max(reading.size + change - regulator.settings[0].reserve, 0.0)


@inline
def _blocked(mode: int, action: float, spec: Record, reading: Record, stages: Stages) -> bool:
    """Whether a change is asked for, and none of it can be had."""
    if min(max(stages.clamped, spec.min), spec.max) != reading.size:
        return False
    if mode == _RELATIVE:
        return STEPS[int(action)] != 0
    # Rounding an odd size up to an even one is the regulator's wish, and not the agent's.
    return stages.rounded < reading.size or min(stages.reserved, stages.rounded) > reading.size
