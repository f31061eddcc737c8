"""The regulator's promises, and what the node does with its results."""

import math
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from model.core_worlds import info, node, overwrite, pool, state

from scaleenv.envs.reclaim.actions import STEPS

evens = st.integers(1, 45).map(lambda half: 2 * half)
runs = st.lists(st.tuples(st.floats(0, 120), st.integers(1, 9)), min_size=1, max_size=25)


@pytest.mark.property
@settings(max_examples=60)
@given(st.lists(evens, min_size=3, max_size=3).map(sorted), runs)
def test_sizes_stay_even_within_bounds_and_fall_slowly(sizes, requirements):
    least, first, most = sizes
    batch = node(pool(initial=first, least=least, most=most))
    path = [first, *(state(batch, raw)[0] for raw, steps in requirements for _ in range(steps))]
    changed = -math.inf
    for step, (before, size) in enumerate(pairwise(path)):
        assert least <= size <= most
        assert size % 2 == 0
        assert -2 <= size - before <= 10
        assert size >= before or 5 * (step - changed) >= 30
        changed = step if size != before else changed


def test_info_shows_each_stage():
    batch = node(pool(initial=8, most=17))
    state(batch, 20.3)
    stages = [value for key, value in info(batch).items() if key.endswith("/online")]
    assert stages == pytest.approx([20.3, 24.3, 26, 18, 17, 17])


@pytest.mark.parametrize(("since", "steps_until_a_fall"), [("change", 6), ("decrease", 1)])
def test_a_rise_pauses_a_fall_or_not(since, steps_until_a_fall):
    batch = node(pool(initial=20), regulator={"since": since})
    assert state(batch, 20) == [24]
    sizes = [state(batch, 0)[0] for _ in range(steps_until_a_fall + 6)]
    assert sizes == [24] * (steps_until_a_fall - 1) + [22] * 6 + [20]


def test_the_observation_counts_down_to_the_next_fall():
    batch, seen = node(pool(initial=20)), []
    for _ in range(7):
        seen.append(batch.view(batch.observations[0])["until_decrease"].item())
        state(batch, 0)
    assert seen == pytest.approx(np.array([0, 25, 20, 15, 10, 5, 0]) / 30)


def test_a_size_set_from_outside_is_stepped_from_and_pauses_nothing():
    batch = node(pool(initial=8))
    overwrite(batch, 50)
    assert state(batch, 0) == [48]


@pytest.mark.parametrize(
    ("regulator", "sizes"),
    [("dummy", [60, 7, 4]), (None, [60.9, 7.5, 4]), ("none", [60.9, 7.5, 4])],
)
def test_the_other_regulators_neither_reserve_nor_slow_down(regulator, sizes):
    batch = node(pool(initial=8), regulator=regulator)
    assert [state(batch, raw)[0] for raw in (60.9, 7.5, 1)] == sizes
    assert info(batch)["requirement_clamped/online"] == 1  # the node holds it to its minimum


def test_a_continuous_action_states_a_whole_requirement_exactly_on_the_largest_node():
    batch = node(pool(), node={"cpus": 1024}, regulator="dummy")
    wanted = np.random.default_rng(0).integers(4, 1019, 300).tolist()
    assert [state(batch, raw)[0] for raw in wanted] == wanted


@pytest.mark.parametrize(
    ("asked", "sizes"),
    [((60, 120), [36, 54]), ((90, 90, 4), [43, 43, 4]), ((31, 30, 30), [30] * 3)],
)
def test_pools_that_ask_for_too_much_shrink_in_proportion(asked, sizes):
    batch = node(*[pool(f"p{i}") for i in range(len(asked))], regulator="dummy")
    assert state(batch, *asked) == sizes


@pytest.mark.property
@settings(max_examples=60)
@given(
    st.lists(st.tuples(st.integers(1, 15), st.integers(0, 90)), min_size=2, max_size=6),
    st.sampled_from(["dummy", "none"]),
)
def test_shrinking_fills_the_node_and_keeps_minimums(pools, regulator):
    batch = node(*[pool(f"p{i}", least=p[0]) for i, p in enumerate(pools)], regulator=regulator)
    least, raw = np.array(pools).T
    sizes, asked = state(batch, *raw), np.maximum(least, raw)
    low, high = 0.0, 1.0
    for _ in range(50):
        middle = (low + high) / 2
        low, high = (
            (low, middle) if np.maximum(asked * middle, least).sum() > 90 else (middle, high)
        )
    slack = 0.999 if regulator == "dummy" else 1e-6
    assert sizes == pytest.approx(np.maximum(asked * low, least), abs=slack)
    assert sum(sizes) == pytest.approx(min(asked.sum(), 90))
    assert (sizes >= least).all()


@pytest.mark.property
@pytest.mark.parametrize("regulator", ["katalyst", "dummy", "none"])
def test_a_masked_step_holds_and_is_counted_and_any_other_moves(regulator):
    batch = node(pool(initial=8, most=21), action="relative", regulator=regulator, episode="30m")
    chances, masked = np.array([6, 6, 1, 1, 0.3, 0.3, 0.3]), 0
    for action in np.random.default_rng(0).choice(7, batch.steps, p=chances / chances.sum()):
        allowed, before = batch.action_masks()[0], batch.readings["size"].item()
        batch.step(action)
        assert allowed[STEPS.index(0)]
        if STEPS[action]:
            assert (batch.readings["size"].item() != before) == allowed[action]
        masked += not allowed[action]
    assert batch.metrics(0)["masked_actions"] == masked > 0
