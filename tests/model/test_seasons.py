"""What the readings say of the past, and of a request's measured CPU."""

import gymnasium as gym
import numpy as np
import pytest
from model.worlds import service, world
from pytest import approx

JOBS = {"events": [{"every": "30m", "lasts": "5m", "height": 2, "ramp": "1s"}]}


def readings_over(batch, steps, count=40):
    seen = [batch.readings[0].copy()]
    for _ in range(steps):
        batch.step(np.full(len(batch.names), count))
        seen.append(batch.readings[0].copy())
    return np.array(seen)


@pytest.mark.property
@pytest.mark.parametrize(
    ("interval", "startup", "horizon"), [(15, 20, 1), (30, 60, 2), (60, 300, 6)]
)
def test_the_changes_are_those_of_a_plain_series(interval, startup, horizon):
    load = {"pattern": "bursty", "schedule": JOBS}
    batch = world(
        service(load=load, startup=startup), interval=interval, episode="3h", seed=interval
    )
    rates, past = batch.rates[0, 0], batch.demand.past(batch.episodes[0], batch.rates[0])[0]
    seen = readings_over(batch, batch.steps)[:, 0]
    minutes = ((seen["time_of_day"] - 1) // 60).astype(int)
    minutes -= minutes[0]
    series = np.log(np.append(past, np.bincount(minutes, rates) / np.bincount(minutes)) + 5)
    for season, lags in enumerate([[60, 120], 1440 * np.arange(1, 7), [7 * 1440]]):
        then = len(past) + minutes[:, None] - lags
        change = [(series[then + h] - series[then]).mean(axis=1) for h in range(2 * horizon + 1)]
        expected = change[1], change[horizon], np.max(change[horizon + 1 :], axis=0)
        for field, values in zip(("soon", "ahead", "later"), expected, strict=True):
            assert seen[field][:, season] == approx(values, abs=1e-4), (season, field)


def test_a_schedule_is_trusted_and_chance_is_not():
    def trust(**keys):
        batch = world(service(load={"pattern": "diurnal", **keys}))
        return readings_over(batch, 100)["trust"][[0, -1], 0]

    assert (trust(schedule=JOBS) > 0.85).all()
    assert (trust() < 0.25).all()


def test_without_a_past_it_learns_from_the_episode():
    def hourly(times, rng):
        return 100.0 + 300 * (times % 3600 < 300)

    seen = readings_over(world(service(load=hourly), episode="4h"), 480)[:, 0]
    assert not seen["ahead"][:110].any() and not seen["ahead"][:, 1:].any()
    rising = seen["ahead"][240:, 0] > 1
    assert set(seen["time_of_day"][240:][rising] % 3600) == {3510, 3540, 3570, 0}
    assert seen["trust"][-1, 0] > 0.99


def test_a_callee_has_its_callers_past():
    web = service(load={"pattern": "constant", "schedule": JOBS}, calls={"db": 0.5})
    db = service(name="db", load=None, cpu_per_request="100ms")
    ahead = readings_over(world(web | {"slo": "1s"}, db), 60)["ahead"]
    assert ahead.max() > 1
    assert ahead[:, 1] == approx(ahead[:, 0], abs=1e-5)


@pytest.mark.parametrize("factor", [0.5, 1.3, 2])
def test_dearer_requests_look_as_if_the_scenario_had_said_so(factor):
    surprised = world(service(), mismatch={"cpu_per_request": factor})
    told = world(service(cpu_per_request=0.05 * factor))
    for batch in (surprised, told):
        readings_over(batch, 5, count=20)
    assert surprised.readings["slowdown"].item() == approx(factor)
    assert surprised.observations == approx(told.observations, abs=1e-5)


def test_a_randomised_episode_shows_the_late_weight_of_its_reward_and_keeps_its_metric():
    keys = {"randomize": True, "episode": "30s", "action": "replicas"}
    batch = gym.make_vec("scaleenv/Autoscale-v0", 400, **keys).unwrapped.batch
    batch.seed(range(400))
    batch.reset()
    batch.step(np.ones(400))
    shown = 10 * 100 ** batch.view(batch.observations)["late_weight"][:, 0]
    _, held, late, _ = -batch.terms.T[:4]
    costs = [batch.metrics(row)["cost_index"] for row in range(400)]
    assert costs == approx(held + 10 * late / shown, rel=1e-4)
    assert shown.min() < 1.5 and np.median(shown) == approx(10, rel=0.1) and shown.max() > 500
    for key in ("startup", "cpu_per_request"):
        factors = batch.services.actual[key] / batch.services.specs[key]
        assert factors.min() < 0.5 and factors.max() > 2


def test_where_the_first_replicas_do_not_fit_each_service_has_its_share():
    services = [service(replicas=count, name=f"s{count}") for count in (48, 16)]
    assert world(*services, nodes=[{"cpu": 32}]).readings["ready"].tolist() == [[24, 8]]
