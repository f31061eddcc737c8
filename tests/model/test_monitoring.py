"""Metrics that lag, are noisy or go missing. None of it may touch the world itself."""

import numpy as np
import pytest
from model.worlds import play, service, set_load, world
from pytest import approx


def readings(batch, actions):
    seen = []
    for action in actions:
        batch.step(action)
        seen.append(batch.readings[0, 0].copy())
    return np.array(seen)


@pytest.mark.parametrize(("lag", "steps"), [(0, 0), ("30s", 1), ("45s", 2), ("2m", 4)])
def test_samples_lag_but_pod_counts_do_not(lag, steps):
    batch = world(service(5), metrics={"lag": lag})
    rates, counts = list(range(10, 22)), list(range(30, 42))
    for _ in range(2):  # nothing of the first episode may be in transit in the second
        set_load(batch, rates)
        seen = readings(batch, counts)
        assert seen["sample"]["rps"] == approx(([5] * steps + rates)[:12])
        assert seen["replicas"].tolist() == counts
        batch.reset()


def test_noise_is_unbiased_and_independent():
    batch = world(service(100), metrics={"noise": 0.3}, episode="40h")
    samples = readings(batch, [10] * batch.steps)["sample"]
    errors = np.array([samples["rps"] / 100, samples["cpu"] / 5])
    assert errors.mean(axis=1) == approx(1, abs=0.015)
    assert np.log(errors).std(axis=1) == approx(0.3, abs=0.01)
    assert np.corrcoef(errors)[0, 1] == approx(0, abs=0.05)
    assert np.corrcoef(errors[0, 1:], errors[0, :-1])[0, 1] == approx(0, abs=0.05)


def test_a_missing_scrape_is_flagged_and_repeats_the_last_sample():
    batch = world(service(0), metrics={"missing": 0.25}, episode="20h")
    rates = np.arange(1.0, batch.steps + 1)
    set_load(batch, rates)
    seen = readings(batch, [10] * batch.steps)
    assert seen["missing"].mean() == approx(0.25, abs=0.03)
    assert seen["sample"]["rps"] == approx(np.maximum.accumulate(rates * ~seen["missing"]))


def test_poor_metrics_change_no_outcome():
    web = service(load={"pattern": "bursty"}, startup_spread=0.5)
    clear, blurred = world(web), world(web, metrics={"lag": "1m", "noise": 0.5, "missing": 0.5})
    actions = np.random.default_rng(0).integers(1, 30, clear.steps)
    np.testing.assert_equal(play(blurred, actions), play(clear, actions))
    assert blurred.metrics(0) == clear.metrics(0)
