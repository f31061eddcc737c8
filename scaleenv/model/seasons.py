"""The load's past, by the minute, and what it did next an hour, a day and a week ago."""

import math

import numpy as np

from ..jit import Floats, Record, Records, inline, kernel, record, routine
from ..scenario.autoscale import AutoscaleScenario
from ..scenario.units import INSTANT, MINUTE
from ..structs import Struct
from ..workloads.demand import PAST_MINUTES

SEASONS = ("hour", "day", "week")
_PERIODS = (60, 24 * 60, 7 * 24 * 60)  # in minutes, as all times here
_REPEATS = (2, 6, 1)  # periods that are averaged
_MEMORIES = (4 * 60, 4 * 24 * 60, 4 * 24 * 60)  # of the trust
_FARTHEST = 28  # twice this is still inside the last hour
_QUIET = 0.25  # replicas' worth of load, added before a logarithm
_SLIGHT = 0.05  # a foretold change of which one alone earns half its trust

# A reading's fields, each by season. Changes are of the load's logarithm, and 0 where unknown.
FIELDS = {
    "soon": (np.float64, len(SEASONS)),  # by the next minute
    "ahead": (np.float64, len(SEASONS)),  # by when a pod that is ordered now serves
    "later": (np.float64, len(SEASONS)),  # the most in as long again
    "trust": (np.float64, len(SEASONS)),  # the share of such changes that has lately come true
}

_STATE = record(
    horizon=np.int64,
    lag=np.float64,  # seconds by which a sample is old
    quiet=np.float64,  # requests a second
    phase=np.float64,  # seconds of minute 0 that had passed at time 0
    minute=np.int64,
    total=np.float64,  # of that minute's samples
    samples=np.int64,
    foretold=(np.float64, len(SEASONS)),  # fading sums: of foretold changes, squared
    came_true=(np.float64, len(SEASONS)),  # and of those times the real ones
)


class Seasons(Struct):
    past: Floats  # [env, service, minute % PAST_MINUTES]: logarithms, and NaN where unknown
    states: Records  # [env, service]


def build_seasons(scenario: AutoscaleScenario, size: int) -> Seasons:
    services, interval = scenario.services, scenario.interval
    states = np.zeros((size, len(services)), _STATE)
    states["lag"] = lag = math.ceil(scenario.metrics.lag / interval) * interval
    ahead = np.array([service.useful_after + interval + lag for service in services])
    states["horizon"] = np.minimum(np.ceil(ahead / MINUTE - INSTANT), _FARTHEST)
    states["quiet"] = [_QUIET * service.replica_rps for service in services]
    return Seasons(np.full((*states.shape, PAST_MINUTES), np.nan, np.float32), states)


def set_past(seasons: Seasons, where: int | tuple[int, int], rps: Floats) -> None:
    """For an environment or one of its services: the minutes before that of its first sample."""
    np.log(rps + seasons.states["quiet"][where][..., None].astype(np.float32), seasons.past[where])


@inline
def follow_seasons(past: Floats, state: Record, reading: Record) -> None:
    """Take in a step's sample. The reading's seasons change once a minute."""
    rps = reading.sample.offered
    now = int((state.phase + max(reading.time - state.lag, 0.0)) / MINUTE)
    if reading.time == 0.0:
        _begin(past, state, reading)
    elif now > state.minute:
        for minute in range(max(state.minute, now - PAST_MINUTES), now):
            mean = state.total / state.samples if minute == state.minute else rps
            past[minute % PAST_MINUTES] = math.log(mean + state.quiet)
            if minute % state.horizon == 0:
                for season in range(len(SEASONS)):
                    _judge(past, state, season, minute % PAST_MINUTES)
        state.minute, state.total, state.samples = now, 0.0, 0
    if state.samples == 0:
        _foretell(past, state, reading)
    state.total += rps
    state.samples += 1


@routine
def _begin(past: Floats, state: Record, reading: Record) -> None:
    """The earliest days have few before them, so they are judged by later ones of the past too."""
    state.phase = (reading.time_of_day - INSTANT) % MINUTE
    state.minute, state.total, state.samples = 0, 0.0, 0
    for season in range(len(SEASONS)):
        state.foretold[season] = state.came_true[season] = 0.0
        judged = min(_MEMORIES[season], PAST_MINUTES - _PERIODS[season]) // state.horizon
        for count in range(judged - 1, 0, -1):
            _judge(past, state, season, PAST_MINUTES - count * state.horizon)


@inline
def _judge(past: Floats, state: Record, season: int, place: int) -> None:
    """Compare the change that ended at `place` with the season's."""
    start = place - state.horizon
    real = past[place] - past[_wrapped(start)]
    if not math.isnan(real):
        foretold = _change(past, season, start, state.horizon)
        kept = 1.0 - state.horizon / _MEMORIES[season]
        state.foretold[season] = kept * state.foretold[season] + foretold * foretold
        state.came_true[season] = kept * state.came_true[season] + foretold * real


@inline
def _foretell(past: Floats, state: Record, reading: Record) -> None:
    place, horizon = state.minute % PAST_MINUTES, state.horizon
    for season in range(len(SEASONS)):
        reading.soon[season] = _change(past, season, place, 1)
        reading.ahead[season] = _change(past, season, place, horizon)
        later = -math.inf
        for minutes in range(horizon + 1, 2 * horizon + 1):
            later = max(later, _change(past, season, place, minutes))
        reading.later[season] = later
        slope = state.came_true[season] / (state.foretold[season] + _SLIGHT**2)
        reading.trust[season] = min(max(slope, 0.0), 1.0)


@inline
def _change(past: Floats, season: int, place: int, minutes: int) -> float:
    """Over the minutes after `place`, in the season's last periods."""
    total, known = 0.0, 0
    for _ in range(_REPEATS[season]):
        place -= _PERIODS[season]
        change = past[_wrapped(place + minutes)] - past[_wrapped(place)]
        if not math.isnan(change):
            total, known = total + change, known + 1
    return total / max(known, 1)


@inline
def _wrapped(place: int) -> int:
    return place + PAST_MINUTES if place < 0 else place


@kernel
def replay_seasons(
    seasons: Seasons, readings: Records, rates: Floats, interval: float, into: Records
) -> None:
    """Fill `into[service, step]` with the readings that `rates` give a first environment."""
    for service, reading in enumerate(readings):
        for step, rps in enumerate(rates[service]):
            reading.time, reading.sample.offered = step * interval, rps
            follow_seasons(seasons.past[0, service], seasons.states[0, service], reading)
            into[service, step] = reading
