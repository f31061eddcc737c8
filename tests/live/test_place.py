"""`scaleenv live place` behind the real kube-scheduler, against the simulator on the same pods."""

import re

import numpy as np
import pytest
from live.command import Command
from live.manual import BLOCKS, kubeconfig_of, printed

from benchmarks.programs import Program, wait_for
from benchmarks.testbed.control_plane import NODES, pods_in
from scaleenv import load_scenario
from scaleenv.scenario.constraints import HOSTNAME
from scaleenv_agents.operate.live.loading import load_agent, make_env
from scaleenv_agents.operate.live.placer import LivePlacer
from scaleenv_agents.operate.live.ranking import Ranker

GPU = "nvidia.com/gpu"
DAEMON = {"apiVersion": "apps/v1", "kind": "DaemonSet", "name": "agent", "uid": "0"}
SCENARIO = {
    "nodes": [
        {"name": "large", "count": 6, "cpu": 64, "memory": "256Gi", "gpus": 8},
        {"name": "small", "count": 6, "cpu": 24, "memory": "96Gi", "gpus": 2, "labels": {"a": "b"}},
        {"name": "plain", "count": 2, "cpu": 32, "memory": "64Gi"},
    ],
    "pods": [
        {"name": "one", "cpu": 6, "memory": "16Gi", "gpus": 1, "weight": 8},
        {"name": "picky", "cpu": 10, "memory": "8Gi", "gpus": 1, "node_selector": {"a": "b"}},
        {"name": "four", "cpu": 30, "memory": "100Gi", "gpus": 4},
        {"name": "none", "cpu": 9, "memory": "12Gi", "weight": 3},
    ],
    "arrivals.load": 0.75,
}


@pytest.fixture(scope="module")
def run(trained):
    settings = (
        "{steps: 1024, envs: 4, checkpoints: 1, validation_episodes: 2,"
        " search: {population: 8, generations: 3, pods: 200}}"
    )
    return trained(load_scenario("place/gpu-sharing", SCENARIO), settings)


@pytest.fixture(scope="module")
def rights(kube):
    return kubeconfig_of(kube, "scaleenv-place")


def scheduler_settings(url):
    """A busy test machine may take longer than a real scheduler should wait."""
    (extender,) = printed("KubeSchedulerConfiguration")["extenders"]
    own = extender | {"urlPrefix": url, "httpTimeout": "60s"}
    return {"percentageOfNodesToScore": 100, "extenders": [own]}


def amounts(owner):
    return {"cpu": f"{owner.cpu}m", "memory": str(owner.memory), GPU: str(int(owner.gpus))}


def pod_object(name, pod):
    container = {"name": "app", "image": "app", "resources": {"limits": amounts(pod)}}
    selector = {one.key: one.values[0] for one in pod.node_selector}
    return {
        "metadata": {"name": name},
        "spec": {"containers": [container], "nodeSelector": selector},
    }


@pytest.fixture
def episode(kube, run):
    """The simulator's steps, each a pod, an observation and a node. The nodes are made real."""
    recipe, scenario = load_agent("place", str(run), None, {})
    env = make_env(scenario).unwrapped
    agent, (observation, _), steps, batch = recipe.build(env), env.reset(seed=1), [], env.batch
    kube.delete(pods_in("default"))
    kube.delete(NODES)
    for i, kind in enumerate(batch.cluster.nodes["kind"][0]):
        group, name = batch.groups[kind], f"node-{i:02}"
        metadata = {"name": name, "labels": group.labels | {HOSTNAME: name}}
        # A DaemonSet's pod takes its core, and leaves the simulator's node.
        room = amounts(group) | {"pods": str(group.pods + 1), "cpu": f"{group.cpu + 1000}m"}
        kube.create(NODES, {"metadata": metadata, "status": {"capacity": room}})
        agent_pod = kube.pod("default", f"agent-{i}", {}, nodeName=name)["metadata"]["name"]
        kube.patch(f"{pods_in('default')}/{agent_pod}", {"metadata": {"ownerReferences": [DAEMON]}})
    while batch.running[0]:
        pod = pod_object(f"pod-{len(steps)}", batch.classes[batch.pod_classes()[0]])
        node = agent.predict(observation, action_masks=env.action_masks())[0]
        steps.append((pod, env.view(observation), f"node-{node:02}"))
        observation = env.step(node)[0]
    assert len(steps) > 30
    return steps


def test_the_same_state_gives_the_same_observation(kube, run, episode):
    ranker = Ranker(*load_agent("place", str(run), None, {}))
    placer, shown = LivePlacer(kube.api, ranker, pytest.fail), []
    rank = ranker.rank
    ranker.rank = lambda most: shown.append(ranker.batch.observations[0].copy()) or rank(most)
    for count, (pod, simulated, node) in enumerate(episode, start=len(placer.pods.snapshot())):
        wait_for(lambda count=count: len(placer.pods.snapshot()) == count, "the watch", pause=0.003)
        # All nodes are offered, so that `fits` is the live model's own verdict.
        scores = placer.score(pod, [f"node-{i:02}" for i in range(len(simulated["fits"]))])
        assert scores[node] == 10
        assert np.count_nonzero(list(scores.values())) == min(simulated["fits"].sum(), 10)
        for name, ours in ranker.batch.view(shown[-1]).items():
            if name != "arrived":  # the simulator's counts pods that were refused too
                assert ours == pytest.approx(simulated[name], abs=1e-6), (count, name)
        kube.create(pods_in("default"), pod | {"spec": pod["spec"] | {"nodeName": node}})
    placer.close()


def test_the_manuals_second_scheduler_runs_as_printed(kube, run, episode, rights, tmp_path):
    (text,) = (block for block in BLOCKS if "KubeSchedulerConfiguration" in block)
    (kube.folder / "second.yaml").write_text(text)
    kubeconfig_of(kube, "scaleenv-scheduler")
    flags = ("--config=second.yaml", "--secure-port=0", "--bind-address=127.0.0.1")
    pod = episode[0][0]
    with Command(tmp_path, rights, "place", run) as command:
        command.wait_for(lambda: "/prioritize" in command.log.read_text(), "the extender")
        with Program(kube.folder, "kube-scheduler", *flags):
            kube.create(pods_in("default"), episode[1][0])
            kube.create(
                pods_in("default"), pod | {"spec": pod["spec"] | {"schedulerName": "scaleenv"}}
            )
            assert kube.fate("default", "pod-0")["spec"]["nodeName"]
        command.wait_for(command.lines, "the extender to be asked")
    assert "nodeName" not in kube.get(f"{pods_in('default')}/pod-1")["spec"]
    leases = kube.get("/apis/coordination.k8s.io/v1/namespaces/kube-system/leases")["items"]
    assert "scaleenv-scheduler" in [lease["metadata"]["name"] for lease in leases]


def test_the_real_scheduler_binds_where_the_placer_prefers(kube, run, episode, rights, tmp_path):
    def schedule(steps):
        for pod, _, _ in steps:  # at once, so that it asks about a pod before the last is bound
            kube.create(pods_in("default"), pod)
        names = [pod["metadata"]["name"] for pod, _, _ in steps]
        return [kube.fate("default", name)["spec"].get("nodeName") for name in names]

    # A pod with one feasible node is bound unasked, so the burst ends before the first such.
    forced = [i for i, (_, seen, _) in enumerate(episode) if seen["fits"].sum() == 1]
    burst, later = np.split(np.array(episode, object), [min([*forced, 30])])
    assert len(burst) >= 15
    with Command(tmp_path, rights, "place", run, "--port", 0) as command:
        listening = r"(http://127\.0\.0\.1:\d+)/prioritize"
        url = command.wait_for(lambda: re.search(listening, command.log.read_text()), "a port")[1]
        with kube.scheduler(**scheduler_settings(url)):
            assert schedule(burst[:1]) + schedule(burst[1:]) == [node for _, _, node in burst]

            kube.server.stop()
            kube.server.start()
            kube.wait_until_ready()

        def is_back():
            asked = len(command.lines())
            pod = pod_object(f"small-{asked}", load_scenario(run / "scenario.yaml").pods[3])
            pod["spec"]["containers"][0]["resources"] = {}
            (node,) = schedule([(pod, None, None)])
            return command.lines()[asked].get("node") == node

        with kube.scheduler(**scheduler_settings(url)):
            wait_for(is_back, "the placer to rank again", pause=0.5)
            assert command.terminate() == 0
            assert all(schedule(later[:1]))  # the way back
