import gymnasium as gym
import numpy as np
import pytest
from model.pod_table import checked_pods
from model.pool_worlds import pool
from model.worlds import service

from scaleenv import InputError

ENV = "scaleenv/Cluster-v0"


def small(*services, **options):
    options = {"services": services, "pools": [pool()], "daemons": [], "episode": "1h"} | options
    env = gym.make(ENV, record=True, **options).unwrapped
    env.reset(seed=0)
    return env


def finish(env, action):
    while env.batch.running[0]:
        info = env.step(action)[4]
    return info, env.batch.history(0)


def test_control_names_the_actions():
    for control, sizes in [
        (["replicas", "placement", "nodes"], [11] * 10 + [4, 7]),
        ("nodes,placement", [4, 7]),
        ("replicas", [11] * 10),
    ]:
        env = gym.make(ENV, control=control).unwrapped
        env.reset(seed=0)
        assert env.action_space.nvec.tolist() == sizes
        assert len(env.action_masks()) == sum(sizes)


def test_cost_index_is_the_bill_over_the_price_of_the_work():
    never_late = service(rps=40, replicas=8, memory="2Gi", work_spread=0)
    info, _ = finish(small(never_late, control="replicas", action="replicas"), [8])
    assert info["bill_usd"] == pytest.approx(2)
    assert info["cost_index"] == pytest.approx(2 / (2 * (0.035 + 2 * 0.0035)), rel=1e-4)


def test_replicas_go_pending_until_a_node_has_booted_and_then_start():
    options = {"control": "replicas", "action": "replicas", "pools": [pool(boot="3m")]}
    _, history = finish(small(service(rps=20, replicas=4, startup="60s"), **options), [6])
    # Six steps of boot, and two of start-up.
    assert history["pending"][:8].tolist() == [2] * 6 + [0, 0]
    assert history["ready"][:9].tolist() == [4] * 7 + [6, 6]


def test_on_nodes_that_are_all_there_it_serves_as_autoscale_does():
    web = service(replicas=10, load={"pattern": "bursty"})
    whole = small(web, control="replicas", pools=[pool(200, min=1)])
    options = {"services": [web], "episode": "1h", "guard": whole.scenario.guard.model_dump()}
    alone = gym.make("scaleenv/Autoscale-v0", **options).unwrapped
    alone.reset(seed=0)
    for action in np.random.default_rng(0).integers(2, 9, 120):
        ours, theirs = whole.step([action]), alone.step(action)
        np.testing.assert_allclose(ours[0][-len(theirs[0]) :], theirs[0], atol=1e-6)
    assert ours[4]["late_pct"] == pytest.approx(theirs[4]["late_pct"])


def test_the_profile_decides_which_nodes_can_go():
    def nodes_after(profile):
        options = {"pools": [pool(min=3, max=3)], "control": "replicas,placement"}
        env = small(service(rps=1, replicas=1), action="replicas", **options)
        env.step([4, profile])
        return np.count_nonzero(env.batch.pools.pods.lists["pods"][0, :3])

    assert (nodes_after(0), nodes_after(1)) == (3, 1)


def test_a_drain_restarts_pods_one_at_a_time_under_a_budget():
    web = service(rps=20, replicas=4, max_unavailable=1)
    env = small(web, control="replicas,nodes", action="replicas", pools=[pool(8, boot=0)])
    for nodes in (1, 0):
        env.step([4, nodes])
    env.batch.pools.offers["drain"] = 0  # the occupied node, and not the emptiest
    env.step([4, 2])
    info, history = finish(env, [4, 0])
    assert (history["ready"].min(), history["nodes"][-1], info["evictions"]) == (3, 1, 4)


def test_pending_pods_are_told_apart_by_cause():
    services = [
        service(name="big", rps=1, replicas=1, cpu=3),
        service(
            name="shy",
            rps=1,
            replicas=1,
            cpu="100m",
            slo="2s",
            pod_anti_affinity=[{"match": {"app": "shy"}}],
        ),
        service(name="picky", rps=0, replicas=0, node_selector={"pool": "c8"}),
    ]
    env = small(*services, control="replicas,nodes", action="replicas", pools=[pool(), pool(8, 3)])
    seen = env.view(env.step([2, 3, 4, 0])[0])
    counts = [seen[f"pending_{cause}"] for cause in ("no_room", "by_rules", "barred")]
    np.testing.assert_allclose(counts, [1 / 5, 2 / 6, 4 / 8], atol=1e-6)


@pytest.mark.property
@pytest.mark.parametrize("name", ["spot", "zone-outage", "gpu-inference"])
def test_pods_and_dollars_add_up_under_any_actions_and_faults(name):
    env = gym.make(ENV, scenario=f"cluster/{name}", episode="2h", record=True).unwrapped
    env.reset(seed=1)
    env.action_space.seed(1)
    batch, bill = env.batch, 0.0
    services = batch.apps.services
    while batch.running[0]:
        info = env.step(env.action_space.sample())[4]
        checked_pods(services.pods, services)
        bill -= info["reward_bill"] * batch.prices[1]
    by_hand = batch.timeline.by_pool[0].sum(axis=0) @ batch.pools.fleet.pools["price"] / 120
    assert info["bill_usd"] == pytest.approx(bill) == pytest.approx(by_hand)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"control": "pods"}, "control"),
        ({"controllers": {"nodes": "carpenter"}}, "did you mean 'karpenter'"),
        ({"controllers": {"replicas": "hpa:targt=1"}}, "did you mean 'target'"),
        ({"controllers": {"placement": "pak"}}, "did you mean 'pack'"),
        ({"nodes": [{"count": 1}]}, "nodes"),
        ({"reward": {"kind": "efficiency"}}, "its cost"),
    ],
)
def test_wrong_clusters_are_explained(options, message):
    with pytest.raises(InputError, match=message):
        gym.make(ENV, **options)


def test_an_add_grows_the_pool_to_fit_the_pending_pods():
    options = {"control": "replicas,nodes", "action": "replicas", "pools": [pool(boot="10m")]}
    env = small(service(rps=1, replicas=4), **options)
    launches = []
    for nodes in (0, 1, 1):
        env.step([14, nodes])
        launches.append(env.batch.metrics(0)["launches"])
    assert launches == [0, 3, 4]


def test_room_that_terminating_pods_are_about_to_free_brings_no_node():
    env = small(
        service(rps=1, replicas=4), control="replicas", action="replicas", guard={"kind": "none"}
    )
    for count in (2, 4, 4):
        env.step([count])
    assert env.batch.metrics(0)["launches"] == 0


class Eight:
    stateless = True

    def predict(self, observation, **_):
        return np.array([[8]]), None


def test_the_nodes_agent_sees_what_the_autoscaler_is_about_to_ask_for():
    env = small(service(rps=40, replicas=4), control="nodes", pools=[pool(boot=0)])
    assert env.view(env.reset(seed=0)[0])["asked"] == pytest.approx(0, abs=1e-3)
    env.plug("replicas", Eight(), "replicas")
    seen = env.view(env.reset(seed=0)[0])
    assert seen["asked"] > 0.5
    assert (seen["takes_all"], seen["pending_no_room"]) == (1, 0)
    assert seen["room_after"] < seen["room"] < 0
    env.step([1])
    assert env.batch.history(0)["pending"].tolist() == [0]


def test_strain_tells_a_drain_that_would_overload_a_service():
    def strain(rps):
        env = small(
            service(rps=rps, replicas=4),
            control="replicas,nodes",
            action="replicas",
            pools=[pool(8, boot=0)],
        )
        env.step([4, 1])
        return [env.view(env.step([5, 0])[0])["strain"][0] for _ in range(6)][-1]

    assert strain(10) == 0 < strain(75)


def test_an_episode_is_the_same_when_nobody_reads_its_observations():
    def rewards(observes):
        env = gym.make(ENV, control="placement", episode="1h").unwrapped
        env.batch.observes = observes
        env.reset(seed=0)
        return [env.step([0])[1] for _ in range(120)]

    assert rewards(True) == rewards(False)
