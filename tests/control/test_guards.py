"""Each guard, through the environment, against a plain version under random requests."""

import math

import numpy as np
import pytest
from control.slow_rules import DEFAULT_DOWN, DEFAULT_UP, SlowBehavior
from model.worlds import column, play, service, world

LEAST, MOST, INITIAL = 2, 30, 10
COUNTS = range(MOST + 1)


def guarded(guard, **keys):
    web = service(replicas=INITIAL)
    web["replicas"] |= {"min": LEAST, "max": MOST}
    return world(web, guard=guard, **keys)


def requests(seed, steps):
    """Random counts in runs, so that some outlast a window."""
    rng = np.random.default_rng(seed)
    return np.repeat(rng.integers(LEAST, MOST + 1, steps), rng.geometric(0.3, steps))[:steps]


def slow_grant(guard, current, wanted, since_up, since_down):
    if guard["kind"] == "cooldown":
        waiting = since_up < guard["up"] if wanted > current else since_down < guard["down"]
        return current if waiting else wanted
    if guard["kind"] == "ramp":
        if wanted >= current:
            return min(wanted, current + guard["max_up"])
        since = since_down if guard["since"] == "decrease" else min(since_up, since_down)
        return current if since < guard["down_period"] else max(wanted, current - guard["max_down"])
    return wanted


@pytest.mark.property
@pytest.mark.parametrize(
    "guard",
    [
        {"kind": "none"},
        {"kind": "cooldown", "up": 0, "down": 300},
        {"kind": "cooldown", "up": 100, "down": 45},
        {"kind": "ramp", "max_up": 10, "max_down": 2, "down_period": 30, "since": "decrease"},
        {"kind": "ramp", "max_up": 3, "max_down": 5, "down_period": 120, "since": "decrease"},
        {"kind": "ramp", "max_up": 3, "max_down": 5, "down_period": 120, "since": "change"},
    ],
    ids=str,
)
def test_pauses_and_ramps_with_their_masks(guard):
    batch = guarded(guard)
    for seed in range(2):  # the second episode must owe nothing to the first
        current, last_up, last_down, masked = INITIAL, -math.inf, -math.inf, 0
        for step, wanted in enumerate(requests(seed, batch.steps)):
            now = 30 * step
            leads_to = [
                slow_grant(guard, current, n, now - last_up, now - last_down) for n in COUNTS
            ]
            mask = [n >= LEAST and (n == current or leads_to[n] != current) for n in COUNTS]
            assert batch.action_masks()[0].tolist() == mask
            batch.step(wanted)
            assert batch.readings["replicas"].item() == leads_to[wanted]
            last_up = now if leads_to[wanted] > current else last_up
            last_down = now if leads_to[wanted] < current else last_down
            current, masked = leads_to[wanted], masked + (not mask[wanted])
        assert batch.metrics(0)["masked_actions"] == masked
        batch.reset()


def policies(select, window, *rates):
    keys = ("type", "value", "period")
    listed = [dict(zip(keys, rate, strict=True)) for rate in rates]
    return {"select": select, "window": window, "policies": listed}


@pytest.mark.property
@pytest.mark.parametrize(
    ("up", "down"),
    [
        (DEFAULT_UP, DEFAULT_DOWN),
        (policies("Max", 90, ("Percent", 40, 30)), policies("Max", 120, ("Pods", 3, 30))),
        (
            policies("Max", 0, ("Pods", 2, 60), ("Percent", 25, 120)),
            policies("Min", 0, ("Pods", 4, 90), ("Percent", 30, 60)),
        ),
        (
            policies("Min", 0, ("Pods", 3, 300), ("Percent", 50, 45)),
            policies("Max", 0, ("Pods", 1, 60), ("Percent", 20, 600)),
        ),
        (DEFAULT_UP, DEFAULT_DOWN | {"select": "Disabled"}),
    ],
)
def test_windows_and_rate_policies_with_their_masks(up, down):
    batch = guarded({"kind": "window", "up": up, "down": down})
    for seed in range(2):
        slow, current = SlowBehavior(INITIAL, up, down), INITIAL
        for step, wanted in enumerate(requests(seed, batch.steps)):
            # A request that only a window delays is not masked: asking runs the window down.
            low, high = slow.allowed(30 * step, current)
            falls, rises = [low < current] * (current - LEAST), [high > current] * (MOST - current)
            assert batch.action_masks()[0].tolist() == [False] * LEAST + falls + [True] + rises
            batch.step(wanted)
            current = slow.grant(30 * step, current, wanted, LEAST, MOST)
            assert batch.readings["replicas"].item() == current
        batch.reset()


def test_a_request_that_a_rate_policy_delays_does_not_restart_the_window():
    batch = guarded({"kind": "window", "down": policies("Max", 120, ("Pods", 1, 60))})
    assert column(play(batch, [2] * 10), "replicas") == [10, 10, 10, 10, 9, 9, 8, 8, 7, 7]


def test_a_cooldown_masks_every_relative_decrease_until_it_ends():
    batch = guarded({"kind": "cooldown", "down": "1m"}, action="relative")
    minus_one, hold = 4, 5
    batch.step(minus_one)
    assert batch.action_masks()[0].tolist() == [False] * 5 + [True] * 6
    batch.step(hold)
    assert batch.action_masks().all()


def test_a_guard_trims_a_continuous_action_too():
    batch = guarded({"kind": "ramp", "max_up": 3, "max_down": 1}, action="ratio")
    assert column(play(batch, [1.0, 1.0, -1.0]), "replicas") == [13, 16, 15]


def test_each_service_has_its_own_cooldown():
    batch = world(service(), service(name="api"), guard={"kind": "cooldown"})
    assert play(batch, [[9, 10], [8, 8], [7, 7]])["replicas"].tolist() == [[9, 10], [9, 8], [9, 8]]


def test_a_cooldown_lasts_the_same_steps_at_a_fractional_interval():
    batch = world(
        service(replicas=99),
        guard={"kind": "cooldown", "down": "3.6s"},
        interval="1.2s",
    )
    assert column(play(batch, range(98, 8, -1)), "replicas") == [98 - i // 3 * 3 for i in range(90)]
