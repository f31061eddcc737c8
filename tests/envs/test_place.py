import gymnasium as gym
import numpy as np
import pytest
from matplotlib.figure import Figure

from scaleenv import InputError, load_scenario
from scaleenv.workloads.pod_streams import Stream

ENV = "scaleenv/Place-v0"


def scripted(nodes, pods, script, patience=0, end=1000, **options):
    """`script` lists each arrival's (class, time, lifetime)."""
    pods = [{"name": f"p{i}"} | pod for i, pod in enumerate(pods)]
    options = {"arrivals": {"kind": "churn"}, "record": True} | options
    env = gym.make(ENV, nodes=nodes, pods=pods, **options).unwrapped
    env.batch.streams.draw = lambda *_: Stream(*zip(*script, strict=True), end, patience)
    env.reset(seed=0)
    return env


def finish(env):
    total = 0.0
    while True:
        _, reward, terminated, truncated, info = env.step(int(env.action_masks().argmax()))
        total += reward
        if terminated or truncated:
            return total, terminated, info


def test_a_fill_ends_at_its_load_and_returns_what_is_left_idle():
    env = gym.make(ENV, record=True).unwrapped
    env.reset(seed=0)
    idle = {name: by_node.sum() for name, by_node in env.fragmentation().items()}
    gpus, first_fragmented = sum(idle.values()), sum(idle.values()) - idle["q3_satisfied"]
    total, terminated, info = finish(env)
    assert terminated
    assert 127 < env.batch.history(0)["arrived_pct"][-1] <= 130
    assert total == pytest.approx(first_fragmented - gpus * (1 - info["allocated_pct"] / 100))
    assert info["wait_s"] == 0


def test_a_pod_waits_for_a_departure_and_another_gives_up():
    script = [(0, 0, 100), (0, 40, 100), (0, 50, 100)]
    env = scripted([{"cpu": 1}], [{"cpu": 1}], script, patience=70, end=400)
    total, terminated, info = finish(env)
    assert not terminated
    assert (info["pods_refused"], info["allocated_pct"]) == (1, 50)
    assert info["wait_s"] == pytest.approx((0 + 60 + 70) / 3)
    assert total == pytest.approx(-200 / 3600)


def test_the_queue_goes_by_priority_then_age():
    pods = [{"cpu": 1, "priority": 9}, {"cpu": 1}, {"cpu": 1}, {"cpu": 1, "priority": 5}]
    env = scripted([{"cpu": 1}], pods, [(i, i, 10) for i in range(4)], patience=99)
    finish(env)
    assert list(env.batch.history(0)["pod"]) == ["p0", "p3", "p1", "p2"]


def test_preemption_evicts_no_more_than_it_needs_and_the_victim_runs_later():
    pods = [{"cpu": 1, "priority": 2}, {"cpu": 1, "priority": 1}, {"cpu": 1, "priority": 9}]
    env = scripted([{"cpu": 2}], pods, [(0, 0, 500), (1, 1, 500), (2, 2, 10)], patience=99)
    info = finish(env)[2]
    assert list(env.batch.history(0)["pod"]) == ["p0", "p1", "p2", "p1"]
    assert (info["pods_preempted"], info["pods_refused"]) == (1, 0)


def test_a_pod_that_waits_for_its_affinity_is_placed_once_its_partner_is():
    pods = [{"cpu": 1, "pod_affinity": [{"match": {"app": "p1"}}]}, {"cpu": 1}]
    env = scripted([{"count": 3}], pods, [(0, 0, 500), (1, 5, 500)], patience=99)
    env.step(2)
    assert env.action_masks().tolist() == [False, False, True]
    assert env.explain() == "1/3 nodes are available: 2 node(s) didn't match pod affinity rules."
    assert env.reasons("p1") == [[], [], []]
    with pytest.raises(InputError, match="no pod is named"):
        env.explain("p7")


def test_a_masked_action_takes_the_first_feasible_node_and_is_counted():
    env = scripted([{"count": 3, "cpu": 1}], [{"cpu": 1}], [(0, 0, 5000)] * 3)
    info = [env.step(node) for node in (1, 1, 0)][-1][4]
    assert list(env.batch.history(0)["node"]) == [1, 0, 2]
    assert info["masked_actions"] == 2


@pytest.mark.parametrize(("rule", "left"), [("tightest", [200, 1000]), ("fgd", [700, 500])])
def test_device_rules(rule, left):
    # Sharing the first device would leave a sliver that the usual pod cannot use.
    pods = [{"gpus": 0.3}, {"gpus": 0.5}, {"gpus": 0.45, "weight": 1000}]
    env = scripted([{"gpus": 2}], pods, [(0, 0, 5000), (1, 0, 5000)], device_rule=rule)
    finish(env)
    assert env.batch.cluster.devices[0, 0].tolist() == left


def test_the_random_device_rule_reaches_every_device_that_has_room():
    env = scripted([{"gpus": 3}], [{"gpus": 0.6}], [(0, 0, 5000)] * 2, device_rule="random")
    untouched = set()
    for seed in range(20):
        env.reset(seed=seed)
        finish(env)
        assert sorted(env.batch.cluster.devices[0, 0]) == [400, 400, 1000]
        untouched.add(env.batch.cluster.devices[0, 0].argmax())
    assert untouched == {0, 1, 2}


def test_the_observation_says_what_the_pod_would_do():
    pods = [{"gpus": 0.75, "cpu": 4}, {"gpus": 0.25, "cpu": 4}]
    env = scripted([{"count": 2, "gpus": 1, "cpu": 16}], pods, [(0, 0, 5000), (1, 0, 5000)])
    seen = env.view(env.step(0)[0])
    assert (seen["pod_gpu_share"], seen["gpu_allocated"], seen["pod_cpu"]) == (0.25, 0.375, 0.25)
    expected = {
        "gpu_free": [0.25, 1],
        "untouched": [0, 1],
        "device_left": [0, 0.75],
        "device_opened": [0, 1],
        "filled": [1, 0],
        "fragmentation_change": [-0.2, 0],  # an eighth of a GPU, over the mean pod's half
    }
    for name, values in expected.items():
        np.testing.assert_allclose(seen[name], values, atol=1e-6, err_msg=name)


def test_nothing_that_the_agent_sees_depends_on_later_pods():
    envs = [gym.make(ENV, scenario="place/churn").unwrapped for _ in range(2)]
    for env in envs:
        env.reset(seed=0)
    envs[1].batch.arrivals["pod_class"][0, 6:] = 0
    envs[1].batch.arrivals["lifetime"] *= 2
    same = [np.array_equal(*(env.step(9)[0] for env in envs)) for _ in range(12)]
    assert same[:5] == [True] * 5
    assert not all(same)


def test_an_episode_in_which_nothing_fits_ends_in_one_step():
    pods = [{"name": "a", "cpu": 1, "pod_affinity": [{"match": {"app": "nobody"}}]}]
    env = gym.make(ENV, nodes=[{"cpu": 10}], pods=pods).unwrapped
    env.reset(seed=0)
    _, terminated, info = finish(env)
    assert (terminated, info["pods_refused"], info["allocated_pct"]) == (True, 13, 0)


def test_a_sample_keeps_the_clusters_make_up():
    env = gym.make(
        ENV,
        nodes=[{"count": 300}, {"count": 100, "gpus": 8, "cpu": 96, "memory": "1Ti"}],
        sample_nodes=20,
    )
    orders = set()
    for seed in range(5):
        gpus = env.unwrapped.view(env.reset(seed=seed)[0])["gpu_free"]
        assert (len(gpus), gpus.sum()) == (20, 5)
        orders.add(tuple(gpus))
    assert len(orders) == 5


def test_churn_offers_its_load_by_littles_law():
    arrivals = {"kind": "churn", "load": 0.5, "episode": "200h"}
    env = gym.make(ENV, nodes=[{"count": 4}], pods=[{"name": "a", "cpu": 1}], arrivals=arrivals)
    env.reset(seed=0)
    assert finish(env.unwrapped)[2]["allocated_pct"] == pytest.approx(50, abs=2)


def test_replicas_obey_the_same_constraints():
    nodes = [{"count": 3, "gpus": 1}, {"count": 2, "gpus": 1, "taints": [{"key": "mine"}]}]
    apart = {"pod_anti_affinity": [{"match": {"app": "web"}}]}
    for keys, room in (({"gpus": 0.4}, 6), (apart, 3), (apart | {"tolerations": [{}]}, 5)):
        options = {"nodes": nodes, "services": [{"name": "web"} | keys], "action": "replicas"}
        env = gym.make("scaleenv/Autoscale-v0", **options).unwrapped
        env.reset(seed=0)
        for count in (9, 1, 9):
            env.step(count)
        assert env.batch.readings["pending"][0, 0] == 9 - room


def test_arrivals_are_a_fill_unless_another_kind_is_named(tmp_path):
    (tmp_path / "bare.yaml").write_text("task: place")
    arrivals = load_scenario(tmp_path / "bare.yaml", {"arrivals.load": 0.9}).arrivals
    assert (arrivals.kind, arrivals.load) == ("fill", 0.9)


def test_the_picture_slants_names_that_would_collide_and_keeps_their_ends():
    nodes = [{"name": f"gke-production-pool-{i}"} for i in range(12)]
    env, figure = gym.make(ENV, nodes=nodes, pods=[{"name": "a", "cpu": 1}]), Figure()
    env.reset(seed=0)
    env.unwrapped.batch.draw(0, figure)
    last = figure.axes[0].get_xticklabels()[-1]
    assert (last.get_text(), last.get_rotation()) == ("…ction-pool-11", 30)
