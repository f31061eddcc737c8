"""Generated load: its keys mean what they say, and its statistics are those of real traffic."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

from scaleenv.scenario.load import PatternLoad
from scaleenv.scenario.units import DAY, HOUR
from scaleenv.workloads.demand import Demand
from scaleenv.workloads.patterns import generate
from scaleenv.workloads.streams import Episode

CALIBRATION = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "calibration.py"))


def generated(days, step=60.0, seed=0, pattern="constant", **keys):
    load = PatternLoad(pattern=pattern, mean_rps=100, **keys)
    return generate(load, np.arange(0, days * DAY, step), step, np.random.default_rng(seed))


def drawn(episode, *loads, steps=10):
    rates = np.empty((len(loads), steps + 1))
    time_of_day = Demand(loads, episode.split, 30.0, steps).draw(episode, rates)
    return rates, time_of_day


@pytest.mark.parametrize("swing", [1, 4, 1000])
def test_the_daily_wave_has_its_mean_swing_and_peak(swing):
    rates = generated(1, daily_swing=swing, peak_time="9h")
    assert (rates.mean(), rates.max() / rates.min()) == approx((100, swing))
    assert rates[9 * 60] == rates.max()


@pytest.mark.parametrize("step", [10.0, 300.0])
def test_drift_has_its_size_and_memory_at_any_step(step):
    logs = np.log(generated(100, step, drift=0.4, drift_time="1h"))
    lag = int(HOUR / step)
    assert logs.std() == approx(0.4, rel=0.05)
    assert np.corrcoef(logs[lag:], logs[:-lag])[0, 1] == approx(np.exp(-1), abs=0.05)


def test_bursts_come_as_often_as_asked():
    rising = np.diff(generated(40, 30.0, bursts_per_day=10, burst_rise="30s")) > 0
    assert np.count_nonzero(rising[1:] & ~rising[:-1]) == approx(400, rel=0.15)


@pytest.mark.parametrize("pattern", ["diurnal", "bursty", "flash-crowd"])
def test_episodes_average_mean_rps_from_their_first_step_on(pattern):
    load = PatternLoad(pattern=pattern, mean_rps=100)
    rates = np.array([drawn(Episode("train", 0, n), load)[0][0] for n in range(3000)])
    assert rates.mean(axis=0) == approx(100, rel=0.05)


def test_the_reported_time_of_day_is_that_of_the_wave():
    load = PatternLoad(pattern="constant", daily_swing=4, peak_time="9h")
    rates, time_of_day = drawn(Episode("train", 3, 0), load, steps=2880)
    assert (time_of_day + 30 * rates[0, 1:].argmax()) % DAY == 9 * HOUR


def test_splits_seeds_episodes_and_services_each_have_their_own_stream():
    load = PatternLoad(pattern="constant", noise=0.3)
    episodes = [
        Episode(*e) for e in [("train", 0, 0), ("test", 0, 0), ("train", 1, 0), ("train", 0, 1)]
    ]
    rates = np.concatenate([drawn(episode, load, load, steps=5000)[0] for episode in episodes])
    assert np.corrcoef(rates) == approx(np.eye(8), abs=0.08)
    assert (drawn(episodes[0], load, steps=5000)[0][0] == rates[0]).all()


@pytest.mark.parametrize("pattern", ["diurnal", "bursty", "flash-crowd"])
def test_statistics_are_near_those_of_the_real_traces(data, pattern):
    ours = CALIBRATION["of_pattern"](pattern)
    paths = [data(f"requests/{name}.csv") for name in CALIBRATION["TRACES"][pattern]]
    real = [CALIBRATION["of_trace"](path) for path in paths]
    # One sample decides the peak, and real traffic has the heavier tail of sudden rises.
    factors = dict.fromkeys(ours, 1.4) | {"peak / mean": 3.2, "p99 rise": 2}
    for name, factor in factors.items():
        figures = [trace[name] for trace in real]
        assert min(figures) / factor < ours[name] < max(figures) * factor, name


@pytest.mark.parametrize("step", [15.0, 60.0])
def test_idle_spells_have_their_share_and_length_and_keep_the_mean(step):
    rates = generated(200, step, idle_share=0.75, idle_time="30m")
    spells = np.count_nonzero(np.diff(rates) < 0)
    assert (np.mean(rates == 0), rates.mean()) == approx((0.75, 100), rel=0.03)
    assert np.count_nonzero(rates == 0) * step / spells == approx(HOUR / 2, rel=0.1)
