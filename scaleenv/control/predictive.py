"""Forecast the load a start-up time ahead, add a margin, and solve the queue model for it."""

import math
from collections.abc import Sequence
from statistics import NormalDist

import numpy as np
from pydantic import Field

from ..jit import Floats, Ints, Record, Records, inline, kernel, record
from ..model.specs import counting_on, describe
from ..model.steady import late_anyway, late_share
from ..plugins import Code
from ..scenario.autoscale import AutoscaleScenario
from ..scenario.base import Section
from ..scenario.units import HOUR, MINUTE, Duration, Share
from .forecast import LoadForecast

_ERROR_MEMORY, _FIRST_ERROR, _FIRST_WEIGHT = HOUR, 0.15, 5.0
_CATCH_UP_TIME = MINUTE

SETTINGS = record(
    up=np.float64,  # deviations of the forecast's error, to rise to
    down=np.float64,  # and to fall to
    ahead=np.int64,
    window=np.int64,  # in steps
    slack=np.float64,
    stake=np.float64,  # cores that a request a second costs when it is late
    catch_up=np.float64,
    min=np.int64,
    calibrate=np.bool_,
)
STATE = record(variance=np.float64)  # of the forecast's relative error
PAST = record(forecast=np.float64, keep=np.int64)


class PredictiveOptions(Section):
    quantile: float = Field(0.9, gt=0, lt=1)
    band: float = Field(1.0, ge=0, le=10)
    window: Duration = Field(MINUTE, le=HOUR)
    slack: float = Field(1.0, gt=0, le=10)
    catch_up: float = Field(0.5, ge=0, le=10)
    min: int = Field(0, ge=0)
    burst: Share | None = None
    calibrate: bool = True
    seasons: bool = True
    late_weight: float | None = Field(None, ge=0)
    forecaster: Code | None = None


class Predictive:
    def __init__(
        self,
        options: Sequence[PredictiveOptions],
        specs: Records,
        scenario: AutoscaleScenario,
        mean_rps: Floats,
        size: int,
    ) -> None:
        bursts = [_burst(own, spec, scenario) for own, spec in zip(options, specs, strict=True)]
        self.specs = counting_on(specs, describe(scenario)[1], np.array(bursts))
        self.interval = scenario.interval
        forecasters, seasons = zip(*((o.forecaster, o.seasons) for o in options), strict=True)
        self.forecast = LoadForecast(scenario, size, forecasters, seasons)
        self.settings = np.zeros(len(specs), SETTINGS)
        for row, own, service in zip(self.settings, options, scenario.services, strict=True):
            row["stake"] = scenario.late_weight if own.late_weight is None else own.late_weight
            row["up"] = NormalDist().inv_cdf(own.quantile)
            row["down"] = row["up"] + own.band
            row["ahead"] = math.ceil(service.useful_after / self.interval) + 1
            row["window"] = int(own.window / self.interval) + 1
            row["min"] = min(max(own.min, service.replicas.min), service.replicas.max)
            row["slack"], row["catch_up"], row["calibrate"] = own.slack, own.catch_up, own.calibrate
        self.settings["slack"] *= scenario.slack(self.specs["fastest"])
        # A late call makes the whole request late, and a request's calls each add their wait.
        visits = scenario.visits()
        calls, touched = mean_rps @ visits + 1e-12, np.minimum(visits, 1)
        self.settings["stake"] *= (mean_rps * specs["work"]) @ touched / calls
        self.settings["slack"] /= np.maximum(calls / (mean_rps @ touched + 1e-12), 1)

        self.horizons = ((1,) * len(specs), tuple(self.settings["ahead"].tolist()))
        self.states = np.zeros((size, len(specs)), STATE)
        depth = max(self.settings["ahead"].max(), self.settings["window"].max())
        self.past = np.zeros((size, len(specs), depth), PAST)

    def decide(self, readings: Records) -> Ints:
        self.forecast.add(readings)
        soon, later = map(self.forecast, self.horizons)
        counts = np.empty(readings.shape, np.int64)
        _size_all(
            self.settings, self.specs, self.states, self.past, self.interval, readings, soon,
            later, counts,
        )  # fmt: skip
        return counts


def _burst(options: PredictiveOptions, spec: Record, scenario: AutoscaleScenario) -> float:
    """The share of the CPU above the request to count on."""
    if options.burst is not None or not scenario.neighbours:
        return 1.0 if options.burst is None else options.burst
    # A pod with a queue of its own is not helped by the other pods' spare CPU.
    return (1.0 - scenario.neighbours.busy) * bool(spec["shared_queue"])


@kernel
def _size_all(
    settings: Records,
    specs: Records,
    states: Records,
    past: Records,
    interval: float,
    readings: Records,
    soon: Floats,
    later: Floats,
    counts: Ints,
) -> None:
    for env in range(readings.shape[0]):
        for service in range(readings.shape[1]):
            own, spec, reading = settings[service], specs[service], readings[env, service]
            state, before = states[env, service], past[env, service]
            step = round(reading.time / interval)
            if step == 0:
                state.variance = _FIRST_ERROR**2
            if step >= own.ahead:
                forecast = before[step % own.ahead].forecast
                _learn_error(state, forecast, reading.sample.offered, step - own.ahead, interval)
            before[step % own.ahead].forecast = later[env, service]

            # A new pod serves only later, but a removed one is gone at once.
            rise = _count_for(own, spec, state, reading, later[env, service], own.up)
            ahead = max(soon[env, service], later[env, service])
            before[step % own.window].keep = _count_for(own, spec, state, reading, ahead, own.down)
            keep = 0
            for place in range(min(own.window, step + 1)):
                keep = max(keep, before[place].keep)
            counts[env, service] = max(rise, min(reading.replicas, keep))


@inline
def _learn_error(state: Record, forecast: float, rps: float, seen: int, interval: float) -> None:
    if forecast > 0.0 and rps > 0.0:
        error = min(rps / forecast - 1.0, 1.0)
        pace = max(min(interval / _ERROR_MEMORY, 1.0), 1.0 / (seen + _FIRST_WEIGHT))
        state.variance += pace * (error**2 - state.variance)


@inline
def _count_for(
    own: Record, spec: Record, state: Record, reading: Record, forecast: float, deviations: float
) -> int:
    sample = reading.sample
    rps = forecast * max(1.0 + deviations * math.sqrt(state.variance), 0.0)
    rps += own.catch_up * sample.backlog / _CATCH_UP_TIME
    if own.min == 0 and sample.offered == sample.backlog == 0.0 and own.stake * rps < spec.cpu:
        return 0
    # Slower pods are like these pods under more load, with time running faster.
    slowdown = reading.slowdown if own.calibrate else 1.0
    return cheapest(spec, own.min, rps * slowdown, own.slack / slowdown, own.stake)


@inline
def cheapest(spec: Record, fewest: int, rps: float, slack: float, stake: float) -> int:
    """Of the counts that keep up with `rps`, the one that costs least in cores and lateness."""
    first = max(int(min(rps / spec.replica_rps, spec.max_replicas - 1)) + 1, fewest)
    best, least, floor = first, math.inf, late_anyway(spec, slack)
    for count in range(first, spec.max_replicas + 1):
        if count * spec.cpu >= least:
            break
        late = late_share(spec, count, rps, slack) - floor
        if count * spec.cpu + stake * rps * late < least:
            best, least = count, count * spec.cpu + stake * rps * late
    return best
