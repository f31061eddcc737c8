"""Generated request rates."""

import math
from functools import lru_cache

import numpy as np

from ..jit import Floats, kernel
from ..scenario.load import PatternLoad
from ..scenario.units import DAY, MINUTE

NOISE_TIME = 60.0  # seconds over which fast noise forgets itself
_HEIGHT_SPREAD = 0.8  # of the logarithm of a burst's height
_BURST_LIFE = 8  # fall times after which a burst has died out
_BURST_TAIL = 25  # and after which even rounding would hide it
_DAYS_KEPT = 32  # of one long run, from which episodes take their past

Wander = tuple[float, float]  # its deviation, and the share of itself that it keeps over a step


def generate(load: PatternLoad, times: Floats, step: float, rng: np.random.Generator) -> Floats:
    """Requests a second at each of `times`, which are `step` apart; `mean_rps` on average."""
    rate = _when_busy(load, times, step, rng)
    return rate * _spells(load, times, step, rng) if load.idle_share else rate


def _when_busy(load: PatternLoad, times: Floats, step: float, rng: np.random.Generator) -> Floats:
    rate, shocks = np.empty(len(times)), rng.standard_normal((len(times), 2))
    drift = (load.drift, math.exp(-step / load.drift_time))
    noise = (load.noise, math.exp(-step / NOISE_TIME))
    _fill(rate, times - load.peak_time, math.log(load.daily_swing) / 2, drift, noise, shocks)
    return rate * load.mean_rps * (_bursts(load, times, rng) if load.bursts_per_day else 1.0)


def continued(
    load: PatternLoad, times: Floats, step: float, latest: float, rng: np.random.Generator
) -> Floats:
    """Rates that go on from `latest`, which is that of the first time."""
    rate = _when_busy(load, times, step, rng)
    if latest and rate[0]:
        # A Gaussian path is given a first value by adding the difference, times its correlation.
        gap = math.log(latest * (1 - load.idle_share) / rate[0])
        rate *= np.exp(gap * _correlation(load, step, len(times)))
    return rate * _spells(load, times, step, rng, latest > 0) if load.idle_share else rate


@lru_cache(maxsize=64)
def _correlation(load: PatternLoad, step: float, steps: int) -> Floats:
    """Of the rate's logarithm, with that of so many steps before."""
    bursts = load.bursts_per_day * load.burst_height**2 * load.burst_fall / DAY / 2
    variances = np.array([load.drift**2, load.noise**2, bursts])
    lasting = np.array([load.drift_time, NOISE_TIME, load.burst_fall])
    return np.exp(-np.arange(steps)[:, None] * step / lasting) @ variances / (variances.sum() or 1)


def past_of(load: PatternLoad, minute_of_day: int, minutes: int, latest: float) -> Floats:
    """The minutes before that one: of a long run's days, the one that leads up to `latest` best.

    To generate them for each episode would take as long as to play it.
    """
    run, day = _long_run(load), round(DAY / MINUTE)
    ends = np.arange(math.ceil(minutes / day) * day + minute_of_day, len(run), day)
    end = ends[abs(run[ends] - latest).argmin()]
    return run[end - minutes : end]


@lru_cache(maxsize=256)
def _long_run(load: PatternLoad) -> Floats:
    times = np.arange(0, _DAYS_KEPT * DAY, MINUTE)
    return generate(load, times, MINUTE, np.random.default_rng(0)).astype(np.float32)


@kernel
def _fill(
    rate: Floats, since_peak: Floats, swing: float, drift: Wander, noise: Wander, shocks: Floats
) -> None:
    """A daily wave times two lognormal Ornstein-Uhlenbeck paths, each of mean 1."""
    # The mean of exp(a cos x) is the Bessel function I0(a), summed here as its series.
    wave_mean = term = 1.0
    for k in range(1, 12):
        term *= (swing / (2 * k)) ** 2
        wave_mean += term
    slow, fast = shocks[0, 0], shocks[0, 1]
    for i in range(len(rate)):
        if i > 0:
            slow = drift[1] * slow + math.sqrt(1.0 - drift[1] ** 2) * shocks[i, 0]
            fast = noise[1] * fast + math.sqrt(1.0 - noise[1] ** 2) * shocks[i, 1]
        wave = swing * math.cos(since_peak[i] * (2.0 * math.pi / DAY))
        wander = drift[0] * (slow - drift[0] / 2.0) + noise[0] * (fast - noise[0] / 2.0)
        rate[i] = math.exp(wave + wander) / wave_mean


def _spells(
    load: PatternLoad,
    times: Floats,
    step: float,
    rng: np.random.Generator,
    is_busy: bool | None = None,
) -> Floats:
    """A factor of mean 1, which is 0 in idle spells. Spells last exponential times."""
    # Redrawn at random moments, the state leaves idleness at the rate 1 / idle_time.
    redrawn = rng.random(len(times)) < -math.expm1(-step / load.idle_time / (1 - load.idle_share))
    busy = rng.random(len(times) + 1) >= load.idle_share
    if is_busy is not None:
        busy[int(redrawn[0])] = is_busy
    return busy[redrawn.cumsum()] / (1 - load.idle_share)


def _bursts(load: PatternLoad, times: Floats, rng: np.random.Generator) -> Floats:
    """A factor of mean 1. Bursts come at random, rise in a line and fall exponentially."""
    # Some began before the episode did.
    earliest = times[0] - load.burst_rise - _BURST_LIFE * load.burst_fall
    count = rng.poisson(load.bursts_per_day * (times[-1] - earliest) / DAY)
    starts = rng.uniform(earliest, times[-1], count)
    heights = load.burst_height * rng.lognormal(-(_HEIGHT_SPREAD**2) / 2, _HEIGHT_SPREAD, count)
    factor = np.ones(len(times))
    _add_bursts(factor, times, starts, heights, load.burst_rise, load.burst_fall)
    area = load.burst_height * (load.burst_rise / 2 + load.burst_fall)
    return factor / (1 + load.bursts_per_day * area / DAY)


@kernel
def _add_bursts(
    factor: Floats, times: Floats, starts: Floats, heights: Floats, rise: float, fall: float
) -> None:
    step = times[1] - times[0] if len(times) > 1 else math.inf
    for burst, start in enumerate(starts):
        for i in range(max(int((start - times[0]) / step), 0), len(times)):
            since = max(times[i] - start, 0.0)
            if since > rise + _BURST_TAIL * fall:
                break
            factor[i] += (
                heights[burst] * min(since / rise, 1.0) * math.exp(min(rise - since, 0.0) / fall)
            )
