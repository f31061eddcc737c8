"""On fresh random clusters, our kube-scheduler filters, scores and explains like the real one."""

import itertools
import json
import random
import re
from collections import defaultdict

import pytest
from control.scheduler_driver import replay
from live.random_clusters import APPS, GPU, TIERS, owner_name, random_node, random_pod

from benchmarks.testbed.control_plane import NODES, pods_in
from scaleenv_agents.baselines.placers import KubeScheduler, MostAllocated, RequestedToCapacity

PODS = 150  # in each of four clusters
_SHAPED = {
    "type": "RequestedToCapacityRatio",
    "resources": [{"name": name, "weight": 1} for name in ("cpu", "memory", GPU)],
    "requestedToCapacityRatio": {
        "shape": [{"utilization": 0, "score": 0}, {"utilization": 100, "score": 10}]
    },
}
_SCORE = re.compile(r'pod="[^/"]+/([^"]+)"(?: plugin="(\w+)")? node="([^"]+)" score=(\d+)')


@pytest.fixture(scope="module")
def namespaces(kube):
    """Two, each with a ReplicaSet for every set of labels. No controller acts on them."""
    names = [kube.namespace(name) for name in ("blue", "green")]
    for namespace, app, tier in itertools.product(names, APPS, TIERS):
        labels, containers = {"app": app, "tier": tier}, [{"name": "app", "image": "app"}]
        template = {"metadata": {"labels": labels}, "spec": {"containers": containers}}
        spec = {"selector": {"matchLabels": labels}, "template": template}
        path = f"/apis/apps/v1/namespaces/{namespace}/replicasets"
        kube.create(path, {"metadata": {"name": owner_name(labels)}, "spec": spec})
    return names


def record(kube, nodes, pods, strategy):
    """In the form of tests/recorded/sched_*.json."""
    for node in nodes:
        kube.create(NODES, node)
    fit = {"name": "NodeResourcesFit", "args": {"scoringStrategy": strategy}}
    with kube.scheduler(profiles=[{"pluginConfig": [fit]}]) as scheduler:
        steps = [submit(kube, pod) for pod in pods]
    totals, by_plugin = defaultdict(dict), defaultdict(lambda: defaultdict(dict))
    for pod, plugin, node, score in _SCORE.findall(scheduler.log.read_text()):
        (by_plugin[pod][node] if plugin else totals[pod])[plugin or node] = int(score)
    for step in steps:
        name = step["pod"]["metadata"]["name"]
        # A single feasible node is not scored.
        step["feasible"] = list(totals[name]) or list(filter(None, [step["chosen"]]))
        step["total_scores"], step["plugin_scores"] = totals[name], by_plugin[name]
    return {"nodes": nodes, "steps": steps}


def submit(kube, pod):
    namespace, name = pod["metadata"]["namespace"], pod["metadata"]["name"]
    kube.create(pods_in(namespace), pod)
    fate = kube.fate(namespace, name)
    if node := fate["spec"].get("nodeName"):
        return {"pod": pod, "chosen": node}
    kube.delete(f"{pods_in(namespace)}/{name}")  # or it would be tried again
    message = fate["status"]["conditions"][0]["message"]
    return {"pod": pod, "chosen": None, "unschedulable_message": message}


@pytest.mark.parametrize(
    ("number", "baseline", "scorer", "strategy"),
    [
        (1, KubeScheduler, "least-allocated", {"type": "LeastAllocated"}),
        (2, KubeScheduler, "least-allocated", {"type": "LeastAllocated"}),
        (3, MostAllocated, "most-allocated", {"type": "MostAllocated"}),
        (4, RequestedToCapacity, "requested-to-capacity", _SHAPED),
    ],
)
def test_every_pod(kube, namespaces, seed, number, baseline, scorer, strategy, record_property):
    rng = random.Random(f"{seed} {number}")
    nodes = [random_node(rng, f"node-{i:02}") for i in range(rng.randint(12, 24))]
    pods = [random_pod(rng, f"pod-{i}", namespaces) for i in range(PODS)]
    for path in (*map(pods_in, namespaces), NODES):
        kube.delete(path)
    recording = record(kube, nodes, pods, strategy)
    (kube.folder / f"recording-{number}.json").write_text(json.dumps(recording))  # to look into
    assert len(replay(recording, baseline.parse(scorer, {}, None), scorer)) >= 5
    refused = sum(step["chosen"] is None for step in recording["steps"])
    record_property("compared", f"{PODS} pods of the real scheduler ({scorer}; {refused} refused)")
