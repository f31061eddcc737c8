"""Karpenter's NodePools, and the machine that it would launch for some pods."""

import math
from typing import get_args

import numpy as np

from ...jit import Ints, Records, inline, record, routine
from ...model.cluster import SET_ASIDE
from ...model.node_life import free_slot
from ...scenario.pools import NODE_POOL_LABEL, Disruption
from ...structs import Struct
from .manager import NodePoolManager
from .trial import Trial, add_node, mark, price_left, undo, unserved, want

CONSOLIDATIONS = get_args(Disruption.model_fields["consolidation"].annotation)
UNDERUTILIZED, BALANCED, EMPTY = range(3)

NODE_POOL = record(
    consolidation=np.int64,
    consolidate_after=np.float64,
    budget=np.float64,
    budget_nodes=np.int64,
    # Of the decision that is under way.
    nodes=np.int64,
    allowed=np.int64,  # more disruptions
    price=np.float64,
    disruption_cost=np.float64,  # a node counts for one, and so does each pod
)


class NodePools(Struct):
    table: Records  # by falling weight
    of_pool: Ints  # [pool]
    order: Ints  # the pod classes, by falling CPU and then memory
    others: Ints  # [pod class]: the pods that the fullest node leaves


def build_node_pools(manager: NodePoolManager, given: dict[str, object]) -> NodePools:
    """Pools with one weight, label and `disruption` are one NodePool. `given` keys are for all."""
    keys = [
        (pool.priority, pool.labels.get(NODE_POOL_LABEL, ""), pool.disruption or Disruption())
        for pool in manager.scenario.pools
    ]
    # Of two with the same weight, Karpenter tries the later name first.
    ranked = sorted(dict.fromkeys(keys), key=lambda key: key[:2], reverse=True)
    table = np.zeros(len(ranked), NODE_POOL)
    for row, (_, _, own) in zip(table, ranked, strict=True):
        own = own.model_copy(update=given)
        row["consolidation"], row["budget"] = CONSOLIDATIONS.index(own.consolidation), own.budget
        row["consolidate_after"] = own.consolidate_after
        row["budget_nodes"] = 2**40 if own.budget_nodes is None else own.budget_nodes
    sizes = [(-pod.cpu, -pod.memory) for pod in manager.classes]
    order = np.array(sorted(range(len(sizes)), key=sizes.__getitem__))
    return NodePools(table, np.array([ranked.index(key) for key in keys]), order, 0 * order)


@inline
def plan_node(node_pools: NodePools, trial: Trial, env: int) -> int:
    """Gather as many pods as any machine holds, then add the cheapest that holds those."""
    before, fullest = mark(trial, env), _fullest(node_pools, trial, env)
    if fullest < 0:
        return -1
    for pod_class, count in enumerate(node_pools.others):
        want(trial, env, pod_class, -count)
    cheapest = cheapest_for_all(node_pools, trial, env, math.inf, True)
    undo(trial, env, before)
    node = cheapest if cheapest >= 0 else fullest
    add_node(trial, env, node_pools.order, node)
    return node


@inline
def _fullest(node_pools: NodePools, trial: Trial, env: int) -> int:
    """Of the first NodePool that takes any pod."""
    before, best, least = mark(trial, env), -1, (len(node_pools.table), math.inf)
    for pool in range(len(node_pools.of_pool) if unserved(trial, env) else 0):
        node = free_slot(trial.fleet, env, pool)
        if node >= 0 and add_node(trial, env, node_pools.order, node):
            own = (node_pools.of_pool[pool], price_left(trial, env))
            if own < least:
                best, least = node, own
                for pod_class, count in enumerate(trial.left[env]):
                    node_pools.others[pod_class] = count
        undo(trial, env, before)
    return best


@routine
def cheapest_for_all(
    node_pools: NodePools, trial: Trial, env: int, below: float, spot: bool
) -> int:
    """The slot of a node that takes all the pods, in the first NodePool that takes any; or -1."""
    before, best, tried = mark(trial, env), -1, False
    for node_pool in range(len(node_pools.table)):
        is_last = node_pool == len(node_pools.table) - 1
        for pool, own in enumerate(trial.fleet.pools):
            allowed = own.price < below and (spot or not own.spot)
            if node_pools.of_pool[pool] != node_pool or (is_last and not allowed):
                continue
            node = free_slot(trial.fleet, env, pool)
            tried |= trial.fleet.sizes[env, pool, SET_ASIDE] > 0  # it could take its own pods back
            if node >= 0 and add_node(trial, env, node_pools.order, node):
                tried = True
                if allowed and unserved(trial, env) == 0:
                    best, below = node, own.price
            undo(trial, env, before)
        if tried:
            break
    return best
