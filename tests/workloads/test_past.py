"""An episode's past: what came before it, and nothing of what comes after."""

import numpy as np
import pytest
from pytest import approx

from scaleenv.scenario.load import FunctionLoad, PatternLoad, TraceLoad
from scaleenv.workloads.demand import PAST_MINUTES, Demand
from scaleenv.workloads.in_order import InOrder
from scaleenv.workloads.streams import Episode

MIDNIGHT = 1_700_006_400


def written(path, rps, step, start=MIDNIGHT):
    path.write_text(
        "timestamp,rps\n" + "\n".join(f"{start + i * step},{x}" for i, x in enumerate(rps))
    )
    return TraceLoad(trace=str(path))


def drawn(demand, episode):
    """Its past, the end of its lead-in in seconds since 1970, and its rates."""
    demand.draw(episode, rates := np.empty((1, demand.steps + 1)))
    begins = np.datetime64(demand.date(episode).replace(tzinfo=None), "s").astype(int)
    return demand.past(episode, rates)[0], begins, rates[0]


@pytest.mark.parametrize("split", ["train", "test", "in order"])
def test_a_trace_gives_the_minutes_before_the_episode(tmp_path, split):
    load = written(tmp_path / "minutes.csv", 1 + np.arange(14 * 1440), 60)
    is_whole = split == "in order"
    demand = InOrder([load], 30, -7200, 3600) if is_whole else Demand([load], split, 30, 20)
    for seed in range(1 if is_whole else 6):
        past, begins, _ = drawn(demand, Episode("test", seed, 0))
        expected = 1.0 + (begins - 1 - MIDNIGHT) // 60 + np.arange(-PAST_MINUTES, 0)
        np.testing.assert_allclose(past, np.where(expected > 0, expected, np.nan))


@pytest.mark.property
@pytest.mark.parametrize(("step", "late"), [(10, 0), (60, 17), (90, 0), (300, 45), (1800, 0)])
def test_nothing_that_is_not_over_shapes_the_past(tmp_path, step, late):
    rng = np.random.default_rng(step)
    rps = rng.integers(50, 150, 600)
    demand = Demand([written(tmp_path / "true.csv", rps, step, MIDNIGHT + late)], "test", 30, 12)
    for seed in range(8):
        past, begins, _ = drawn(demand, episode := Episode("test", seed, 0))
        other = np.where(MIDNIGHT + late + (np.arange(600) + 1) * step > begins, 3 * rps, rps)
        load = written(tmp_path / f"other{seed}.csv", other, step, MIDNIGHT + late)
        assert np.isfinite(past).sum() >= min(419 * step // 60 - 1, PAST_MINUTES - 30)
        np.testing.assert_allclose(drawn(Demand([load], "test", 30, 12), episode)[0], past, 1e-5)


def test_a_generated_past_has_the_same_wave_and_schedule_as_its_episode():
    events = [{"at": "9h", "lasts": "1h", "ramp": "1s", "days": "weekdays"}]
    load = PatternLoad(pattern="constant", daily_swing=3, schedule={"events": events})
    for seed in range(4):
        past, begins, rates = drawn(Demand([load], "train", 30, 2880), Episode("train", seed, 0))
        # The steps that begin in the middle of a minute, as the past's are taken.
        middles = rates[int(begins % 60 > 0) :: 2][:1440]
        assert past[-7 * 1440 :][:1440] == approx(middles, rel=0.005)


def test_a_generated_past_leads_up_to_its_episode_and_knows_nothing_of_the_rest():
    demand = Demand([PatternLoad(pattern="constant", drift=0.4)], "train", 60, 120)
    draws = [drawn(demand, Episode("train", seed, 0)) for seed in range(400)]
    past, rates = (np.log([one[part] for one in draws]) for part in (0, 2))
    assert np.std(past[:, -1] - rates[:, 0]) < 0.12
    a_day_ago = past[:, 60 - 1440] - past[:, -1440]
    assert abs(np.corrcoef(a_day_ago, rates[:, 60] - rates[:, 0])[0, 1]) < 0.15


def test_a_function_has_no_past():
    load = FunctionLoad(function=lambda times, rng: 5.0 + (times > times[0] + 600))
    assert np.isnan(drawn(Demand([load], "train", 30, 40), Episode("train", 0, 0))[0]).all()
