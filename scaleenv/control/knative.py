"""Knative's pod autoscaler (KPA), with a step's sample in place of its one-second buckets."""

import math
from collections.abc import Sequence
from typing import Literal

import numpy as np
from pydantic import Field

from ..jit import Floats, Ints, Record, Records, inline, kernel, record
from ..scenario.base import Section
from ..scenario.units import HOUR, Duration
from .triggers import TRIGGERS, full_load, read_trigger

_NEARLY = 1e-9  # so that rounding in an average never adds a pod

SETTINGS = record(
    metric=np.int64,
    target=np.float64,
    min=np.int64,
    max=np.int64,
    panic_threshold=np.float64,
    up_rate=np.float64,
    down_rate=np.float64,
    window=np.float64,
    grace=np.float64,
    # In steps.
    stable_steps=np.int64,
    panic_steps=np.int64,
    delay_steps=np.int64,
)
STATE = record(
    seen=np.int64,  # samples so far
    panic_time=np.float64,  # when the threshold was last met
    panic_pods=np.int64,  # the most that this panic asked for
    wanted_time=np.float64,  # when a pod was last wanted
)


class KnativeOptions(Section):
    """`target` is for each pod; by default, what a fully busy one has."""

    metric: Literal["concurrency", "rps"] = "concurrency"
    target: float | None = Field(None, gt=0)
    utilization: float = Field(0.7, gt=0, le=100)
    window: Duration = Field(60.0, gt=0, le=HOUR)
    panic_percent: float = Field(10.0, ge=1, le=100)
    panic_threshold: float = Field(2.0, gt=1)
    up_rate: float = Field(1000.0, gt=1, le=10**6)
    down_rate: float = Field(2.0, gt=1)
    delay: Duration = Field(0.0, le=HOUR)
    grace: Duration = 30.0
    min: int = Field(0, ge=0)
    max: int | None = Field(None, ge=1)


class Knative:
    def __init__(
        self, options: Sequence[KnativeOptions], specs: Records, interval: float, size: int
    ) -> None:
        self.specs, self.settings = specs, np.zeros(len(specs), SETTINGS)
        for row, own, spec in zip(self.settings, options, specs, strict=True):
            for name in ("panic_threshold", "up_rate", "down_rate", "window", "grace"):
                row[name] = getattr(own, name)
            row["metric"] = TRIGGERS.index(own.metric)
            row["target"] = (own.target or full_load(own.metric, spec)) * own.utilization
            row["max"] = min(own.max or spec["max_replicas"], spec["max_replicas"])
            row["min"] = min(max(own.min, spec["min_replicas"]), row["max"])
            row["stable_steps"] = math.ceil(own.window / interval)
            row["panic_steps"] = math.ceil(own.window * own.panic_percent / 100 / interval)
            row["delay_steps"] = max(math.ceil(own.delay / interval), 1)
        shape = (size, len(specs))
        self.states = np.zeros(shape, STATE)
        self.samples = np.zeros((*shape, self.settings["stable_steps"].max()))
        self.wishes = np.zeros((*shape, self.settings["delay_steps"].max()), np.int64)

    def decide(self, readings: Records) -> Ints:
        counts = np.empty(readings.shape, np.int64)
        _scale_all(
            self.settings, self.specs, self.states, self.samples, self.wishes, readings, counts
        )
        return counts


@kernel
def _scale_all(
    settings: Records,
    specs: Records,
    states: Records,
    samples: Floats,
    wishes: Ints,
    readings: Records,
    counts: Ints,
) -> None:
    for env in range(readings.shape[0]):
        for service in range(readings.shape[1]):
            own, state, reading = settings[service], states[env, service], readings[env, service]
            if reading.time == 0.0:
                state.seen, state.panic_time, state.wanted_time = 0, -math.inf, 0.0
            if reading.missing:
                counts[env, service] = reading.replicas
                continue
            latest = read_trigger(own.metric, specs[service], reading)
            samples[env, service, state.seen % own.stable_steps] = latest
            state.seen += 1
            wish = _wish(own, state, samples[env, service], reading)
            wish = _delayed(own, state, wishes[env, service], wish)
            if wish > 0:
                state.wanted_time = reading.time
            elif reading.time - state.wanted_time <= own.grace:
                wish = min(reading.replicas, 1)
            counts[env, service] = min(max(wish, own.min), own.max)


@inline
def _wish(own: Record, state: Record, samples: Floats, reading: Record) -> int:
    ready = max(reading.ready, 1)
    stable = _pods_for(own, state, samples, own.stable_steps)
    panic = _pods_for(own, state, samples, own.panic_steps)
    if reading.time - state.panic_time > own.window and panic / ready < own.panic_threshold:
        state.panic_time = -math.inf
    if state.panic_time == -math.inf:
        state.panic_pods = 0
    if panic / ready >= own.panic_threshold:
        state.panic_time = reading.time
    fewest, most = math.floor(ready / own.down_rate), math.ceil(ready * own.up_rate)
    if state.panic_time == -math.inf:
        return min(max(stable, fewest), most)
    state.panic_pods = max(state.panic_pods, min(max(stable, panic, fewest), most))
    return state.panic_pods


@inline
def _pods_for(own: Record, state: Record, samples: Floats, steps: int) -> int:
    """For the average of the last `steps` samples, or of as many as there are."""
    count, place, total = min(steps, state.seen), state.seen % own.stable_steps, 0.0
    for _ in range(count):
        place = (place or own.stable_steps) - 1
        total += samples[place]
    return math.ceil(total / count / own.target - _NEARLY)


@inline
def _delayed(own: Record, state: Record, wishes: Ints, wish: int) -> int:
    """The highest wish within the scale-down delay."""
    wishes[(state.seen - 1) % own.delay_steps] = wish
    for place in range(min(own.delay_steps, state.seen)):
        wish = max(wish, wishes[place])
    return wish
