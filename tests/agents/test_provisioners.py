import itertools
import json

import gymnasium as gym
import numpy as np
import pytest
from model.pool_worlds import nodes_by_pool, pool, ruled, scripted

from scaleenv import InputError
from scaleenv.control.pools.cluster_autoscaler import unfitness
from scaleenv.scenario.constraints import HOSTNAME, ZONE
from scaleenv_agents import evaluate


def solve(name, pools, pods, counts, **options):
    pods = [{"name": f"p{i}"} | pod for i, pod in enumerate(pods)]
    arrivals = {"kind": "batch", "counts": {f"p{i}": n for i, n in enumerate(counts)}}
    options |= {"pools": pools, "pods": pods, "arrivals": arrivals, "daemons": []}
    env = gym.make("scaleenv/Provision-v0", action="nodes", **options).unwrapped
    env.reset(seed=0)
    info, _ = ruled(env, name)
    return nodes_by_pool(env), info


@pytest.fixture(scope="module")
def gardener(data):
    """Each published case, with the arguments of `solve` for it."""
    published = json.loads(data("node-pools/scale_up_cases.json").read_text())

    def as_pool(i, own):
        machine = published["machines"][own["machine"]]
        room = {
            "cpu": f"{machine['allocatable_millicpu']}m",
            "memory": f"{machine['allocatable_memory_kib']}Ki",
        }
        size = {
            "cpu": machine["vcpu"],
            "memory": f"{machine['capacity_memory_kib']}Ki",
            "pods": 110,
        }
        keys = {"name": own["machine"], "max": own["max"], "zone": f"z{i}", "allocatable": room}
        return keys | size | {"price": machine["price_used_per_month"]}

    cases = []
    for case in published["scale_up"]:
        pods = [
            {"cpu": f"{p['millicpu']}m", "memory": f"{p['memory_gib']}Gi"} for p in case["pods"]
        ]
        if "spread" in case:  # upstream starts with a node in each zone, so all three count
            pods[0]["spread"] = [{"topology": ZONE, "min_domains": 3}]
            pods[1]["spread"] = [{"topology": HOSTNAME}]
        pools = list(itertools.starmap(as_pool, enumerate(case["pools"])))
        cases.append((case, (pools, pods, [p["count"] for p in case["pods"]])))
    return cases


def test_waste_cost_gives_all_14_replayed_choices_of_both_forms(gardener):
    rows = [
        (row, world) for case, world in gardener if "spread" not in case for row in case["scorer"]
    ]
    assert len(rows) == 14
    for row, world in rows:
        queue = "largest-first" if row["order"] == "desc" else "listed"
        weights = f"least_waste={row['least_waste']}:least_cost={row['least_cost']}"
        for form, key in (("current", "seed"), ("early", "snapshot")):
            nodes, _ = solve(f"waste-cost:{weights}:form={form}", *world, queue=queue)
            assert nodes == row[f"my_replay_{key}_formula"], (row, form)


def test_optimal_costs_no_more_than_the_five_published_optima(gardener):
    assert len(gardener) == 5
    for case, world in gardener:
        _, info = solve("optimal", *world)
        assert info["pending_pct"] == 0
        assert info["bill_usd"] <= case["monthly_cost_mine"]["optimal"] + 0.01


@pytest.mark.parametrize("seed", range(8))
def test_optimal_matches_a_search_of_every_partition(seed):
    rng = np.random.default_rng(seed)
    pools = [pool(cores, round(cores * rng.uniform(0.8, 1.2), 2)) for cores in (3, 5, 8)]
    sizes, counts = rng.integers(1, (5, 14), (3, 2)), rng.integers(1, 3, 3).tolist()
    items = np.repeat(sizes, counts, axis=0)

    def cheapest(rest):
        if not rest:
            return 0
        groups = (
            (rest[0], *others)
            for size in range(len(rest))
            for others in itertools.combinations(rest[1:], size)
        )
        return min(
            one["price"] + cheapest([i for i in rest if i not in group])
            for group in groups
            for one in pools
            if (items[list(group)].sum(axis=0) <= (one["cpu"], 4 * one["cpu"])).all()
        )

    pods = [{"cpu": cpu, "memory": f"{gib}Gi"} for cpu, gib in sizes.tolist()]
    info = solve("optimal", pools, pods, counts)[1]
    assert (info["bill_usd"], info["pending_pct"]) == (
        pytest.approx(cheapest([*range(len(items))])),
        0,
    )


def test_optimal_says_what_it_cannot_plan():
    with pytest.raises(InputError, match="not a day"):
        evaluate("provision/mixed-pools", ["optimal"])
    with pytest.raises(InputError, match="shared GPUs"):
        solve("optimal", [pool(gpus=1)], [{"gpus": 0.5}], [2])


def test_least_waste_ranks_as_upstreams_test_does():
    def sized(cores, mib):
        room = {"cpu": cores, "memory": f"{mib}Mi"}
        return {"name": f"{cores}-{mib}", "price": 1, "allocatable": room} | room

    pools, pod = (
        [sized(8, 32000), sized(8, 16000), sized(4, 16000)],
        {"cpu": "500m", "memory": "1000Mi"},
    )
    assert solve("cluster-autoscaler", pools, [pod], [1])[0] == [0, 0, 1]
    assert solve("cluster-autoscaler", pools[:2], [pod], [1])[0] == [0, 1]


@pytest.mark.parametrize(
    ("expander", "nodes"),
    [
        ("least-waste", [2, 1, 0]),
        ("price", [0, 2, 0]),
        ("least-nodes", [0, 0, 1]),
        ("priority", [0, 2, 0]),
        ("most-pods/least-waste", [0, 2, 0]),
        ("most-pods/least-nodes", [0, 0, 1]),
    ],
)
def test_expanders(expander, nodes):
    pools = [pool(2, 2, max=2), pool(4, 1, priority=5), pool(16, 9)]
    pods = [{"cpu": 1, "memory": "4Gi"}]
    chosen, _ = solve(f"cluster-autoscaler:expander={expander}", pools, pods, [7])
    assert chosen == nodes


def test_unfitness_fades_with_the_number_of_nodes():
    assert [unfitness(8000, existing, 1) for existing in (2, 3, 7, 21, 61, 201)] == [
        8,
        4,
        2,
        1,
        2,
        4,
    ]
    assert unfitness(8000, 2, 16) == pytest.approx(1 + 7 * (1 - np.tanh(1)))


@pytest.mark.parametrize(
    ("options", "gone"),
    [("", 16), (":unneeded=2m", 8), (":threshold=0.25", None), (":headroom=3", None)],
)
def test_the_cluster_autoscaler_waits_until_a_node_has_been_unneeded(monkeypatch, options, gone):
    # From minute 5, each of two nodes holds one core of four.
    stays = [(0, 0, 99), (0, 0, 5), (0, 0, 5), (0, 0, 5), (0, 0, 99)]
    env = scripted(monkeypatch, [pool()], [{"cpu": 1}], stays, action="nodes")
    nodes = ruled(env, f"cluster-autoscaler{options}")[1]["nodes"].tolist()
    assert (nodes.index(1) if 1 in nodes else None) == gone


def test_the_cluster_autoscaler_pauses_after_an_add(monkeypatch):
    env = scripted(monkeypatch, [pool()], [{"cpu": 4}], [(0, 0, 99), (0, 1, 4)], action="nodes")
    assert ruled(env, "cluster-autoscaler:unneeded=0s")[1]["nodes"].tolist().index(1, 2) == 12


def test_karpenter_takes_the_cheapest_machine_that_holds_the_pods():
    pools = [pool(2, 1), pool(4, 1.9), pool(8, 3.7)]
    assert solve("karpenter", pools, [{"cpu": 1}], [11])[0] == [0, 1, 1]


@pytest.mark.parametrize(("spot", "nodes"), [(False, [1, 0]), (True, [0, 1])])
def test_karpenter_starts_the_cheaper_replacement_first_but_not_spot_for_spot(
    monkeypatch, spot, nodes
):
    pools = [pool(n, n**0.9, spot=spot, interruptions_per_day=0) for n in (2, 8)]
    env = scripted(monkeypatch, pools, [{"cpu": 1}], [(0, 0, 99)] + [(0, 0, 5)] * 6, action="nodes")
    assert ruled(env, "karpenter")[0]["pending_pct"] == 0
    assert nodes_by_pool(env) == nodes


@pytest.mark.parametrize(
    ("budget", "after"), [(10, [20, 18, 16, 14]), (50, [20, 10, 5, 2]), (0, [20] * 4)]
)
def test_karpenters_budget_paces_it(monkeypatch, budget, after):
    env = scripted(monkeypatch, [pool()], [{"cpu": 4}], [(0, 0, 5)] * 20, action="nodes")
    assert ruled(env, f"karpenter:budget={budget}")[1]["nodes"][5:9].tolist() == after


def test_waste_cost_removes_the_dearest_node_first(monkeypatch):
    pools = [pool(4, 1, max=1), pool(5, 2, max=1)]
    stays = [(0, 0, 99), *[(0, 0, 5)] * 7, (0, 0, 99)]
    env = scripted(monkeypatch, pools, [{"cpu": 1}], stays, action="nodes")
    ruled(env, "waste-cost")
    assert nodes_by_pool(env) == [1, 0]


def resized(monkeypatch, pools, stays, *actions):
    env = scripted(monkeypatch, pools, [{"cpu": 1}], stays, action="resize")
    env.reset(seed=0)
    counts = []
    for action in actions:
        env.step(action)
        counts.append(nodes_by_pool(env))
    assert env.unwrapped.batch.clock()[0] == len(actions)
    return counts, env.unwrapped.batch.metrics(0)["masked_actions"]


def test_one_resize_grows_a_pool_to_fit_and_the_next_pool_counts_on_it(monkeypatch):
    counts, masked = resized(monkeypatch, [pool(4), pool(8)], [(0, 1, 99)] * 10, [0, 0], [1, 1])
    assert (counts, masked) == ([[0, 0], [3, 0]], 0)


def test_one_resize_drains_one_node_or_all_that_can_go(monkeypatch):
    stays = [(0, 0, 99)] + [(0, 0, 1)] * 15
    counts, masked = resized(monkeypatch, [pool(4)], stays, [0], [3], [4], [4], [2])
    assert (counts, masked) == ([[4], [3], [1], [1], [2]], 1)


@pytest.mark.parametrize(
    ("name", "keys", "episodes"),
    [("provision/batch", {}, 1000), ("provision/mixed-pools", {"episode": "2m"}, 1000)],
)
def test_the_base_of_cost_index_is_a_mean_episodes_pods(name, keys, episodes):
    frame = evaluate(name, ["waste-cost"], episodes, overrides=keys)
    assert frame["load_index"].mean() == pytest.approx(1, abs=0.06)
    assert frame["load_index"].std() > 0.2
    assert (frame["bill_usd"] / frame["bill_index"]).std() < 1e-9


RULES = ["cluster-autoscaler", "karpenter", "waste-cost"]


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("headroom", [0, 1])
def test_a_pod_that_no_pool_can_take_stops_no_scale_down(monkeypatch, rule, headroom):
    pools = [pool(), pool(2, gpus=1, max=1, taints=[{"key": "gpu"}])]
    pods = [{"cpu": 3}, {"cpu": 1, "gpus": 1, "tolerations": [{"key": "gpu"}]}]
    stays = [(1, 0, 99), (1, 0, 99), (0, 0, 99), (0, 0, 5), (0, 0, 5)]
    env = scripted(monkeypatch, pools, pods, stays, action="nodes")
    assert nodes_by_pool(env) == [3, 1]
    info, _ = ruled(env, f"{rule}:headroom={headroom}")
    assert (nodes_by_pool(env), info["launches"]) == ([1, 1], 0)


@pytest.mark.parametrize("rule", ["cluster-autoscaler:unneeded=0s:delay_after_add=0s", *RULES[1:]])
def test_no_pod_is_evicted_for_a_node_that_is_still_booting(monkeypatch, rule):
    pools, pods = [pool(2, max=1), pool(8, 1.1, boot="10m")], [{"cpu": "500m"}, {"cpu": 4}]
    env = scripted(monkeypatch, pools, pods, [(0, 0, 99), (1, 1, 99)], action="nodes")
    assert ruled(env, rule)[1]["pending"].max() == 1
    assert nodes_by_pool(env) == [0, 1]


@pytest.mark.parametrize(("priority", "nodes"), [(-10, 2), (-11, 1)])
def test_expendable_pods_bring_no_node(monkeypatch, priority, nodes):
    pods = [{"cpu": 4}, {"cpu": 4, "priority": priority}]
    env = scripted(monkeypatch, [pool()], pods, [(0, 0, 99), (1, 1, 99)], action="nodes")
    ruled(env, "cluster-autoscaler")
    assert nodes_by_pool(env) == [nodes]
