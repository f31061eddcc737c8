"""Retries, warm-up and contention for CPU, against a simulation and cases worked by hand."""

import numpy as np
import pytest
from model import agreement
from model.worlds import column, play, service, set_load, world
from pytest import approx

from scaleenv import InputError, load_scenario
from scaleenv_agents import evaluate

BURSTABLE = {"cpu": "500m", "cpu_limit": "2", "workers": 2, "slo": "2s"}


@pytest.mark.parametrize(("rps", "lasts"), [(280, True), (160, True), (140, False)])
def test_bronsons_example_recovers_only_below_half_its_capacity(rps, lasts):
    """A server of 300 a second, and one retry after a second: HotOS 2021, section 2.1."""
    batch = world(service(0, 15, retries={"count": 1, "after": "1s"}))
    set_load(batch, [rps, 600, rps])
    log = play(batch, [15] * 20)
    assert log["dropped_pct"][0] < 0.1
    assert log["rps"][-1] == approx([rps * (1 + lasts)], rel=0.01)
    assert log["dropped_pct"][-1] == approx([100 * lasts], abs=0.1)


@pytest.mark.parametrize("count", [0, 1, 2])
def test_retries_fail_as_many_as_single_requests_do(count):
    model, simulated = agreement.retrying([80, 80, 240, *[80] * 7], count, after=1)
    assert model.dropped == approx(simulated.dropped, rel=0.2)
    assert model.late == approx(simulated.late, abs=2)


def test_more_replicas_end_a_storm():
    batch = world(service(0, 10, retries={"count": 2, "after": "1s"}, startup=0))
    set_load(batch, [400, 150])
    log = play(batch, [10] * 4 + [22] * 4 + [30] * 4)
    assert log["rps"][[3, 7, 11], 0] == approx([450, 450, 150], rel=0.01)


@pytest.mark.parametrize("balancer", ["shared", "per-replica"])
def test_new_pods_are_as_slow_as_in_a_simulation(balancer):
    model, simulated = agreement.warming(120, 6, 4, balancer, runs=3)
    assert model[:2] == approx(simulated[:2], rel=0.15)
    assert model.late == approx(simulated.late, rel=0.2)


def test_a_new_pod_burns_cpu_until_it_is_warm_and_the_first_ones_are_warm():
    own = service(10, 1, balancer="per-replica", startup=0, warmup="5m", cpu=4, workers=4)
    cpu = column(play(world(own), [1] + [2] * 12), "cpu")
    factors = [1 + 2 * max(1 - (step + 0.5) / 10, 0) for step in range(12)]
    assert cpu == approx([0.5] + [0.25 + 0.25 * factor for factor in factors], rel=0.01)


def test_flapping_has_a_price_only_with_a_warm_up():
    def late(**keys):
        batch = world(service(140, 10, startup=0, drain=0, **keys))
        return play(batch, [8, 12] * 10)["late_pct"][1::2].mean()

    assert late() < 1.2 and late(warmup="2m") > 3 * late()


@pytest.mark.parametrize(("cores", "used"), [(16, 8), (6, 6), (2, 2)])
def test_pods_burst_only_into_what_their_node_has(cores, used):
    batch = world(service(400, 4, **BURSTABLE), nodes=[{"cpu": cores}])
    assert play(batch, [4] * 3)["cpu"][-1] == approx([used])


def test_a_short_node_is_shared_by_requests_after_those_within_theirs():
    small, large = service(400, 1, **BURSTABLE), service(400, 1, name="b", **BURSTABLE | {"cpu": 1})
    batch = world(small, large, service(10, 1, name="calm"), nodes=[{"cpu": "2750m"}])
    assert play(batch, [[1, 1, 1]] * 3)["cpu"][-1] == approx([0.75, 1.5, 0.5])


def test_pods_that_may_burst_are_spread_over_the_nodes():
    batch = world(service(400, 4, **BURSTABLE), nodes=[{"count": 4, "cpu": 2}])
    assert play(batch, [4] * 3)["cpu"][-1] == approx([8])


def test_busy_neighbours_hold_a_pod_to_its_request_for_their_share_of_the_time():
    keys = {"nodes": [{"cpu": 16}], "neighbours": {"busy": 0.3, "spell": "2m"}, "episode": "1d"}
    cpu = play(world(service(400, 1, **BURSTABLE), **keys), [1] * 2880)["cpu"][:, 0].round(6)
    assert set(cpu) == {0.5, 2} and (cpu == 0.5).mean() == approx(0.3, abs=0.05)
    assert np.diff(np.flatnonzero(np.diff(cpu))).min() == 4


@pytest.mark.parametrize("name", ["retry-storm", "jvm", "noisy-node"])
def test_the_planners_know_each_hazard(name):
    scenario = load_scenario(f"autoscale/{name}", {"episode": "3h"})
    frame = evaluate(
        scenario, {agent: agent for agent in ("hpa", "predictive", "oracle")}, episodes=4
    )
    costs = frame.groupby("agent")["cost_index"].mean()
    assert costs["oracle"] < costs["predictive"] < costs["hpa"]


def test_an_episode_that_begins_on_full_nodes_begins_with_no_retry_storm():
    frame = evaluate("autoscale/shop", ["hpa"], episodes=1, seed=54, overrides={"episode": "10m"})
    assert frame["dropped_pct"].item() == 0


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"services.0.retries": {"after": "100ms"}}, "retries.after is shorter than slo"),
        ({"services.0.retries": "often"}, "retries"),
        ({"services.0.warmup": {"slowdown": 0.5}}, "warmup.slowdown"),
        ({"services.0.io_per_request": "1s"}, "cannot be met"),
        ({"nodes": None, "neighbours": {}}, "list the cluster's `nodes`"),
    ],
)
def test_keys_that_cannot_hold_are_refused(keys, cause):
    with pytest.raises(InputError, match=cause):
        load_scenario("autoscale/diurnal", keys)
