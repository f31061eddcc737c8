import copy
from dataclasses import astuple

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from model.pod_table import checked_pods
from model.pool_worlds import WAIT, nodes_by_pool, pool, ruled, run, scripted

from scaleenv import InputError, load_scenario
from scaleenv.model.cluster import ABSENT
from scaleenv.model.pods import PENDING, RUNNING, STARTING, VACANT
from scaleenv.scenario.catalogue import KNOWN, MACHINES
from scaleenv.scenario.constraints import ZONE
from scaleenv.scenario.pools import Pool
from scaleenv_agents import make_agent

ADD, DRAIN = 1, 2  # with one pool


def test_the_catalogue_and_its_overhead_rule_give_karpenters_figures(data):
    published = pd.read_csv(data("node-pools/instance_types.csv")).set_index("name")
    for name in published.index[published.cloud == "aws"]:
        known = KNOWN[name]
        assert (known.cores, known.gibibytes, known.price) == tuple(
            published.loc[name, ["vcpu", "memory_gib", "on_demand_usd_h"]]
        )
    for name, machine in MACHINES.items():
        row, node = published.loc[name], Pool(machine=name).node_group([])
        assert (machine.price, machine.gpus) == (row.on_demand_usd_h, row.gpus)
        assert (f"{node.cpu}m", node.pods) == (row.allocatable_cpu, row.max_pods)
        assert node.memory / 2**20 == pytest.approx(int(row.allocatable_memory[:-2]), abs=1)


@pytest.mark.parametrize("rule", ["cluster-autoscaler", "karpenter", "waste-cost"])
def test_a_pending_pod_brings_one_node_and_only_after_its_boot(monkeypatch, rule):
    env = scripted(monkeypatch, [pool(boot="5m")], [{"cpu": 1}], [(0, 10, 99)], action="nodes")
    info, history = ruled(env, rule)
    assert np.flatnonzero(history["pending"]).tolist() == [10, 11, 12, 13, 14]
    assert (info["launches"], info["bill_usd"]) == (1, pytest.approx(50 / 60))
    worth = 0.035 + 0.0035
    assert info["cost_index"] / info["load_index"] == pytest.approx(
        (50 + 10 * 5 * worth) / (50 * worth)
    )


def test_daemons_take_room_on_every_node(monkeypatch):
    stays = [(0, 0, 99)] * 4
    for daemons, nodes in (([], 1), ([{"cpu": "100m"}], 2)):
        env = scripted(monkeypatch, [pool()], [{"cpu": 1}], stays, daemons=daemons)
        assert nodes_by_pool(env) == [nodes]


def test_spreading_keeps_nodes_that_packing_frees(monkeypatch):
    # Three large pods leave their three nodes, and then six small ones come.
    stays = [(0, 0, 2)] * 3 + [(1, 3, 99)] * 6
    pods = [{"cpu": 4}, {"cpu": 1, "memory": "4Gi"}]
    for scheduler, kept in (("spread", 3), ("pack", 2)):
        env = scripted(monkeypatch, [pool()], pods, stays, action="nodes", scheduler=scheduler)
        ruled(env, "cluster-autoscaler")
        assert nodes_by_pool(env) == [kept]


@pytest.mark.parametrize(("budget", "minutes"), [(None, 1), (2, 3), (1, 7)])
def test_a_drain_goes_as_fast_as_the_budget_allows(monkeypatch, budget, minutes):
    pods = [{"cpu": 1, "max_unavailable": budget}]
    options = {"action": "nodes", "startup": "90s"}
    env = scripted(monkeypatch, [pool(max=2, boot=0)], pods, [(0, 0, 99)] * 4, **options)
    env.step([1, 1])
    steps = 0
    while nodes_by_pool(env) != [1]:
        env.step([0, 1])
        steps += 1
    assert (steps, env.batch.metrics(0)["evictions"]) == (minutes, 4)


def test_a_spot_node_is_cordoned_for_its_notice_and_then_takes_its_pods_with_it(monkeypatch):
    spot = pool(spot=True, interruptions_per_day=200, notice="3m")
    env = scripted(monkeypatch, [spot], [{"cpu": 1, "max_unavailable": 0}], [(0, 0, 99)])
    info, history = run(env, lambda: WAIT)
    warned = np.flatnonzero(history["draining"])
    assert (len(warned), info["nodes_lost"], info["evictions"]) == (3, 1, 1)
    assert np.flatnonzero(history["pending"])[0] == warned[-1] + 1


def test_failures_come_at_their_rate_and_a_pool_returns_to_its_least(monkeypatch):
    failing = pool(min=20, failures_per_day=24, boot=0)
    env = scripted(monkeypatch, [failing], [{"cpu": 1}], [(0, 0, 9)], episode="24h")
    info, history = run(env, lambda: WAIT)
    assert info["nodes_lost"] == pytest.approx(20 * 24, rel=0.12)
    assert history["nodes"].mean() > 19.5


def test_an_outage_kills_a_zone_and_stock_runs_out_for_a_while(monkeypatch):
    pools = [pool(name=zone, zone=zone, price=1 + i) for i, zone in enumerate("abc")]
    faults = [
        {"zone": "a", "start": "10m", "duration": "20m"},
        {"pool": "b", "start": "0s", "duration": "45m"},
    ]
    env = scripted(monkeypatch, pools, [{"cpu": 3}], [(0, 0, 99)], faults=faults, action="nodes")
    info, _ = ruled(env, "karpenter")
    by_pool = env.batch.timeline.by_pool[0]
    assert [by_pool[minute].tolist() for minute in (9, 20, 59)] == [[1, 0, 0], [0, 0, 1], [1, 0, 0]]
    assert (info["nodes_lost"], info["masked_actions"]) == (1, 0)


def test_adding_takes_no_time_and_a_drain_is_masked_while_its_pods_have_nowhere_to_go(monkeypatch):
    env = scripted(monkeypatch, [pool(max=2)], [{"cpu": 3}], [(0, 0, 99)])
    assert env.action_masks().tolist() == [True, True, False]
    assert env.step(ADD)[1] == 0
    assert env.action_masks().tolist() == [True, False, False]
    env.step(DRAIN)
    env.step(WAIT)
    assert env.action_masks().tolist() == [True, False, True]
    env.step(DRAIN)
    info, history = run(env, lambda: WAIT)
    assert (info["masked_actions"], history["nodes"][:4].tolist()) == (1, [2, 2, 2, 1])


def test_the_observation_says_what_a_trial_node_would_take():
    pods = [{"name": "a", "cpu": 1, "memory": "2Gi"}]
    arrivals = {"kind": "batch", "counts": {"a": 6}}
    options = {"pools": [pool(4, 1), pool(8, 3)], "pods": pods, "arrivals": arrivals, "daemons": []}
    env = gym.make("scaleenv/Provision-v0", **options).unwrapped
    seen = env.view(env.reset(seed=0)[0])
    expected = {
        "takes": [4 / 6, 1],
        "cpu_waste": [0, 0.25],
        "memory_waste": [0.5, 0.625],
        "price_share": [0.25, 0.75],
        "score": [(0.25 + 0.25 / 3) / 2, 0.4375 / 2],
    }
    for name, values in expected.items():
        np.testing.assert_allclose(seen[name], values, atol=1e-6, err_msg=name)


def test_a_days_arrivals_keep_the_pods_that_the_scenario_says():
    overrides = {"arrivals.drift": 0, "pools": [pool(64, max=12)]}
    envs = gym.make_vec("scaleenv/Provision-v0", 8, overrides=overrides)
    envs.reset(seed=0)
    while envs.batch.running.any():
        envs.batch.step(np.zeros(8))
    assert envs.batch.accounts["pod_seconds"].mean() / 86400 == pytest.approx(60, rel=0.1)


def stormy(seed, action):
    """Everything that can go wrong, and often."""
    risks = {"failures_per_day": 10, "max": 4, "boot": "2m"}
    pools = [
        pool(4, zone="a", min=1, **risks),
        pool(8, 2, zone="b", spot=True, interruptions_per_day=30, gpus=2, **risks),
    ]
    pods = [
        {
            "name": "a",
            "cpu": 1,
            "max_unavailable": 1,
            "spread": [{"topology": ZONE, "max_skew": 2}],
        },
        {"name": "b", "cpu": 2, "gpus": 0.4, "max_unavailable": 2},
        {"name": "c", "cpu": "500m", "pod_anti_affinity": [{"match": {"app": "c"}}]},
    ]
    faults = [{"zone": "a", "duration": "10m"}, {"pool": "c8", "duration": "10m"}]
    arrivals = {"kind": "day", "running": 12, "lifetime": "30m"}
    options = {"pools": pools, "pods": pods, "faults": faults, "arrivals": arrivals}
    env = gym.make("scaleenv/Provision-v0", episode="3h", startup="2m", action=action, **options)
    env.reset(seed=seed)
    env.action_space.seed(seed)
    return env.unwrapped


@pytest.mark.property
@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("who", ["pool", "nodes", "karpenter", "cluster-autoscaler", "waste-cost"])
def test_pods_and_dollars_add_up_and_budgets_hold_under_any_actions_and_faults(seed, who):
    env = stormy(seed, "pool" if who == "pool" else "nodes")
    rule = None if who in ("pool", "nodes") else make_agent(f"{who}:headroom={seed % 3}", env)
    batch, fleet = env.batch, env.batch.pools.fleet
    cluster, ledger, bill, total = fleet.cluster, fleet.pods.ledgers[0], 0.0, 0.0
    stays = batch.stays[0, : ledger["pods"]]
    while batch.running[0]:
        before, step = copy.deepcopy(cluster), fleet.totals["step"][0]
        action = (
            rule.predict(batch.observations[0].copy())[0] if rule else env.action_space.sample()
        )
        np.testing.assert_equal(astuple(cluster), astuple(before))  # trials leave no trace
        was = checked_pods(fleet.pods)
        struck = {f["pool"] for f in fleet.faults[0] if f["start"] <= 60 * step < f["end"]}
        billed = before.nodes["phase"][0] != ABSENT
        if who != "pool":
            billed |= (action > 0) & ~np.isin(cluster.nodes["kind"][0], list(struck))
        observation, reward, *_, info = env.step(action)
        total, now, table = total + reward, ledger["now"], checked_pods(fleet.pods)
        assert observation in env.observation_space
        if fleet.totals["step"][0] > step:
            bill += fleet.pools["price"][cluster.nodes["kind"][0, billed]].sum() / 60
        present = (table["phase"] != VACANT).sum()
        assert present == ((stays["arrives"] <= now) & (stays["leaves"] > now)).sum()

        served = (was["phase"] == RUNNING) & (was["leaves"] > now)
        moved = served & (table["node"][: len(was)] != was["node"])
        by_drain = moved & (fleet.machines["gone_at"][0, was["node"]] > now)
        for own in set(was["pod_class"][by_drain]):
            down = (table["pod_class"] == own) & np.isin(table["phase"], (PENDING, STARTING))
            assert down.sum() <= fleet.workloads["budget"][own]
    assert info["bill_usd"] == pytest.approx(bill)
    account = batch.accounts[0]
    cost = account["requested"] * info["cost_index"] / info["load_index"]
    assert total * account["unit"] == pytest.approx(account["requested"] - cost)
    assert info["nodes_lost"] > 0


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"pools.0.machine": "m5.larg"}, "did you mean 'm5.large'"),
        ({"pools.0.min": 99}, "above max"),
        ({"pools.1.machine": "m5.large"}, "two pools are named"),
        ({"pools.0.allocatable.cpu": 9}, "above the capacity"),
        ({"daemons.0.cpu": 2}, "leave no room"),
        ({"faults": [{"zone": "z"}]}, "unknown 'z'"),
        ({"faults": [{}]}, "either a zone or a pool"),
        ({"pods.0.cpu": 64}, "larger than every node"),
        ({"arrivals": {"kind": "batch", "counts": {"wbe": 1}}}, "no pod 'wbe'"),
        ({"arrivals.running": 200_000, "arrivals.lifetime": "1s"}, "pods an episode"),
    ],
)
def test_wrong_pools_are_explained(overrides, message):
    with pytest.raises(InputError, match=message):
        load_scenario("provision/mixed-pools", overrides)
