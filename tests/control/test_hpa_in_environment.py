"""The HPA controller, fed from the environment's readings."""

import math

import pytest
from control.slow_rules import DEFAULT_DOWN, DEFAULT_UP, SlowBehavior
from model.worlds import service, world

from scaleenv.control.hpa.controller import Hpa, HpaOptions


def controller(batch, **options):
    return Hpa([HpaOptions(**options)], batch.services.specs, batch.interval, batch.size)


def counts(batch, steps, hpa=None, **options):
    hpa, decided = hpa or controller(batch, **options), []
    for _ in range(steps):
        decided.append(hpa.decide(batch.readings).item())
        batch.step(decided[-1])
    return decided


def slow_proposal(current, counted, cores_each):
    """For a target of 50% of one core. Every pod that is not counted is unready."""
    used = round(counted * cores_each * 1000)
    ratio, pods = (used // (10 * counted)) / 50, counted
    if ratio > 1 and counted < current:
        ratio, pods = (used // (10 * current)) / 50, current
        if ratio < 1:
            return current
    return current if 0.9 <= ratio <= 1.1 else math.ceil(ratio * pods)


@pytest.mark.property
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "options",
    [{}, {"behavior": True}, {"up_window": 60, "up_percent": 30, "down_percent": 10}],
    ids=str,
)
def test_every_sync_follows_the_rules_through_bursts_and_full_nodes(options, seed):
    load = {"pattern": "bursty", "bursts_per_day": 60, "daily_swing": 1}
    web = service(load=load, startup_spread=0.5, startup_cpu="900m")
    batch = world(web, seed=seed, nodes=[{"cpu": 16}])
    up, down = DEFAULT_UP, DEFAULT_DOWN
    if "up_window" in options:
        percent = {"type": "Percent", "value": 30, "period": 15}
        up = up | {"window": 60, "policies": [up["policies"][0], percent]}
        down = down | {"policies": [{"type": "Percent", "value": 10, "period": 60}]}
    hpa, slow = controller(batch, **options), SlowBehavior(10, up, down)
    proposals, ready_throughout, most_pending = [(0, 10)], 10, 0
    for step in range(batch.steps):
        reading, now = batch.readings[0, 0], 30 * step
        current, ready = int(reading["replicas"]), int(reading["ready"])
        proposal = slow_proposal(current, ready_throughout, reading["sample"]["ready_cpu"])
        if options:
            expected = slow.grant(now, current, proposal, 1, 100)
        else:
            proposals.append((now, proposal))
            highest = max(count for time, count in proposals if now - time <= 300)
            expected = max(min(highest, max(2 * current, 4), 100), 1)
        assert hpa.decide(batch.readings).item() == expected
        most_pending = max(most_pending, reading["pending"])
        batch.step(expected)
        ready_throughout = min(ready, expected)
    assert most_pending > 0


@pytest.mark.parametrize(("behavior", "held"), [(False, 11), (True, 10)])
def test_a_new_hpa_waits_out_its_window_in_every_episode(behavior, held):
    batch = world(service(rps=40, replicas=20))
    hpa = controller(batch, behavior=behavior)
    for _ in range(2):
        assert counts(batch, 13, hpa) == [20] * held + [4] * (13 - held)
        batch.reset()


@pytest.mark.parametrize("startup_cpu", ["0", "1"])
def test_saturated_cpu_lets_it_only_double_once_new_pods_have_a_full_sample(startup_cpu):
    # Two steps to start, and a third for the sample.
    batch = world(service(rps=1000, replicas=2, startup_cpu=startup_cpu))
    assert counts(batch, 9) == [4] * 3 + [8] * 3 + [16] * 3


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"target": 0.5}, 16),
        ({"target": 0.8}, 10),
        ({"target": 0.75}, 10),
        ({"target": 0.75, "tolerance": 0}, 11),
        ({"target": 0.8, "memory_target": 0.6}, 14),  # memory is at 80% too
        ({"target": 0.8, "rps_target": 9}, 18),
        ({"max": 12}, 12),
        ({"min": 30}, 30),
    ],
    ids=str,
)
def test_options_at_ten_replicas_and_80_percent(options, expected):
    assert counts(world(service()), 1, **options) == [expected]


def test_it_holds_while_metrics_are_missing():
    batch = world(service(rps=1000, replicas=2), metrics={"missing": 1})
    assert counts(batch, 8) == [4] * 8


def test_pods_newer_than_a_lagging_sample_do_not_cause_a_second_rise():
    batch = world(service(), metrics={"lag": "2m"})
    assert counts(batch, 20) == [16] * 20
