"""What a generated load does by the clock. Times are seconds since a Monday began."""

import math
from functools import lru_cache

import numpy as np

from ..jit import Floats, Records, inline, kernel, record
from ..scenario.load import PatternLoad
from ..scenario.units import DAY, WEEK
from .streams import uniform

_WORKING_DAYS = 5
_FAILURE_STREAM, _JITTER_STREAM = 0, 1
_FAR_BACK = 2**24  # added to what is counted from the Monday, so that the past is positive too
_MEAN_STEP = 10.0

_EVENT = record(
    every=np.float64,
    at=np.float64,
    lasts=np.float64,
    ramp=np.float64,
    jitter=np.float64,
    height=np.float64,
    on_weekdays=np.bool_,
    on_weekends=np.bool_,
)


def scheduled(load: PatternLoad, times: Floats, key: int) -> Floats:
    """A factor that leaves the load's mean as it is. `key` decides the failures and the jitter."""
    assert load.schedule
    events, mean = _prepared(load)
    return _factors(events, load.schedule.weekend, load.schedule.fails, times, key) / mean


@kernel
def fails_on(day: int, fails: float, key: int) -> bool:
    return uniform(key, _FAILURE_STREAM, day + _FAR_BACK, 0) < fails


@lru_cache(maxsize=64)
def _prepared(load: PatternLoad) -> tuple[Records, float]:
    assert load.schedule
    weekend, fails = load.schedule.weekend, load.schedule.fails
    rows = [
        (
            e.every,
            e.at,
            e.lasts,
            e.ramp,
            e.jitter,
            e.height,
            e.days != "weekends",
            e.days != "weekdays",
        )
        for e in load.schedule.events
    ]
    events, times = np.array(rows, _EVENT), np.arange(0, WEEK, _MEAN_STEP)
    wave = load.daily_swing ** (np.cos((times - load.peak_time) * (2 * math.pi / DAY)) / 2)
    usual, failed = (_factors(events, weekend, share, times, 0) @ wave for share in (0.0, 1.0))
    return events, float((usual + fails * (failed - usual)) / wave.sum())


def _factors(events: Records, weekend: float, fails: float, times: Floats, key: int) -> Floats:
    factors = np.empty(len(times))
    _fill(factors, events, weekend, fails, times, key)
    return factors


@kernel
def _fill(
    factors: Floats, events: Records, weekend: float, fails: float, times: Floats, key: int
) -> None:
    for i, time in enumerate(times):
        factor = 1.0
        for number, event in enumerate(events):
            count = math.floor((time - event.at) / event.every)
            due = event.at + count * event.every
            since = time - due
            if since >= event.jitter + event.lasts + event.ramp or fails_on(_day(due), fails, key):
                continue
            if event.on_weekends if _day(due) % 7 >= _WORKING_DAYS else event.on_weekdays:
                since -= event.jitter * uniform(key, _JITTER_STREAM, count + _FAR_BACK, number)
                nearest_end = min(since, event.lasts + event.ramp - since)
                factor += event.height * min(max(nearest_end / event.ramp, 0.0), 1.0)
        factors[i] = factor * (weekend if _day(time) % 7 >= _WORKING_DAYS else 1.0)


@inline
def _day(time: float) -> int:
    return math.floor(time / DAY)
