"""The benchmark's statistics against SciPy's, counting by hand, and known truths."""

import itertools
import math
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from scaleenv_agents.benchmark.paper import bootstrap
from scaleenv_agents.benchmark.paper.bootstrap import Stratum, aggregate, alone, interquartile_mean
from scaleenv_agents.benchmark.paper.curves import band
from scaleenv_agents.core.statistics import over_seeds, over_seeds_and_episodes
from scaleenv_agents.core.tables import Table


@pytest.mark.property
@given(st.lists(st.tuples(st.floats(-100, 100), st.integers(1, 4)), min_size=1, max_size=12))
def test_a_weight_counts_as_that_many_copies(pairs):
    values, weights = map(np.array, zip(*pairs, strict=True))
    # SciPy cuts whole values, so it is given a multiple of four.
    expected = stats.trim_mean(np.repeat(values, 4 * weights), 0.25)
    assert interquartile_mean(values, weights) == pytest.approx(expected, abs=1e-9)


def test_the_interval_is_scipys_stratified_one():
    rng = np.random.default_rng(1)
    runs = [rng.normal(level, spread, 5) for level, spread in ((0, 1), (1, 0.1), (2, 3), (9, 1))]

    def iqm(*samples, axis):
        return stats.trim_mean(np.concatenate(samples, axis), 0.25, axis)

    theirs = stats.bootstrap(runs, iqm, n_resamples=40_000, method="percentile", random_state=rng)
    ours = aggregate([Stratum(own[:, None], 1) for own in runs])
    assert ours.value == pytest.approx(iqm(*runs, axis=0))
    assert ours[1:] == pytest.approx(theirs.confidence_interval, abs=0.05 * (ours.high - ours.low))


def test_scenarios_are_never_resampled_and_weigh_alike():
    strata = [Stratum(np.full((runs, 5), level), 5) for level, runs in ((0, 9), (1, 1), (2, 3))]
    assert aggregate([*strata, Stratum(np.full((1, 5), 50), 5)]) == pytest.approx((1.5, 1.5, 1.5))


def test_seeds_and_episodes_are_both_resampled():
    scores = np.array([[0.0, 1, 5], [2, 2, 9], [1, 4, 4]])
    draws = list(itertools.product(range(3), repeat=3))
    every = [scores[np.ix_(runs, episodes)].mean() for runs in draws for episodes in draws]
    exact = np.percentile(every, [2.5, 97.5])
    assert alone(Stratum(scores, 3))[1:] == pytest.approx(exact, abs=0.15)


def test_overlapping_episodes_count_as_fewer():
    scores = np.random.default_rng(0).normal(size=(1, 100))
    apart, overlapping = alone(Stratum(scores, 100)), alone(Stratum(scores, 25))
    assert overlapping.high - overlapping.low == pytest.approx(2 * (apart.high - apart.low), 0.05)
    assert math.isnan(alone(Stratum(scores, 1.3)).low)


def worlds(count, seeds, scenarios=1):
    """Scores whose truth is 0, with as much doubt from the seeds as from the 20 episodes."""
    rng = np.random.default_rng(0)
    shape = (count, scenarios)
    by_seed = rng.normal(size=(*shape, seeds, 1)) * math.sqrt(seeds)
    return by_seed + rng.normal(size=(*shape, 1, 20)) * math.sqrt(20)


def test_how_often_the_intervals_hold_the_truth(monkeypatch):
    monkeypatch.setattr(bootstrap, "RESAMPLES", 500)
    students = [over_seeds_and_episodes(one[0], 20) for one in worlds(1000, 3)]
    assert 0.95 <= np.mean([not one.excludes_zero() for one in students]) < 0.995
    found = [aggregate([Stratum(own, 20) for own in one]) for one in worlds(300, 3, scenarios=6)]
    assert 0.88 < np.mean([one.low < 0 < one.high for one in found]) < 0.99


def test_bands_and_margins_over_seeds_are_students():
    values = [1.0, 1.4, 2.5]
    low, high = stats.t.interval(0.95, 2, np.mean(values), stats.sem(values))
    expected = pytest.approx([(low + high) / 2, (high - low) / 2])
    assert list(over_seeds(np.add.outer(values, [-3, 3]))) == expected
    points = pd.DataFrame({"seed": [0, 1, 2, 0], "steps": [8, 8, 8, 16], "value": [*values, 0]})
    (row,) = band(points).to_numpy()
    assert list(row) == expected


def test_names_are_text_in_latex_and_markdown():
    table = Table("a b", "95% of x_y", [["_me|x", "n"], ["a&b$\\", "-0.5 ± 1 [-2, gpu-2]"]])
    assert r"\caption{95\% of x\_y}" in table.latex()
    assert r"a\&b\$\textbackslash{} & $-$0.5 $\pm$ 1 [$-$2, gpu-2] \\" in " ".join(
        table.latex().split()
    )
    assert table.markdown().splitlines()[0] == "95% of x_y"
    assert re.match(r"\| \\_me\\\|x +\| +n \|\n\|:-+\|-+:\|", table.markdown().split("\n\n")[1])
