"""The queue formulas against textbook values and a simulation of single requests."""

import math
from fractions import Fraction

import numpy as np
import pytest
from model import agreement, simulation
from model.worlds import column, play, service, set_load, world
from pytest import approx
from scipy.optimize import brentq

from scaleenv.model.queueing import erlang_c


def textbook_erlang_c(servers, offered):
    terms = [Fraction(offered) ** k / math.factorial(k) for k in range(servers + 1)]
    waiting = terms[-1] * servers / (servers - Fraction(offered))
    return float(waiting / (sum(terms[:-1]) + waiting))


@pytest.mark.parametrize("servers", [1, 2, 10, 100, 1000])
@pytest.mark.parametrize("load", [1 / 64, 0.5, 0.875, 127 / 128])
def test_erlang_c_against_exact_fractions(servers, load):
    expected = textbook_erlang_c(servers, servers * load)
    assert erlang_c(servers, servers * load) == approx(expected, rel=1e-9, abs=1e-8)


def test_ten_replicas_at_80_percent_are_late_by_their_balancer():
    assert round(agreement.steady(160, 10, "shared").late, 2) == 0.01
    assert round(agreement.steady(160, 10, "per-replica").late) == 36


@pytest.mark.parametrize(
    "case",
    [
        (12, 1, "shared", 1),
        (48, 3, "shared", 1),
        (160, 10, "shared", 1),
        (128, 2, "shared", 4),
        (140, 10, "per-replica", 1),
        (192, 3, "per-replica", 4),
    ],
    ids=str,
)
def test_steady_load(case):
    model, simulated = agreement.steady(*case), simulation.steady(*case)
    assert model[:3] == approx(simulated[:3], rel=0.06)
    assert model[3:] == approx(simulated[3:], rel=0.06, abs=0.2)


@pytest.mark.parametrize("balancer", ["shared", "per-replica"])
@pytest.mark.parametrize("rates", [agreement.SURGE, agreement.OVERLOAD], ids=["surge", "overload"])
def test_a_backlog_builds_up_drops_and_clears(rates, balancer):
    model = agreement.changing(rates, 10, balancer)
    simulated = simulation.changing(rates, 10, balancer, runs=5)
    assert model.late == approx(simulated.late, abs=2.5)
    assert model.dropped == approx(simulated.dropped, abs=1)
    assert model.p95 == approx(simulated.p95, rel=0.05)
    if balancer == "shared":
        assert model.wait == approx(simulated.wait, rel=0.15)


def test_five_minutes_at_full_load_have_a_finite_wait():
    model, simulated = (
        agreement.changing([200] * 10, 10),
        simulation.changing([200] * 10, 10, runs=20),
    )
    assert model.wait == approx(simulated.wait, rel=0.3)
    assert model.late == approx(simulated.late, abs=8)


@pytest.mark.parametrize("replicas", [(3, 4), (4, 3)], ids=["busy caller", "busy callee"])
def test_waits_add_up_along_a_chain(replicas):
    model, simulated = agreement.chain(48, *replicas), simulation.chain(48, *replicas)
    assert model[:3] == approx(simulated[:3], rel=0.07)
    assert model.late == approx(simulated.late, abs=1)


def test_overload_by_hand():
    """200 a second are served, so 250 add 1,500 a step, until 10 s of work are waiting."""
    batch = world(service(0))
    set_load(batch, [250, 250, 250, 150, 150])
    log = play(batch, [10] * 5)
    assert column(log, "backlog") == approx([1500, 2000, 2000, 500, 0])
    assert column(log, "dropped_pct") == approx([0, 100 * 1000 / 7500, 20, 0, 0])
    assert column(log, "late_pct")[1:4] == approx([100 - 100 * 1000 / 7500, 80, 100])


def test_with_no_pod_every_request_is_late_or_dropped():
    log = play(world(service(30, 3)), [0, 0])
    assert column(log, "backlog") == approx([300, 300])
    assert column(log, "dropped_pct") == approx([200 / 3, 100])
    assert column(log, "late_pct") == approx([100 / 3, 0])


def test_a_saturated_caller_hides_load_from_its_callee():
    batch = world(service(300, 5, calls={"db": 2.5}), service(0, 30, name="db"))
    log = play(batch, [[5, 30]] * 3)
    assert log["rps"][-1] == approx([300, 100 * 2.5])
    assert batch.readings["sample"]["offered"][0] == approx([300, 300 * 2.5])


def test_a_request_fails_if_any_of_its_calls_is_dropped():
    batch = world(service(100, 10, calls={"db": 2}), service(0, 8, name="db"))
    log = play(batch, [[10, 8]] * 5)
    assert log["dropped_pct"][-1] == approx([100 * (1 - 0.8**2), 20])


@pytest.mark.parametrize(
    "rates", [[20], [160], [190], [100] * 9 + [190], [120, 150, 180, 195]], ids=str
)
def test_the_episodes_p95_is_that_of_all_its_requests(rates):
    def beyond_p95(wait):
        longer = [textbook_erlang_c(10, r / 20) * math.exp((r - 200) * wait) for r in rates]
        return np.average(longer, weights=rates) - 0.05

    wait = brentq(beyond_p95, 0, 10) if beyond_p95(0) > 0 else 0
    assert agreement.changing(rates, 10).p95 == approx(1000 * (0.05 + wait), rel=0.01)
