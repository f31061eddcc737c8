"""Nodes, and the pods bound to them. Whatever places a pod does it with `fits` and `bind`."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..jit import Ints, Record, Records, inline, record
from ..scenario.nodes import NodeGroup

CPU, MEMORY, PODS = range(3)

NODE = record(kind=np.int32)
# `due` is when the pod's present phase (starting, draining) ends.
BINDING = record(pod_class=np.int32, node=np.int32, due=np.float64)


class Cluster(NamedTuple):
    """A batch of clusters. Amounts are whole millicores and bytes, so fits are exact."""

    allocatable: Ints  # [node kind, resource]
    requests: Ints  # [pod class, resource, slot]
    nodes: Records  # [env, node]
    free: Ints  # [env, node, resource, slot]


def build_cluster(groups: Sequence[NodeGroup], requests: Ints, size: int) -> Cluster:
    kinds = np.repeat(np.arange(len(groups)), [group.count for group in groups])
    nodes = np.zeros((size, len(kinds)), NODE)
    nodes["kind"] = kinds
    return Cluster(
        allocatable=np.array([(group.cpu, group.memory, group.pods) for group in groups], np.int64),
        requests=requests,
        nodes=nodes,
        free=np.zeros((*nodes.shape, *requests.shape[1:]), np.int64),
    )


@inline
def empty(cluster: Cluster, env: int) -> None:
    for node in range(cluster.free.shape[1]):
        kind = cluster.nodes[env, node].kind
        for resource in range(cluster.free.shape[2]):
            for slot in range(cluster.free.shape[3]):
                cluster.free[env, node, resource, slot] = cluster.allocatable[kind, resource]


@inline
def fits(cluster: Cluster, env: int, pod_class: int, node: int) -> bool:
    for slot in range(cluster.free.shape[3]):
        for resource in range(cluster.free.shape[2]):
            if (
                cluster.requests[pod_class, resource, slot]
                > cluster.free[env, node, resource, slot]
            ):
                return False
    return True


@inline
def first_fit(cluster: Cluster, env: int, pod_class: int, start: int) -> int:
    """The first node from `start` on that takes the pod, or -1."""
    for node in range(start, cluster.nodes.shape[1]):
        if fits(cluster, env, pod_class, node):
            return node
    return -1


@inline
def bind(cluster: Cluster, env: int, binding: Record) -> None:
    _account(cluster, env, binding, 1)


@inline
def unbind(cluster: Cluster, env: int, binding: Record) -> None:
    _account(cluster, env, binding, -1)


@inline
def _account(cluster: Cluster, env: int, binding: Record, pods: int) -> None:
    request, free = cluster.requests[binding.pod_class], cluster.free[env, binding.node]
    for slot in range(free.shape[1]):
        for resource in range(free.shape[0]):
            free[resource, slot] -= pods * request[resource, slot]
