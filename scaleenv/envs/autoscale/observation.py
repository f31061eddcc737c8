"""What the agent sees: a row of features for each service, made from the readings alone."""

import math
from typing import Any

import numpy as np

from ...control.guards import GuardState, begin, cooldown_left
from ...jit import Bools, Floats, Record, Records, inline, record, single
from ...model.seasons import FIELDS, SEASONS
from ...scenario.autoscale import AutoscaleScenario
from ...scenario.units import DAY, HOUR, MINUTE
from ..features import elapsed, squash, write

FEATURES = (
    "cpu_ratio",
    "memory_ratio",
    "replicas",
    "replicas_to_load",
    "ready_to_load",
    "starting",
    "pending",
    "load",
    "load_now",
    "load_before",
    "load_10m",
    "load_1h",
    "load_peak",
    "volatility",
    "latency",
    "late",
    "backlog",
    "metrics_missing",
    "since_up",
    "since_down",
    "cooldown_up",
    "cooldown_down",
    "day_sin",
    "day_cos",
    # What tells one service from another, for a policy that they share.
    "startup",
    "slack",
    "work_share",
    "own_queues",
    "late_weight",
    "replicas_to_ahead",
    "replicas_to_later",
    *(f"{season}_{field}" for season in SEASONS for field in FIELDS),
)
_SEASONS_AT = len(FEATURES) - len(SEASONS) * len(FIELDS)
_EACH_SEASON, SEASONAL = len(FIELDS), FEATURES[_SEASONS_AT:]

_CPU_TARGET, _MEMORY_TARGET = 0.5, 0.8
_RECENT = 2 * MINUTE
_SMALL = 0.25  # replicas' worth of load, added before a ratio so that idle services have one

_USUAL, _USUAL_WEIGHT = 8.0, 10.0  # replicas, and late_weight

# Memories of the load, in replicas' worth as the scenario has them.
TREND = record(
    now=np.float64,
    before=np.float64,
    recent=np.float64,
    ten_minutes=np.float64,
    hour=np.float64,
    peak=np.float64,
    surprise=np.float64,
    # Features that stay the same for an episode, or what they are made of.
    startup=np.float64,
    slack=np.float64,  # in service times
    work_share=np.float64,
    goal=np.float64,
)


def build_trends(scenario: AutoscaleScenario, mean_rps: Floats, size: int) -> Records:
    services = scenario.services
    work = np.array(scenario.offered(list(mean_rps))) * [s.cpu_per_request for s in services]
    trends = np.zeros((size, len(services)), TREND)
    trends["startup"] = [_compare(service.useful_after, MINUTE, 0.5) for service in services]
    trends["slack"] = np.divide(scenario.slack(), [service.service_time for service in services])
    trends["work_share"] = np.sqrt(work / (work.sum() or 1.0))
    trends["goal"] = goal_feature(scenario.late_weight)
    return trends


def amount_of(feature: Any) -> Any:
    """The replicas that the feature `replicas` or `load` stands for."""
    return (_USUAL + (_USUAL + 2 * _SMALL) * feature) / (1 - feature)


def goal_feature(late_weight: float) -> float:
    """-1 at a hundredth of the usual weight, and 1 at a hundred times."""
    return _clip(math.log10(max(late_weight, 1e-9) / _USUAL_WEIGHT) / 2)


@inline
def observe(
    specs: Records,
    readings: Records,
    guard: GuardState,
    trends: Records,
    interval: float,
    mask: Bools,
    observations: Floats,
) -> None:
    """Take in the new readings. Call it once a step."""
    pace = (
        -math.expm1(-interval / _RECENT),
        -math.expm1(-interval / (10 * MINUTE)),
        -math.expm1(-interval / HOUR),
    )
    for env in range(len(mask)):
        if not mask[env]:
            continue
        for service in range(len(specs)):
            spec, reading, trend = specs[service], readings[env, service], trends[env, service]
            if reading.time == 0.0:
                begin(guard, env, service, reading)
            _follow(trend, reading.sample.offered / spec.replica_rps, reading.time / interval, pace)
            row = _features(spec, reading, trend, cooldown_left(guard, env, service, reading))
            write(observations[env], service * len(FEATURES), row)
            write(observations[env], service * len(FEATURES) + len(row), _to_come(reading, trend))
            for season in range(len(SEASONS)):
                at = service * len(FEATURES) + _SEASONS_AT + season * _EACH_SEASON
                write(observations[env], at, _season(reading, season))


@inline
def _follow(trend: Record, load: float, step: float, pace: tuple[float, float, float]) -> None:
    if step == 0.0:
        trend.now = trend.recent = trend.ten_minutes = trend.hour = trend.peak = load
        trend.surprise = 0.0
    # Early on, plain means are better than averages that lean on the first sample.
    least = 1.0 / (step + 1.0)
    surprise = abs(load - trend.recent) / (trend.recent + _SMALL)
    trend.surprise += max(pace[2] * 2.0, least) * (surprise - trend.surprise)
    trend.before, trend.now = trend.now, load
    trend.recent += max(pace[0], least) * (load - trend.recent)
    trend.ten_minutes += max(pace[1], least) * (load - trend.ten_minutes)
    trend.hour += max(pace[2], least) * (load - trend.hour)
    trend.peak = max(load, trend.peak + pace[1] * (load - trend.peak))


@inline
def _features(
    spec: Record, reading: Record, trend: Record, cooldown: tuple[float, float]
) -> tuple[float, ...]:
    sample, replicas = reading.sample, max(reading.replicas, 1)
    day = single(2.0 * math.pi / DAY * reading.time_of_day)  # whose sine is far cheaper
    slowdown, recent = reading.slowdown, reading.slowdown * trend.recent
    return (
        _clip(sample.ready_cpu / (spec.cpu * _CPU_TARGET) - 1.0),
        _clip(sample.ready_memory / (spec.memory * _MEMORY_TARGET) - 1.0),
        _compare(reading.replicas, _USUAL, 0.5),
        _compare(reading.replicas, 1.5 * recent, 3.0),
        _compare(reading.ready, 1.5 * recent, 3.0),
        reading.starting / replicas,
        reading.pending / replicas,
        _compare(recent, _USUAL, 0.5),
        _compare(trend.now, trend.recent, 4.0),
        _compare(trend.before, trend.recent, 4.0),
        _compare(trend.ten_minutes, trend.recent, 4.0),
        _compare(trend.hour, trend.recent, 2.0),
        _compare(trend.peak, trend.recent, 2.0),
        squash(8.0 * trend.surprise),
        (sample.p95 - spec.slo) / (sample.p95 + spec.slo),
        math.sqrt(_clip(sample.late + sample.dropped)),
        squash(slowdown * sample.backlog / (replicas * spec.replica_rps * spec.slo)),
        1.0 if reading.missing else 0.0,
        elapsed(reading.since_up, _RECENT),
        elapsed(reading.since_down, _RECENT),
        cooldown[0],
        cooldown[1],
        np.float64(math.sin(day)),
        np.float64(math.cos(day)),
        trend.startup,
        _compare(max((trend.slack + 1.0) / slowdown - 1.0, 0.0), 4.0, 0.5),
        trend.work_share,
        0.0 if spec.shared_queue else 1.0,
        trend.goal,
    )


@inline
def _to_come(reading: Record, trend: Record) -> tuple[float, float]:
    """The replicas against the load, grown by the most that any season is trusted to foretell."""
    now, ahead, later = reading.slowdown * trend.now, 0.0, 0.0
    for season in range(len(SEASONS)):
        trust = reading.trust[season]
        ahead = max(ahead, trust * reading.soon[season], trust * reading.ahead[season])
        later = max(later, trust * reading.later[season])
    return (
        _compare(reading.replicas, 1.5 * _grown(now, ahead), 2.0),
        _compare(reading.replicas, 1.5 * _grown(now, later), 2.0),
    )


@inline
def _season(reading: Record, season: int) -> tuple[float, ...]:
    return (
        squash(3.0 * reading.soon[season]),
        squash(3.0 * reading.ahead[season]),
        squash(3.0 * reading.later[season]),
        reading.trust[season],
    )


@inline
def _grown(load: float, change: float) -> float:
    return (load + _SMALL) * math.exp(single(change)) - _SMALL


@inline
def _compare(amount: float, reference: float, gain: float) -> float:
    """Near equality this is `gain` times the logarithm of the ratio; it never leaves [-1, 1]."""
    gap = amount - reference
    return 2.0 * gain * gap / (amount + reference + 2.0 * _SMALL + (2.0 * gain - 1.0) * abs(gap))


@inline
def _clip(value: float) -> float:
    return min(max(value, -1.0), 1.0)
