"""kube-scheduler's NodeResourcesFit strategies and its BalancedAllocation. Each gives 0 to 100."""

from itertools import pairwise

from ...jit import Ints, Record, inline
from ...model.cluster import CPU, GPU, MEMORY, Cluster

LEAST, MOST, SHAPED = range(3)
Points = tuple[tuple[int, int], ...]


@inline
def allocation(
    cluster: Cluster, profile: Record, strategy: int, env: int, pod_class: int, node: int
) -> int:
    """A weighted mean over resources of the share left, the share used, or a shape of that."""
    host, pod, total, weights = cluster.nodes[env, node], cluster.classes[pod_class], 0, 0
    for resource in range(cluster.free.shape[2]):
        weight, capacity = profile.resources[resource], cluster.allocatable[host.kind, resource]
        request = cluster.requests[pod_class, resource, 0]
        if weight == 0 or capacity == 0 or (resource >= GPU and request == 0):
            continue
        used = capacity - cluster.free[env, node, resource, 0] + request
        if resource == CPU:
            used += host.assumed_cpu + pod.assumed_cpu
        elif resource == MEMORY:
            used += host.assumed_memory + pod.assumed_memory
        used = min(used, capacity)
        score = int(100 * (capacity - used if strategy == LEAST else used) / capacity)
        if strategy == SHAPED:
            score = profile.shape[score]
        if strategy != SHAPED or score > 0:
            total, weights = total + weight * score, weights + weight
    if weights == 0:
        return 0
    return (2 * total + weights) // (2 * weights) if strategy == SHAPED else int(total / weights)


@inline
def balance(cluster: Cluster, env: int, pod_class: int, node: int) -> int:
    """Less the deviation of the CPU and memory shares used, which for two is half their gap."""
    capacity = cluster.allocatable[cluster.nodes[env, node].kind]
    free, request = cluster.free[env, node, :, 0], cluster.requests[pod_class, :, 0]
    if capacity[CPU] == 0 or capacity[MEMORY] == 0:
        return 100
    gap = _used(capacity, free, request, CPU) - _used(capacity, free, request, MEMORY)
    return int((1.0 - abs(gap / 2.0)) * 100.0)


@inline
def _used(capacity: Ints, free: Ints, request: Ints, resource: int) -> float:
    return min((capacity[resource] - free[resource] + request[resource]) / capacity[resource], 1.0)


def tabulate_shape(points: Points) -> list[int]:
    """The score at each whole percentage, from points of (percent used, a score of 0 to 10)."""
    scores = [10 * points[0][1]] * (points[0][0] + 1)
    for (left, low), (right, high) in pairwise(points):
        rise, run = 10 * (high - low), right - left
        scores += [10 * low + int(rise * step / run) for step in range(1, run + 1)]
    return scores + scores[-1:] * (101 - len(scores))
