"""A priority means the same in every environment."""

import gymnasium as gym
import pytest
from model.pod_table import checked_pods
from model.pool_worlds import WAIT, pool, run, scripted
from model.worlds import service

from scaleenv import load_scenario

CASES = [({"priority": 5}, [1, 3]), ({"priority": 5, "preempts": False}, [3, 1]), ({}, [3, 1])]


def services(urgent):
    return [
        service(name="batch", rps=1, replicas=3),
        service(name="web", rps=1, replicas=1, **urgent),
    ]


@pytest.mark.parametrize(("urgent", "ready"), CASES)
@pytest.mark.parametrize("task", ["Autoscale", "Cluster"])
def test_replicas_preempt(task, urgent, ready):
    nodes = {"nodes": [{"count": 1, "cpu": 4, "memory": "16Gi"}]}
    if task == "Cluster":
        nodes = {"pools": [pool(max=1)], "daemons": [], "control": "replicas"}
    env = gym.make(f"scaleenv/{task}-v0", services=services(urgent), action="replicas", **nodes)
    env.reset(seed=0)
    apps = getattr(env.unwrapped.batch, "apps", env.unwrapped.batch)
    for _ in range(8):
        env.step([3, 3])
        checked_pods(apps.services.pods, apps.services)
    assert apps.readings["ready"][0].tolist() == ready
    assert apps.readings["pending"][0].tolist() == [3 - count for count in ready]


@pytest.mark.parametrize(("urgent", "running"), CASES)
def test_arriving_pods_preempt_and_that_is_an_eviction(monkeypatch, urgent, running):
    stays = [(0, 0, 99)] * 3 + [(1, 2, 99)] * 3
    env = scripted(monkeypatch, [pool(max=1)], [{"cpu": 1}, {"cpu": 1} | urgent], stays)
    info, _ = run(env, lambda: WAIT)
    table = checked_pods(env.batch.pools.pods)
    assert [(table["pod_class"][table["node"] == 0] == own).sum() for own in (0, 1)] == running
    assert info["evictions"] == 3 - running[0]


def test_a_pod_that_may_not_preempt_is_written_so():
    scenario = load_scenario("autoscale/diurnal", {"services.0.preempts": False})
    assert scenario.to_dict()["services"][0]["preempts"] is False
    assert "preempts" not in load_scenario("autoscale/diurnal").to_dict()["services"][0]
