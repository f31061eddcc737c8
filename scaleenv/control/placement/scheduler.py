"""A scheduler: find candidates, add up their weighted scores, take the best."""

import math
from collections.abc import Sequence

import numpy as np

from ...jit import Floats, Ints, Record, Records, inline, record, step_kernel
from ...model.cluster import CPU, MEMORY, Cluster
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
    """The last decision's working, in the order of its candidates."""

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
        self.profiles = np.concatenate([profile.table(cluster, resources) for profile in profiles])
        own = [weight for name, weight in profiles[0].weights.items() if name not in SCORERS]
        self.own_weights = np.array(own, float)
        self.own_scores = np.zeros((len(own), size, nodes))
        self.orders = np.zeros(size, ORDER)
        seen = np.zeros(cluster.counts.shape[1] + 1, np.int64)
        self.sheet = Worksheet(np.zeros(nodes, np.int64), np.zeros(nodes), np.zeros(nodes), seen)

    def decide(
        self, cluster: Cluster, choices: Records, pod_classes: Ints, keys: Ints, steps: Ints
    ) -> Ints:
        """A node for each environment's pod; 0 where there is none."""
        orders = self.orders
        orders["pod_class"], orders["key"], orders["step"] = pod_classes, keys, steps
        self.fill_orders(cluster, choices)
        return orders["node"].copy()

    def fill_orders(self, cluster: Cluster, choices: Records) -> None:
        _decide_all(
            self.profiles, cluster, choices, self.own_weights, self.own_scores, self.sheet,
            self.orders,
        )  # fmt: skip


@step_kernel
def _decide_all(
    profiles: Records,
    cluster: Cluster,
    choices: Records,
    own_weights: Floats,
    own_scores: Floats,
    sheet: Worksheet,
    orders: Records,
) -> None:
    for env, order in enumerate(orders):
        profile, pod_class, order.node = profiles[order.profile], order.pod_class, 0
        if pod_class < 0:
            continue
        found, order.start = _find(choices[env], order.start * (order.step > 0), profile, sheet)
        if found == 0:
            continue
        nodes, scores, totals = sheet.candidates[:found], sheet.scores[:found], sheet.totals[:found]
        for scorer in range(len(SCORERS)):
            if profile.weights[scorer] != 0.0:
                _score(scorer, profile, cluster, choices[env], env, pod_class, nodes, sheet)
                _add(totals, scores, profile.weights[scorer])
        for scorer in range(len(own_weights)):
            for i, node in enumerate(nodes):
                scores[i] = own_scores[scorer, env, node]
            _normalize(scores)
            _add(totals, scores, own_weights[scorer])
        luck = uniform(order.key, _TIE_STREAM, order.step, 0) if profile.random_ties else 0.0
        order.node = nodes[_best(totals, luck)]


@inline
def _find(choices: Records, start: int, profile: Record, sheet: Worksheet) -> tuple[int, int]:
    """How many candidates there are, and where the next search goes on."""
    found, node = 0, start
    for _ in range(len(choices)):
        if choices[node].fits:
            if found == profile.candidates:
                break
            sheet.candidates[found], sheet.totals[found] = node, 0.0
            found += 1
        node = node + 1 if node + 1 < len(choices) else 0
    return found, node


@inline
def _score(
    scorer: int,
    profile: Record,
    cluster: Cluster,
    choices: Records,
    env: int,
    pod_class: int,
    nodes: Ints,
    sheet: Worksheet,
) -> None:
    scores = sheet.scores
    if scorer in (_TAINTS, _NODE_AFFINITY):
        taints = scorer == _TAINTS
        preference_scores.static_preference(cluster, env, pod_class, taints, nodes, scores)
    elif scorer == _POD_AFFINITY:
        preference_scores.pod_affinity(cluster, env, pod_class, nodes, scores)
    elif scorer == _SPREAD:
        preference_scores.topology_spread(cluster, env, pod_class, nodes, scores, sheet.seen)
    else:
        for i, node in enumerate(nodes):
            scores[i] = _score_node(scorer, profile, cluster, choices[node], env, pod_class, node)


@inline
def _score_node(
    scorer: int,
    profile: Record,
    cluster: Cluster,
    choice: Record,
    env: int,
    pod_class: int,
    node: int,
) -> int:
    if scorer == _FGD:
        return fgd_score(choice.change)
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
