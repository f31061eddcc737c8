"""Why nodes refuse a pod, in the words that `kubectl describe pod` shows."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from ..jit import Ints, kernel
from . import rules
from .binding import refusal
from .cluster import Cluster

_SPREAD = "node(s) didn't match pod topology spread constraints"
_MESSAGES = {
    rules.CORDONED: "node(s) were unschedulable",
    rules.TAINTED: "node(s) had untolerated taint(s)",
    rules.NOT_SELECTED: "node(s) didn't match Pod's node affinity/selector",
    rules.OTHER_MODEL: "node(s) had another GPU model",
    rules.NO_DEVICE: "node(s) had too few GPUs with enough left",
    rules.NO_TOPOLOGY: f"{_SPREAD} (missing required label)",
    rules.SPREAD: _SPREAD,
    rules.AFFINITY: "node(s) didn't match pod affinity rules",
    rules.ANTI_AFFINITY: "node(s) didn't match pod anti-affinity rules",
    rules.REPELLED: "node(s) didn't satisfy existing pods anti-affinity rules",
    rules.INTERFERENCE: "node(s) would pass an interference limit",
}


def reasons(cluster: Cluster, env: int, pod_class: int, resources: list[str]) -> list[list[str]]:
    """For each node, what the first filter that refuses the pod says. Nothing if it fits."""
    causes = np.empty(cluster.nodes.shape[1], np.int64)
    _fill_causes(cluster, env, pod_class, causes)
    short = (cluster.requests[pod_class] > np.maximum(cluster.free[env], 0)).any(axis=2)
    lacks = np.array(["Too many pods" if x == "pods" else f"Insufficient {x}" for x in resources])
    by_node = [[] if cause not in _MESSAGES else [_MESSAGES[cause]] for cause in causes.tolist()]
    for node in np.flatnonzero(causes == rules.INSUFFICIENT).tolist():
        by_node[node] = lacks[short[node]].tolist()
    return by_node


def summary(by_node: Sequence[Sequence[str]]) -> str:
    counts = Counter(reason for own in by_node for reason in own)
    causes = ", ".join(sorted(f"{count} {reason}" for reason, count in counts.items()))
    available = f"{sum(not own for own in by_node)}/{len(by_node)} nodes are available"
    return f"{available}: {causes}." if causes else f"{available}."


@kernel
def _fill_causes(cluster: Cluster, env: int, pod_class: int, causes: Ints) -> None:
    for node in range(len(causes)):
        causes[node] = refusal(cluster, env, pod_class, node)
