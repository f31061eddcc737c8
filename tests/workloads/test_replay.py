"""How a trace becomes episodes."""

import gymnasium as gym
import numpy as np
import pytest
from pytest import approx

from scaleenv import InputError, InputWarning
from scaleenv.scenario.load import TraceLoad
from scaleenv.workloads.replay import Replay, roughness

MIDNIGHT = 1_700_006_400


@pytest.fixture
def trace(tmp_path):
    def write(rps, step):
        path = tmp_path / f"trace{len(list(tmp_path.iterdir()))}.csv"
        rows = [f"{MIDNIGHT + i * step},{rate:.6f}" for i, rate in enumerate(rps)]
        path.write_text("\n".join(["timestamp,rps", *rows]))
        return str(path)

    return write


def noisy(count):
    return np.round(100 * np.random.default_rng(0).lognormal(0, 0.3, count), 3)


def batch_of(path, size=1, split="train", episode="1h", **keys):
    overrides = {"services.0.load": {"trace": path, **keys}, "episode": episode}
    envs = gym.make_vec("scaleenv/Autoscale-v0", size, split=split, overrides=overrides)
    envs.reset(seed=0)
    return envs.unwrapped.batch


def replayed(path, offset, steps, split="train", **keys):
    replay = Replay(TraceLoad(trace=path, **keys), split, 30.0)
    return replay.rates(offset, steps, np.random.default_rng(0))


@pytest.mark.parametrize(("split", "rows"), [("train", range(700)), ("test", range(700, 1000))])
def test_episodes_cover_their_own_split_and_no_more(trace, split, rows):
    # Each row's rate is its number, so an episode shows where it was cut from.
    batch = batch_of(trace(np.arange(1000), 30), 2000, split)
    cut_from = batch.rates[:, 0].round()
    assert np.unique(cut_from).tolist() == list(rows)
    assert (np.diff(cut_from) == 1).all()
    assert (batch.readings["time_of_day"][:, 0] == 30 * cut_from[:, 1]).all()


def test_the_test_part_shapes_nothing_in_training(trace):
    rps = noisy(200)
    other = np.concatenate([rps[:140], 50 * rps[140:] ** 2])
    first, second = (batch_of(trace(r, 300), 300, mean_rps=40) for r in (rps, other))
    assert (first.rates == second.rates).all()
    assert (first.observations == second.observations).all()


def test_a_coarse_trace_keeps_each_total_and_varies_inside(trace):
    rps = noisy(1000)
    inside = replayed(trace(rps, 300), 3000, 6000).reshape(-1, 10)
    assert inside.mean(axis=1) == approx(rps[10:610])
    assert np.log(inside).std(axis=1, ddof=1).mean() == approx(0.3, rel=0.15)


@pytest.mark.parametrize("step", [10, 20, 45, 100])
def test_totals_are_kept_when_the_steps_do_not_line_up(trace, step):
    rps = noisy(900)
    per_quarter_hour = replayed(trace(rps, step), 900, 120).reshape(4, -1).mean(axis=1)
    assert per_quarter_hour == approx(rps.reshape(-1, 900 // step).mean(axis=1)[1:5])


def test_no_step_gives_away_the_next_sample(trace):
    rps = noisy(100)
    spiked = rps.copy()
    spiked[80] *= 20
    calm, spike = (replayed(trace(r, 300), 0, 110, "test") for r in (rps, spiked))
    assert (calm[:100] == spike[:100]).all()
    assert spike[100:] == approx(20 * calm[100:])


def test_roughness_sees_noise_and_not_trends_or_bursts():
    wave = np.exp(np.sin(np.arange(5000) / 50))
    wave[::100] *= 30
    assert roughness(wave) == approx(0, abs=0.001)
    assert roughness(wave * noisy(5000)) == approx(0.3, rel=0.1)


def test_mean_rps_scales_both_splits_by_the_training_mean_and_says_so(trace):
    path = trace([10] * 700 + [30] * 300, 30)
    assert batch_of(path).rates == approx(10)
    assert batch_of(path, mean_rps=50).rates == approx(50)
    test = batch_of(path, split="test", mean_rps=50)
    assert test.rates == approx(150)
    assert any("scaled by 5," in note for note in test.notes)


@pytest.mark.parametrize(
    ("split", "steps", "length"), [("train", 139, "4170s"), ("test", 59, "1770s")]
)
def test_a_short_trace_shortens_the_episode_and_says_so(trace, split, steps, length):
    with pytest.warns(InputWarning, match=f"shortened from 6h to {length}"):
        batch = batch_of(trace(noisy(100), 60), split=split, episode="6h")
    assert "shortened" in batch.notes[-1]
    for _ in range(steps):
        assert batch.running[0]
        batch.step([5])
    assert not batch.running[0]


@pytest.mark.parametrize(
    ("rps", "cause"), [([5] * 15, "too short"), ([0] * 700 + [5] * 300, "has no requests")]
)
def test_traces_that_cannot_make_an_episode(trace, rps, cause):
    path = trace(rps, 30)
    with pytest.raises(InputError, match=f"{path}: .*{cause}"):
        batch_of(path)


def test_a_file_that_changed_is_read_again(trace, tmp_path):
    path = trace([10] * 1000, 30)
    assert batch_of(path).rates == approx(10)
    (tmp_path / trace([200] * 1000, 30)).replace(path)
    assert batch_of(path).rates == approx(200)
