"""Every decision of the real kube-scheduler v1.34.3, replayed."""

import gzip
import json
from pathlib import Path

import pytest
from model.clusters import Bench

from scaleenv.formats.kubernetes import node_keys, pod_keys
from scaleenv.model.refusals import summary
from scaleenv_agents.baselines.placers import KubeScheduler, MostAllocated

RECORDED = Path(__file__).parents[1] / "recorded"
PLUGINS = {
    "TaintToleration": "taint-toleration",
    "NodeAffinity": "node-affinity",
    "PodTopologySpread": "topology-spread",
    "InterPodAffinity": "pod-affinity",
    "NodeResourcesBalancedAllocation": "balanced",
}


@pytest.mark.parametrize(
    ("name", "baseline", "strategy"),
    [
        ("default_roomy", KubeScheduler, "least-allocated"),
        ("most_allocated", MostAllocated, "most-allocated"),
    ],
)
def test_the_same_nodes_scores_and_messages(name, baseline, strategy):
    recording = json.loads(gzip.decompress((RECORDED / f"sched_{name}.json.gz").read_bytes()))
    steps, profile = recording["steps"], baseline.parse(name, {}, None)
    bench = Bench(map(node_keys, recording["nodes"]), [pod_keys(step["pod"]) for step in steps])
    names, scored = [node.name for node in bench.nodes], set()
    for pod, step in enumerate(steps):
        feasible = bench.feasible(pod)
        ours = [name for name, fits in zip(names, feasible, strict=True) if fits]
        assert ours == sorted(step["feasible"])
        if step["chosen"] is None:
            assert step["unschedulable_message"].startswith(summary(bench.reasons(pod)))
            continue
        if len(ours) > 1:
            for plugin, scorer in (PLUGINS | {"NodeResourcesFit": strategy}).items():
                theirs = [step["plugin_scores"][node].get(plugin, 0) for node in ours]
                alone = {"weights": {scorer: profile.weights[scorer]}}
                assert bench.scores(pod, alone, feasible) == theirs, (pod, plugin)
                scored |= {plugin} if len(set(theirs)) > 1 else set()
            totals = [step["total_scores"][node] for node in ours]
            assert bench.scores(pod, profile, feasible) == totals
        bench.bind(pod, names.index(step["chosen"]))
    assert len(scored) == 6
