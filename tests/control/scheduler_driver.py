"""Holds our scheduler to a recording of the real one."""

from model.clusters import Bench

from scaleenv.formats.kubernetes import node_keys, pod_keys
from scaleenv.model.refusals import reasons, summary

PLUGINS = {
    "TaintToleration": "taint-toleration",
    "NodeAffinity": "node-affinity",
    "PodTopologySpread": "topology-spread",
    "InterPodAffinity": "pod-affinity",
    "NodeResourcesBalancedAllocation": "balanced",
}


def is_worded_alike(spec):
    """The same nodes refuse the others, but kube-scheduler names another of their reasons."""
    spread = spec.get("topologySpreadConstraints", ())
    hard = [one for one in spread if one["whenUnsatisfiable"] == "DoNotSchedule"]
    return len(hard) < 2 and "matchFields" not in str(spec.get("affinity"))


def replay(recording, profile, strategy):
    """Returns the plugins whose scores told some nodes apart."""
    steps = recording["steps"]
    pods = [step["pod"] for step in steps]
    # In 1.34, NodeResourcesFit's score alone overlooks a newcomer's pod-level resources. Ours does
    # not, so it is given a twin that has none.
    whole = [i for i, pod in enumerate(pods) if "resources" in pod["spec"]]
    twins = {i: twin for twin, i in enumerate(whole, start=len(pods))}
    pods += [pods[i] | {"spec": pods[i]["spec"] | {"resources": {}}} for i in twins]
    bench = Bench(map(node_keys, recording["nodes"]), map(pod_keys, pods))
    names, scored = [node.name for node in bench.nodes], set()
    resources = ["nvidia.com/gpu" if name == "gpu" else name for name in bench.resources]
    for pod, step in enumerate(steps):
        feasible = bench.feasible(pod)
        ours = [name for name, fits in zip(names, feasible, strict=True) if fits]
        assert ours == sorted(step["feasible"]), pod
        if step["chosen"] is None:
            said = summary(reasons(bench.cluster, 0, pod, resources))
            if is_worded_alike(step["pod"]["spec"]):
                assert step["unschedulable_message"].startswith(said), (pod, said)
            continue
        if len(ours) > 1:
            for plugin, scorer in (PLUGINS | {"NodeResourcesFit": strategy}).items():
                theirs = [step["plugin_scores"][node].get(plugin, 0) for node in ours]
                alone = profile.model_copy(update={"weights": {scorer: profile.weights[scorer]}})
                seen_as = twins.get(pod, pod) if scorer == strategy else pod
                assert bench.scores(seen_as, alone, feasible) == theirs, (pod, plugin)
                scored |= {plugin} if len(set(theirs)) > 1 else set()
            totals = [step["total_scores"][node] for node in ours]
            assert pod in twins or bench.scores(pod, profile, feasible) == totals
        bench.bind(pod, names.index(step["chosen"]))
    return scored
