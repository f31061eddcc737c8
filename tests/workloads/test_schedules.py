"""Generated load that comes by the clock."""

import numpy as np
import pytest
from pytest import approx

from scaleenv import InputError, load_scenario
from scaleenv.scenario.load import PatternLoad
from scaleenv.workloads.demand import Demand
from scaleenv.workloads.streams import Episode


def episode(days, seed=0, swing=1, **schedule):
    """Rates by the minute, and the date of each."""
    load = PatternLoad(pattern="constant", mean_rps=100, daily_swing=swing, schedule=schedule)
    demand, own = Demand([load], "train", 60.0, days * 1440), Episode("train", seed, 0)
    demand.draw(own, rates := np.empty((1, days * 1440 + 1)))
    dates = np.datetime64(demand.date(own), "m") + np.arange(days * 1440)
    return rates[0, 1:], dates


@pytest.mark.parametrize("seed", range(3))
def test_an_event_comes_on_its_days_at_its_time(seed):
    opening = {"at": "9h", "lasts": "8h", "height": 2, "ramp": "1m", "days": "weekdays"}
    rates, dates = episode(7, seed, events=[opening], weekend=0.5)
    minute, works = dates.astype(int) % 1440, np.is_busday(dates.astype("datetime64[D]"))
    expected = np.where(works, 1 + 2 * ((minute > 9 * 60) & (minute <= 17 * 60)), 0.5)
    assert rates == approx(expected * 100 / expected.mean())


def test_the_mean_holds_with_a_wave_and_failures():
    events = [{"at": "15h", "lasts": "3h", "height": 4}, {"every": "30m", "lasts": "5m"}]
    means = [episode(56, s, 4, events=events, weekend=0.3, fails=0.3)[0].mean() for s in range(8)]
    assert np.mean(means) == approx(100, rel=0.03)


def test_a_schedule_fails_for_whole_days_as_often_as_asked():
    rates, dates = episode(300, events=[{"every": "1h", "lasts": "10m"}], fails=0.2)
    first = np.flatnonzero(dates.astype(int) % 1440 == 0)[0]
    hours = rates[first:][: 299 * 1440].reshape(299, 24, 60)
    came = (hours[..., 5] > hours[..., 30]).sum(axis=1)
    assert set(came) == {0, 24}
    assert np.mean(came == 0) == approx(0.2, abs=0.06)


def test_jitter_only_delays():
    rates, dates = episode(5, events=[{"every": "1h", "lasts": "10m", "jitter": "20m", "ramp": 1}])
    begins = dates[1:][np.diff(rates) > 50].astype(int) % 60
    assert (begins.min(), begins.max()) == (1, 20)


def test_an_event_that_would_overlap_itself_is_refused():
    keys = {"services.0.load.schedule": {"events": [{"every": "30m", "lasts": "1h"}]}}
    with pytest.raises(InputError, match=r"events.0.*overlap itself"):
        load_scenario("autoscale/diurnal", keys)
