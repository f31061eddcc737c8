"""From an action to a replica count, through the guard."""

import math
from functools import cache
from typing import Any

import numpy as np
from gymnasium import spaces

from ...control.guards import GuardState, grant, reach
from ...jit import Bools, Floats, Ints, Record, Records, inline, kernel, record, step_kernel

MODES = ("relative", "replicas", "ratio")
RELATIVE, _REPLICAS, RATIO = range(3)

# Each moves by at least one replica, so the factors next to 1 are "-1" and "+1" at any size.
RELATIVE_FACTORS = (0.5, 0.7, 0.8, 0.9, 0.99999, 1.0, 1.00001, 1.15, 1.3, 1.6, 2.5)
LARGEST_RATIO = 2.5

# What the last step's actions came to, over all services.
OUTCOME = record(events=np.int64, moved=np.int64, masked=np.int64)


def action_space(mode: str, specs: Records) -> spaces.Space[Any]:
    if mode == "ratio":
        return spaces.Box(-1.0, 1.0, (len(specs),), np.float32)
    choices = (
        specs["max_replicas"] + 1 if mode == "replicas" else [len(RELATIVE_FACTORS)] * len(specs)
    )
    return spaces.Discrete(choices[0]) if len(specs) == 1 else spaces.MultiDiscrete(choices)


@cache
def relative_counts(most: int) -> Ints:
    """[count, action]: what each `relative` action asks for."""
    _fill_counts(counts := np.empty((most + 1, len(RELATIVE_FACTORS)), np.int64))
    return counts


@kernel
def _fill_counts(counts: Ints) -> None:
    for current in range(counts.shape[0]):
        for action in range(counts.shape[1]):
            counts[current, action] = _wanted(RELATIVE, float(action), current)


@step_kernel
def decide(
    mode: int,
    actions: Floats,
    guard: GuardState,
    specs: Records,
    readings: Records,
    mask: Bools,
    targets: Ints,
    outcomes: Records,
) -> int:
    """Fill `targets`. Returns the first row whose action is outside the space, or -1."""
    for env in range(len(mask)):
        for service in range(len(specs)):
            if mask[env] and not _in_space(mode, actions[env, service], specs[service]):
                return env
    for env in range(len(mask)):
        if not mask[env]:
            continue
        outcome = outcomes[env]
        outcome.events = outcome.moved = outcome.masked = 0
        for service in range(len(specs)):
            spec, reading = specs[service], readings[env, service]
            within = reach(guard, env, service, spec, reading)
            wanted = _wanted(mode, actions[env, service], reading.replicas)
            if _blocked(mode, wanted, spec, reading.replicas, within):
                outcome.masked += 1
                # Other blocked requests hold by themselves, and a window has to hear them.
                if mode == _REPLICAS and wanted < spec.min_replicas:
                    wanted = reading.replicas
            targets[env, service] = grant(guard, env, service, reading, wanted, within)
            outcome.events += targets[env, service] != reading.replicas
            outcome.moved += abs(targets[env, service] - reading.replicas)
    return -1


@kernel
def fill_masks(
    mode: int, guard: GuardState, specs: Records, readings: Records, masks: Bools
) -> None:
    for env in range(len(masks)):
        column = 0
        for service in range(len(specs)):
            spec, reading = specs[service], readings[env, service]
            within = reach(guard, env, service, spec, reading)
            for action in range(_choices(mode, spec.max_replicas)):
                wanted = _wanted(mode, float(action), reading.replicas)
                masks[env, column] = not _blocked(mode, wanted, spec, reading.replicas, within)
                column += 1


@inline
def _choices(mode: int, max_replicas: int) -> int:
    return len(RELATIVE_FACTORS) if mode == RELATIVE else max_replicas + 1


@inline
def _in_space(mode: int, action: float, spec: Record) -> bool:
    if mode == RATIO:
        return -1.0 <= action <= 1.0
    return 0.0 <= action < _choices(mode, spec.max_replicas) and action == int(action)


@inline
def _wanted(mode: int, action: float, current: int) -> int:
    if mode == _REPLICAS:
        return int(action)
    if mode == RATIO:
        # Half a replica stands in for none, so that zero can be left and reached.
        return math.floor(max(current, 0.499) * LARGEST_RATIO**action + 0.5)
    factor = RELATIVE_FACTORS[int(action)]
    # From zero, a factor applies to one replica, so that a cold start can order several.
    scaled = math.floor(max(current, 1) * factor + 0.5)
    if factor < 1.0:
        return min(scaled, current - 1)
    return max(scaled, current + 1) if factor > 1.0 else current


@inline
def _blocked(mode: int, wanted: int, spec: Record, current: int, within: tuple[int, int]) -> bool:
    """Whether none of the change can be had. A change that is only trimmed goes through."""
    if mode == _REPLICAS and wanted < spec.min_replicas:
        return True
    return wanted != current and min(max(wanted, within[0]), within[1]) == current
