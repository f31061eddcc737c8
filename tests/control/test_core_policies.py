"""Canonical, Rama and the VPA over time, against figures worked by hand and a plain version."""

import math

import numpy as np
import pytest
from model.core_worlds import NO_CONTENTION, node, pool, state

from scaleenv.control.cores.canonical import Canonical, CanonicalOptions
from scaleenv.control.cores.rama import Rama, RamaOptions
from scaleenv.control.cores.vpa import Vpa, VpaOptions


def decisions(batch, kind, options, steps):
    """What a policy would say, while the pool holds its size."""
    policy, said = kind([options], batch.pools.specs, batch.interval, 1), []
    for _ in range(steps):
        said.append(policy.decide(batch.readings).item())
        state(batch, batch.readings["size"].item() - batch.reserve)
    return said


@pytest.mark.parametrize(("cpu", "starting"), [(10, 10), (0, 4)])
def test_canonical_counts_a_new_pod_as_its_request_for_30_seconds(cpu, starting):
    own = pool(rps=800, initial=40, pods=4, cpu=cpu, restart_every="1m")
    said = decisions(node(own, node=NO_CONTENTION), Canonical, CanonicalOptions(), 19)
    assert said == pytest.approx([10] * 12 + [7.5 + starting] * 6 + [10])


def test_canonical_follows_the_load_averages_down():
    batch = node(pool(rps=2000, initial=60), node=NO_CONTENTION, rates=0)
    said = decisions(batch, Canonical, CanonicalOptions(), 61)
    assert (said[0], said[60]) == pytest.approx((25, 20 / math.e))


def test_ramas_changes_add_up_until_the_size_moves():
    batch = node(pool(rps=2400, initial=40), node=NO_CONTENTION, reserve=0)
    policy, change = Rama([RamaOptions(sched_wait=0)], batch.pools.specs, 5, 1), math.log(0.75) * 2
    said, sizes = [], []
    for _ in range(5):
        said.append(policy.decide(batch.readings).item())
        sizes += state(batch, said[-1])
    again = 38 + 2 * math.log(24 / 38 / 0.8)
    assert said == pytest.approx([40 + change, 40 + 2 * change, 40 + 3 * change, 38, again])
    assert sizes == [40, 40, 40, 38, 38]


def test_rama_holds_without_metrics_and_shrinks_an_idle_pool():
    blind = node(pool(rps=0, initial=40), metrics={"missing": 1})
    assert decisions(blind, Rama, RamaOptions(), 3) == [38, 40, 40]


@pytest.mark.property
@pytest.mark.parametrize("half_life", [86400, 200])
def test_the_vpa_is_a_weighted_percentile_of_minutes_rounded_up_to_a_bucket(half_life):
    rates = np.random.default_rng(0).uniform(200, 4000, 60).repeat(12)
    batch = node(pool(rps=1000, initial=60, pods=5), node=NO_CONTENTION, rates=rates)
    said = decisions(batch, Vpa, VpaOptions(half_life=half_life), 720)
    usage, edges = np.r_[10, rates[::12] / 100] / 5, np.cumsum(0.01 * 1.05 ** np.arange(170))
    for minute in range(60):
        weights = 2 ** (60 * np.arange(minute + 1) / half_life)
        usual = np.quantile(usage[: minute + 1], 0.9, weights=weights, method="inverted_cdf")
        expected = 5 * 1.15 * edges[edges > usual][0]
        assert said[12 * minute : 12 * minute + 12] == pytest.approx([expected] * 12)
