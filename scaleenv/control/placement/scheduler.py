"""The scheduler's scoring: find candidates, add up their weighted scores, take the best."""

import math
from collections.abc import Sequence

import numpy as np

from ...jit import Floats, Ints, Records, inline, record, step_kernel
from ...model.binding import fits
from ...model.cluster import CPU, MEMORY, Cluster
from ...model.rules import PREFERENCE
from ...structs import Struct
from ...workloads.streams import uniform
from . import gpu_scores, preference_scores, resource_scores
from .profile import SCORERS, Profile
from .survey import fgd_score

_BALANCED, _FGD, _BEST_FIT, _DOT_PRODUCT, _CLUSTERING, _PACKING = range(3, 9)
_TAINTS, _NODE_AFFINITY, _POD_AFFINITY, _SPREAD = range(9, len(SCORERS))
_TIE_STREAM = 1

ORDER = record(
    pod_class=np.int64,  # -1 for none
    profile=np.int64,
    key=np.int64,  # this and the step seed the ties
    step=np.int64,
    start=np.int64,  # where the search for candidates begins
    node=np.int64,
)


class Worksheet(Struct):
    cluster: Cluster
    profiles: Records
    orders: Records  # [env]
    own_weights: Floats
    own_scores: Floats  # [scorer, env, node]
    # The rest is each environment's last working, in the order of its candidates.
    candidates: Ints
    scores: Floats
    totals: Floats
    seen: Ints


class Scheduler:
    """Weights with names other than SCORERS' are for the `own_scores` that the caller fills in."""

    def __init__(
        self, profiles: Sequence[Profile], cluster: Cluster, resources: Sequence[str]
    ) -> None:
        size, nodes = cluster.nodes.shape
        own = [weight for name, weight in profiles[0].weights.items() if name not in SCORERS]
        self.sheet = Worksheet(
            cluster=cluster,
            profiles=np.concatenate([profile.table(cluster, resources) for profile in profiles]),
            orders=np.zeros(size, ORDER),
            own_weights=np.array(own, float),
            own_scores=np.zeros((len(own), size, nodes)),
            candidates=np.zeros((size, nodes), np.int64),
            scores=np.zeros((size, nodes)),
            totals=np.zeros((size, nodes)),
            seen=np.zeros((size, cluster.counts.shape[1] + 1), np.int8),
        )

    def decide(self, choices: Records, pod_classes: Ints, keys: Ints, steps: Ints) -> Ints:
        """A node for each environment's pod; 0 where there is none."""
        orders = self.sheet.orders
        orders["pod_class"], orders["key"], orders["step"] = pod_classes, keys, steps
        _decide_all(self.sheet, choices)
        return orders["node"].copy()


@step_kernel
def _decide_all(sheet: Worksheet, choices: Records) -> None:
    for env, order in enumerate(sheet.orders):
        order.node = 0
        if order.pod_class >= 0:
            choose(sheet, choices[env], env, True)


@inline
def choose(sheet: Worksheet, choices: Records, env: int, surveyed: bool) -> None:
    """Fill in the order's node. Unless they are `surveyed`, nodes are filtered as they are met."""
    order, cluster = sheet.orders[env], sheet.cluster
    profile, found, node = sheet.profiles[order.profile], 0, order.start * (order.step > 0)
    for _ in range(len(choices)):
        if choices[node].fits if surveyed else fits(cluster, env, order.pod_class, node):
            if found == profile.candidates:
                break
            sheet.candidates[env, found], sheet.totals[env, found] = node, 0.0
            found += 1
        node = node + 1 if node + 1 < len(choices) else 0
    order.start, order.node = node, sheet.candidates[env, 0] * (found > 0)
    nodes, scores, totals = (
        sheet.candidates[env, :found],
        sheet.scores[env, :found],
        sheet.totals[env, :found],
    )
    for scorer in range(len(SCORERS)):
        if profile.weights[scorer] != 0.0 and (
            surveyed or _varies(scorer, cluster, order.pod_class)
        ):
            _score(sheet, scorer, choices, env, nodes)
            _add(totals, scores, profile.weights[scorer])
    for scorer in range(len(sheet.own_weights)):
        for i, node in enumerate(nodes):
            scores[i] = sheet.own_scores[scorer, env, node]
        _normalize(scores)
        _add(totals, scores, sheet.own_weights[scorer])
    if found:
        luck = uniform(order.key, _TIE_STREAM, order.step, 0) if profile.random_ties else 0.0
        order.node = nodes[_best(totals, luck)]


@inline
def _varies(scorer: int, cluster: Cluster, pod_class: int) -> bool:
    """Whether it could tell two nodes apart for this pod."""
    pod, varies = cluster.classes[pod_class], scorer not in (_TAINTS, _NODE_AFFINITY, _POD_AFFINITY)
    for static in cluster.static[pod_class]:
        varies |= static.soft_taints > 0 or static.preference > 0
    for rule in cluster.rules[pod.first_soft : pod.first_membership]:
        varies |= rule.kind == PREFERENCE
    return varies


@inline
def _score(sheet: Worksheet, scorer: int, choices: Records, env: int, nodes: Ints) -> None:
    cluster, scores, pod_class = sheet.cluster, sheet.scores[env], sheet.orders[env].pod_class
    if scorer in (_TAINTS, _NODE_AFFINITY):
        taints = scorer == _TAINTS
        preference_scores.static_preference(cluster, env, pod_class, taints, nodes, scores)
    elif scorer == _POD_AFFINITY:
        preference_scores.pod_affinity(cluster, env, pod_class, nodes, scores)
    elif scorer == _SPREAD:
        preference_scores.topology_spread(cluster, env, pod_class, nodes, scores, sheet.seen[env])
    elif scorer == _FGD:
        for i, node in enumerate(nodes):
            scores[i] = fgd_score(choices[node].change)
    else:
        for i, node in enumerate(nodes):
            scores[i] = _score_node(sheet, scorer, env, node)


@inline
def _score_node(sheet: Worksheet, scorer: int, env: int, node: int) -> int:
    order, cluster = sheet.orders[env], sheet.cluster
    profile, pod_class = sheet.profiles[order.profile], order.pod_class
    if scorer == _BEST_FIT:
        return gpu_scores.best_fit(cluster, profile, env, pod_class, node)
    if scorer == _DOT_PRODUCT:
        return gpu_scores.dot_product(cluster, profile, env, pod_class, node)
    if scorer == _CLUSTERING:
        return gpu_scores.gpu_clustering(cluster, profile, env, pod_class, node)
    if scorer == _PACKING:
        return gpu_scores.gpu_packing(cluster, env, pod_class, node)
    if scorer == _BALANCED:
        asks = cluster.requests[pod_class, CPU, 0] + cluster.requests[pod_class, MEMORY, 0] > 0
        return resource_scores.balance(cluster, env, pod_class, node) if asks else 0
    return resource_scores.allocation(cluster, profile, scorer, env, pod_class, node)


@inline
def _normalize(scores: Floats) -> None:
    """NormalizeScore: from 0 for the lowest to 100 for the highest, and all 0 if they are equal."""
    lowest, highest = math.inf, -math.inf
    for score in scores:
        lowest, highest = min(lowest, score), max(highest, score)
    for i in range(len(scores)):
        scaled = (scores[i] - lowest) * 100.0 / (highest - lowest) if highest > lowest else 0.0
        scores[i] = math.floor(scaled + 1e-9)


@inline
def _add(totals: Floats, scores: Floats, weight: float) -> None:
    for i in range(len(totals)):
        totals[i] += weight * scores[i]


@inline
def _best(totals: Floats, luck: float) -> int:
    """The place of the highest; among equals, the one that `luck` in [0, 1) points to."""
    first, ties = 0, 0
    for i in range(len(totals)):
        if totals[i] > totals[first]:
            first, ties = i, 0
        ties += totals[i] == totals[first]
    best, to_skip = first, int(luck * ties)
    while to_skip > 0:
        best += 1
        to_skip -= totals[best] == totals[first]
    return best
