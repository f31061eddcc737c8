"""Knative and KEDA, against their published rules and against plain versions of them."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from scaleenv.control.keda import Keda, KedaOptions
from scaleenv.control.knative import Knative, KnativeOptions
from scaleenv.model.monitoring import READING
from scaleenv.model.services import build_services
from scaleenv.scenario.autoscale import AutoscaleScenario

SERVICE = {"name": "web", "replicas": {"min": 0, "max": 1000}}
SPECS = build_services(AutoscaleScenario(services=[SERVICE]), 1).specs


def drive(rule, values, first, interval, metric="rps", instant=True):
    """The count after each value. Pods are ready at once, or else never."""
    readings, counts = np.zeros((1, 1), READING), [first]
    for step, value in enumerate(values):
        readings["time"], readings["replicas"] = step * interval, counts[-1]
        readings["ready"] = counts[-1] if instant else first
        readings["missing"], readings["sample"][metric] = value is None, value or 0
        counts.append(rule.decide(readings).item())
    return counts[1:]


def knative(values, first, interval=2, instant=True, **options):
    options = {"metric": "rps", "target": 200} | options
    rule = Knative([KnativeOptions(**options)], SPECS, interval, 1)
    return drive(rule, values, first, interval, instant=instant)


def keda(values, first, interval=30, **options):
    rule = Keda([KedaOptions(trigger="backlog", threshold=10, **options)], SPECS, interval, 1)
    return drive(rule, values, first, interval, "backlog")


def test_knative_aims_at_70_percent_with_no_tolerance():
    assert (knative([1400], 10), knative([1401], 10)) == ([10], [11])


def test_knative_at_most_halves():
    assert knative([140] * 4, 20) == [10, 5, 2, 1]


def test_knative_panics_at_twice_the_ready_pods_and_holds_for_a_minute():
    calm = [1400] * 30
    assert knative([*calm, 2660, 2660, 2660], 10, instant=False)[-1] == 11  # the stable window
    counts = knative([*calm, 2800, 2800, 2800, *[1400] * 40], 10, instant=False)[32:]
    assert counts[:32] == [20] * 31 + [10]


def test_knative_goes_to_zero_after_the_stable_window_and_the_grace_period():
    counts = knative([100] * 30 + [0] * 60 + [1], 1)
    assert counts.index(0) == 30 + (60 + 30) // 2 - 1
    assert counts[-2:] == [0, 1]


def test_knative_counts_those_who_wait_as_concurrent():
    rule = Knative([KnativeOptions(target=10, utilization=1)], SPECS, 30, 1)
    assert drive(rule, [45], 0, 30, "backlog") == [5]


def plain_knative(values, first, interval, window, delay):
    counts, wishes, panic_time, panic_pods, wanted_time = [first], [], None, 0, 0
    for step in range(len(values)):
        now, ready = step * interval, max(counts[-1], 1)
        stable, panic = (
            math.ceil(np.mean(values[: step + 1][-math.ceil(span / interval) :]) / 140 - 1e-9)
            for span in (window, window / 10)
        )
        if panic >= 2 * ready:
            panic_time = now
        elif panic_time is not None and now > panic_time + window:
            panic_time, panic_pods = None, 0
        wish = max(stable, ready // 2)
        if panic_time is not None:
            wish = panic_pods = max(wish, panic, panic_pods)
        wishes.append(wish)
        wish = max(wishes[-max(math.ceil(delay / interval), 1) :])
        wanted_time = now if wish else wanted_time
        counts.append(wish or int(counts[-1] > 0 and now - wanted_time <= 30))
    return counts[1:]


@pytest.mark.property
@given(
    st.lists(st.sampled_from([0, 0, 0, 50, 300, 1000, 4000]), min_size=1, max_size=40),
    st.integers(0, 12),
    st.sampled_from([2, 15, 30]),
    st.sampled_from([20, 60, 200]),
    st.sampled_from([0, 45]),
)
def test_knative_matches_a_plain_version(values, first, interval, window, delay):
    ours = knative(values, first, interval, window=window, delay=delay)
    assert ours == plain_knative(values, first, interval, window, delay)


def test_keda_activation_beats_the_hpa_unless_there_is_a_minimum():
    assert keda([40] * 3, 0, activation=50) == [0, 0, 0]
    assert keda([50, 51, 40], 0, activation=50) == [0, 1, 4]
    assert keda([40] * 3, 1, activation=50, min=1) == [4, 4, 4]


def test_keda_cools_down_only_on_the_way_to_zero():
    assert keda([40] + [0] * 12, 4, window=0) == [4] + [1] * 10 + [0, 0]


def test_keda_wakes_only_when_it_polls():
    assert keda([0, 5, 5, 5], 0, interval=10) == [0, 0, 0, 1]


def test_keda_leaves_the_rest_to_an_hpa_with_its_tolerance():
    assert (keda([110], 10), keda([111], 10)) == ([10], [12])


@pytest.mark.parametrize("rule", [knative, keda])
def test_a_failed_scrape_holds(rule):
    assert rule([None] * 20, 7) == [7] * 20
