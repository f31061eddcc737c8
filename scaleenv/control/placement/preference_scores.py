"""kube-scheduler's scores for soft constraints. Each scales itself over the candidate nodes."""

import math

from ...jit import Floats, Ints, inline
from ...model.cluster import Cluster
from ...model.counting import count_at, domain_of
from ...model.rules import DEFAULT_SPREAD, NO_DOMAIN, PREFERENCE, SOFT_SPREAD

_IGNORED = -1.0


@inline
def static_preference(
    cluster: Cluster, env: int, pod_class: int, taints: bool, nodes: Ints, scores: Floats
) -> None:
    """TaintToleration, or else NodeAffinity."""
    highest = 0.0
    for i, node in enumerate(nodes):
        static = cluster.static[pod_class, cluster.nodes[env, node].kind]
        scores[i] = static.soft_taints if taints else static.preference
        highest = max(highest, scores[i])
    for i in range(len(nodes)):
        share = int(100.0 * scores[i] / highest) if highest > 0.0 else 0
        scores[i] = 100.0 - share if taints else share


@inline
def pod_affinity(cluster: Cluster, env: int, pod_class: int, nodes: Ints, scores: Floats) -> None:
    pod, lowest, highest = cluster.classes[pod_class], math.inf, -math.inf
    for i, node in enumerate(nodes):
        scores[i] = 0.0
        for rule in cluster.rules[pod.first_soft : pod.first_membership]:
            if rule.kind == PREFERENCE:
                scores[i] += rule.limit * count_at(cluster, env, rule.counter, node)
        lowest, highest = min(lowest, scores[i]), max(highest, scores[i])
    for i in range(len(nodes)):
        # Divided first, as upstream does: 100 * (29 / 100) is under 29.
        share = (scores[i] - lowest) / (highest - lowest) if highest > lowest else 0.0
        scores[i] = int(100.0 * share)


@inline
def topology_spread(
    cluster: Cluster, env: int, pod_class: int, nodes: Ints, scores: Floats, seen: Ints
) -> None:
    """`seen` is scratch, with a place for each domain and one more."""
    pod, any_rule = cluster.classes[pod_class], False
    rules = cluster.rules[pod.first_soft : pod.first_membership]
    for i in range(len(nodes)):
        scores[i] = 0.0
    for rule in rules:
        for i in range(len(nodes) if rule.kind == SOFT_SPREAD else 0):
            if domain_of(cluster, env, rule.counter, nodes[i]) == NO_DOMAIN:
                scores[i] = _IGNORED
    for rule in rules:
        if rule.kind in (SOFT_SPREAD, DEFAULT_SPREAD):
            any_rule = True
            weight = math.log(_domains(cluster, env, rule.counter, nodes, scores, seen) + 2.0)
            for i, node in enumerate(nodes):
                domain = domain_of(cluster, env, rule.counter, node)
                if domain != NO_DOMAIN and scores[i] != _IGNORED:
                    crowd = cluster.counts[env, domain, rule.counter]
                    scores[i] += crowd * weight + (rule.limit - 1)
    if any_rule:
        _favour_lowest(scores[: len(nodes)])


@inline
def _domains(
    cluster: Cluster, env: int, counter: int, nodes: Ints, scores: Floats, seen: Ints
) -> int:
    count = 0
    for domain in range(len(seen)):
        seen[domain] = 0
    for i, node in enumerate(nodes):
        domain = domain_of(cluster, env, counter, node) - NO_DOMAIN
        if scores[i] != _IGNORED and not seen[domain]:
            seen[domain], count = 1, count + 1
    return count


@inline
def _favour_lowest(scores: Floats) -> None:
    lowest, highest = math.inf, 0.0
    for i in range(len(scores)):
        if scores[i] != _IGNORED:
            scores[i] = math.floor(scores[i] + 0.5)
            lowest, highest = min(lowest, scores[i]), max(highest, scores[i])
    for i in range(len(scores)):
        if scores[i] == _IGNORED:
            scores[i] = 0.0
        else:
            scores[i] = int(100.0 * (highest + lowest - scores[i]) / highest) if highest else 100
