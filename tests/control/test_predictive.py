"""The predictive rule and its forecaster, on loads whose best answer is known."""

import gymnasium as gym
import numpy as np
import pytest
from model.worlds import service, set_load, world

from scaleenv.control.forecast import LoadForecast
from scaleenv.control.predictive import Predictive, PredictiveOptions


def settle(batch, steps=60, **options):
    specs, mean_rps = batch.services.specs, batch.demand.mean_rps
    rule = Predictive([PredictiveOptions(**options)], specs, batch.scenario, mean_rps, 1)
    counts = []
    for _ in range(steps):
        counts.append(rule.decide(batch.readings).item())
        batch.step(np.array([counts[-1]]))
    return counts


def cheapest_fixed_count(rps, keys, **options):
    def cost(count):
        batch = world(service(rps, count, **keys), episode="30s", **options)
        batch.step(np.array([count]))
        return batch.metrics(0)["cost_index"]

    return min(range(rps // 20 + 1, rps // 5 + 6), key=cost)


@pytest.mark.parametrize(
    ("rps", "keys", "options"),
    [
        (7, {}, {}),
        (165, {}, {}),
        (165, {"slo": "70ms"}, {"late_weight": 50}),
        (65, {"balancer": "per-replica"}, {}),
        (165, {}, {"mismatch": {"cpu_per_request": 1.3}}),
    ],
)
def test_with_no_margin_it_finds_the_cheapest_count_for_a_steady_load(rps, keys, options):
    counts = settle(world(service(rps, 30, **keys), **options), quantile=0.5, band=0)
    assert counts[-1] == cheapest_fixed_count(rps, keys, **options)


def test_it_orders_pods_for_the_load_one_start_up_ahead():
    asked = set()

    def doubling(history, ahead):
        asked.add(ahead)
        return history[:, -1] * (2 if ahead > 1 else 1)

    counts = settle(world(service(165, startup="2m")), 1, quantile=0.5, forecaster=doubling)
    assert asked == {1, 5}
    assert counts == [cheapest_fixed_count(330, {})]


def test_its_quantile_is_passed_about_as_often_as_it_says():
    load = {"pattern": "constant", "mean_rps": 1000, "noise": 0.15}
    # Under so slack an SLO and so low a price, the cheapest count only just keeps up.
    batch = world(
        service(replicas=60, load=load, startup=0, slo="9s"), episode="12h", late_weight=0
    )
    counts = settle(batch, 1440, quantile=0.8, band=0, window=0, catch_up=0)
    assert np.mean(batch.rates[0, 0, 1:] > 20 * np.array(counts)) == pytest.approx(0.2, abs=0.05)


def test_it_goes_to_zero_and_comes_back():
    batch = world(service(10, 1))
    set_load(batch, [0] * 150 + [10])
    counts = settle(batch, 160)
    assert (counts[149], counts[151] > 0) == (0, True)


def test_the_built_in_forecaster_beats_the_last_value_on_test_episodes():
    envs = gym.make_vec("scaleenv/Autoscale-v0", 16, scenario="autoscale/bursty", split="test")
    envs.reset(seed=0)
    batch, ours = envs.unwrapped.batch, []
    forecast = LoadForecast(batch.scenario, 16, [None])
    for _ in range(600):
        forecast.add(batch.readings)
        ours.append(forecast((3,))[:, 0])
        envs.step(np.full(16, 5))
    rates = batch.rates[:, 0].T
    assert np.abs(ours - rates[3:603]).mean() < 0.9 * np.abs(rates[:600] - rates[3:603]).mean()
