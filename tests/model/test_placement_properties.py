"""Random clusters, pods and actions, against plain loops."""

import copy
from dataclasses import astuple

import gymnasium as gym
import numpy as np
import pytest
from model import plain_placement as plain
from model.clusters import Bench
from model.pod_table import checked_pods

from scaleenv.control.placement import survey
from scaleenv.model.cluster import GPU
from scaleenv.model.pods import RUNNING
from scaleenv.scenario.constraints import HOSTNAME, ZONE

pytestmark = [pytest.mark.property, pytest.mark.filterwarnings("ignore::scaleenv.InputWarning")]

APPS = "abcd"


def random_world(seed):
    rng = np.random.default_rng(seed)

    def pick(*options):
        return options[rng.integers(len(options))]

    def sometimes(chance, **keys):
        return {key: value for key, value in keys.items() if rng.random() < chance}

    def term():
        keys = {"match": {"app": pick(*APPS)}, "topology": pick(HOSTNAME, ZONE)}
        return keys | sometimes(0.3, weight=10)

    def spread():
        keys = {"topology": pick(HOSTNAME, ZONE), "max_skew": pick(1, 2)}
        return keys | sometimes(0.3, match={"app": pick(*APPS)}, min_domains=3, hard=False)

    nodes = [
        {"count": pick(1, 2, 3), "cpu": pick(8, 16), "memory": pick("16Gi", "64Gi")}
        | {"gpus": pick(0, 2, 4, 4), "gpu_model": pick("x", "y"), "pods": pick(4, 110)}
        | sometimes(0.9, labels={ZONE: pick("east", "west", "north")})
        | sometimes(0.15, taints=[{"key": "t"}], cordoned=True, resources={"x": 2})
        for _ in range(4)
    ]
    pods = [
        {"name": f"p{i}", "labels": {"app": APPS[i % 4]}, "cpu": pick("500m", 1, 3)}
        | {"memory": pick("1Gi", "6Gi"), "gpus": pick(0, 0.2, 0.35, 0.6, 1, 2)}
        | sometimes(0.3, priority=pick(-5, 10), tolerations=[{"key": "t"}])
        | sometimes(0.15, gpu_models=["x"], node_selector={ZONE: ["east", "west"]})
        | sometimes(0.2, pod_affinity=[term()], pod_anti_affinity=[term(), term()])
        | sometimes(0.25, spread=[spread(), spread()], interference={pick(*APPS): pick(0, 1)})
        | sometimes(0.1, resources={"x": 1})
        for i in range(8)
    ]
    return nodes, pods


def random_env(seed):
    nodes, pods = random_world(seed)
    arrivals = {"kind": "churn", "load": 1.5, "episode": "2h"} if seed % 2 else {"kind": "fill"}
    options = {"arrivals": arrivals, "device_rule": survey.DEVICE_RULES[seed % 3]}
    env = gym.make("scaleenv/Place-v0", nodes=nodes, pods=pods, **options).unwrapped
    env.reset(seed=seed)
    env.action_space.seed(seed)
    return env


def running_pods(batch):
    table = checked_pods(batch.pods)
    rows = table[table["phase"] == RUNNING][["pod_class", "node", "devices"]].tolist()
    return [plain.Running(batch.classes[own], node, devices) for own, node, devices in rows]


@pytest.mark.parametrize("seed", range(40))
def test_under_any_actions_masks_are_the_rules_and_nothing_is_over_capacity(seed):
    env = random_env(seed)
    batch, over = env.batch, False
    nodes = [batch.groups[kind] for kind in batch.cluster.nodes["kind"][0]]
    typical = [(batch.classes[one["pod_class"]], one["weight"]) for one in batch.survey.typical]
    while not over:
        running, pod = running_pods(batch), batch.classes[batch.pod_classes()[0]]
        allowed = [plain.feasible(nodes, running, pod, node) for node in range(len(nodes))]
        assert env.action_masks().tolist() == allowed
        assert any(allowed)
        for node, (host, choice) in enumerate(zip(nodes, batch.survey.choices[0], strict=True)):
            devices = plain.devices_left(nodes, running, node)
            cpu = host.cpu - sum(one.pod.cpu for one in running if one.node == node)
            assert min([cpu, *devices]) >= 0
            assert batch.cluster.devices[0, node, : host.gpus].tolist() == devices
            if batch.main == GPU:
                now = plain.fragmented_gpu(typical, host, cpu, devices)
                assert choice["fragmented"] == pytest.approx(now, abs=1e-6)
            if batch.main == GPU and allowed[node]:
                placed = [*running, plain.Running(pod, node, int(choice["devices"]))]
                devices = plain.devices_left(nodes, placed, node)
                after = plain.fragmented_gpu(typical, host, cpu - pod.cpu, devices)
                assert choice["change"] == pytest.approx(after - now, abs=1e-6)
        observation, _, terminated, truncated, info = env.step(env.action_space.sample())
        assert observation in env.observation_space
        assert (batch.cluster.free >= 0).all()
        over = terminated or truncated
    ledger = batch.pods.ledgers[0]
    assert ledger["pods"] == ledger["placed"] - info["pods_preempted"] + info["pods_refused"]
    assert ledger["nodes_in_use"] == len({one.node for one in running_pods(batch)})


@pytest.mark.parametrize("seed", range(12))
def test_cached_scores_equal_fresh_ones_across_episodes(seed):
    cached, fresh = random_env(seed), random_env(seed)
    fresh.batch.survey.shapes[:] = -1
    for _ in range(300):
        action = cached.action_space.sample()
        fresh.batch.survey.choices["changes"] = -1  # so that every node's row is written again
        np.testing.assert_equal(cached.step(action), fresh.step(action))
        if not cached.batch.running[0]:
            np.testing.assert_equal(cached.reset(), fresh.reset())


@pytest.mark.parametrize("seed", range(20))
def test_unbinding_in_any_order_restores_the_state_exactly(seed):
    bench, rng = Bench(*random_world(seed)), np.random.default_rng(seed)

    def bind_some():
        pods = rng.integers(8, size=15)
        picks = ((pod, np.flatnonzero(bench.feasible(pod))) for pod in pods)
        return [bench.bind(pod, rng.choice(nodes)) for pod, nodes in picks if len(nodes)]

    assert bind_some()
    before, later = copy.deepcopy(bench.cluster), bind_some()
    for i in rng.permutation(len(later)):
        bench.unbind(later[i])
    np.testing.assert_equal(astuple(bench.cluster), astuple(before))
