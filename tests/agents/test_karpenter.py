"""Figures are those of Karpenter's design for Balanced consolidation, and of its controllers."""

import pytest
from model.pool_worlds import nodes_by_pool, pool, ruled, scripted

from scaleenv.scenario.pools import NODE_POOL_LABEL


def played(monkeypatch, pools, pods, stays, rule="karpenter"):
    env = scripted(monkeypatch, pools, pods, stays, action="nodes")
    info, history = ruled(env, rule)
    return nodes_by_pool(env), info, history


def named(name, cores=4, price=1.0, **keys):
    return pool(cores, price, name=name, labels={NODE_POOL_LABEL: name}, **keys)


@pytest.mark.parametrize(("most", "nodes"), [(20, [3, 0]), (2, [2, 1])])
def test_nodes_come_from_the_highest_weight_until_it_is_full(monkeypatch, most, nodes):
    pools = [pool(4, 2, name="reserved", priority=100, max=most), pool(4, 1, priority=1)]
    found, info, _ = played(monkeypatch, pools, [{"cpu": 4}], [(0, 1, 99)] * 3)
    assert (found, info["drains"]) == (nodes, 0)


def test_of_equal_weights_the_later_name_goes_first(monkeypatch):
    pools = [named("a", price=1), named("b", price=2)]
    assert played(monkeypatch, pools, [{"cpu": 4}], [(0, 1, 99)])[0] == [0, 1]


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(("rule", "kept"), [("karpenter", 2), ("karpenter:budget=10", 0)])
def test_each_node_pool_has_its_own_disruption(monkeypatch, order, rule, kept):
    pools = [named("database", disruption={"budget": 0}), named("general")][::order]
    pods = [{"cpu": 4, "node_selector": {"pool": name}} for name in ("database", "general")]
    found = played(monkeypatch, pools, pods, [(0, 0, 5), (1, 0, 5)] * 2, rule)[0]
    assert found[::order] == [kept, 0]


def test_the_tighter_of_two_budgets_holds(monkeypatch):
    pools = [pool(disruption={"budget": 50, "budget_nodes": 3})]
    history = played(monkeypatch, pools, [{"cpu": 4}], [(0, 0, 5)] * 10)[2]
    assert history["nodes"][5:11].tolist() == [10, 7, 4, 2, 1, 0]


def test_a_booting_node_uses_up_no_budget(monkeypatch):
    pools, pods = [pool(4), pool(8, 9, boot="30m")], [{"cpu": 4}, {"cpu": 8}]
    history = played(monkeypatch, pools, pods, [(0, 0, 5), (1, 1, 99)])[2]
    assert history["nodes"][[4, 8]].tolist() == [2, 1]


@pytest.mark.parametrize(
    ("policy", "price", "nodes"),
    [("balanced", 2.42, [9, 1]), ("balanced", 2.43, [10, 0]), ("underutilized", 4.8, [9, 1])],
)
def test_balanced_replaces_one_of_ten_alike_nodes_at_half_its_price(
    monkeypatch, policy, price, nodes
):
    pools = [pool(4, 4.84, pods=8), pool(2, price, max=1)]
    stays = [(0, 0, 99)] * 80
    env = scripted(
        monkeypatch,
        [pools[0], pools[1] | {"pods": 8}],
        [{"cpu": "200m"}],
        stays,
        action="nodes",
        faults=[{"pool": "c2", "start": "0s", "duration": "1m"}],
    )
    assert nodes_by_pool(env) == [10, 0]
    ruled(env, f"karpenter:consolidation={policy}")
    assert nodes_by_pool(env) == nodes


def test_several_nodes_are_not_replaced_by_one_of_their_own_kind(monkeypatch):
    stays = [(0, 0, 99), (1, 0, 5)] * 2
    pods = [{"cpu": 1, "memory": "7Gi"}, {"cpu": 3, "memory": "9Gi"}]
    found, info, _ = played(monkeypatch, [pool()], pods, stays, "karpenter:budget=100")
    assert (found, info["launches"], info["evictions"]) == ([1], 0, 1)
