"""Whatever places a pod does it with `fits`, `bind` and `unbind`."""

from ..jit import Ints, Record, inline
from ..scenario.pods import DEVICE
from .cluster import GPU, READY, Cluster
from .counting import broken_rule, clear_counts, count_pod
from .rules import CORDONED, FITS, INSUFFICIENT, NO_DEVICE


@inline
def empty(cluster: Cluster, env: int) -> None:
    for node in range(cluster.free.shape[1]):
        row = cluster.nodes[env, node]
        row.assumed_cpu = row.assumed_memory = 0
        for resource in range(cluster.free.shape[2]):
            for slot in range(cluster.free.shape[3]):
                cluster.free[env, node, resource, slot] = cluster.allocatable[row.kind, resource]
        for device in range(cluster.devices.shape[2]):
            present = device * DEVICE < cluster.allocatable[row.kind, GPU]
            cluster.devices[env, node, device] = DEVICE if present else 0
        for own in range(cluster.tenants.shape[2]):
            cluster.tenants[env, node, own] = 0
    clear_counts(cluster, env)


@inline
def refusal(cluster: Cluster, env: int, pod_class: int, node: int) -> int:
    """The first cause for which the node refuses the pod, or FITS."""
    if cluster.nodes[env, node].phase != READY:
        return CORDONED
    static = cluster.static[pod_class, cluster.nodes[env, node].kind].refusal
    if static != FITS:
        return static
    for slot in range(cluster.free.shape[3]):
        for resource in range(cluster.free.shape[2]):
            request = cluster.requests[pod_class, resource, slot]
            if request > cluster.free[env, node, resource, slot] and request > 0:
                return INSUFFICIENT
    pod = cluster.classes[pod_class]
    if pod.devices > 0 and roomy_devices(cluster.devices[env, node], pod.share)[0] < pod.devices:
        return NO_DEVICE
    return broken_rule(cluster, env, pod, node)


@inline
def fits(cluster: Cluster, env: int, pod_class: int, node: int) -> bool:
    return refusal(cluster, env, pod_class, node) == FITS


@inline
def first_fit(cluster: Cluster, env: int, pod_class: int, start: int) -> int:
    """The first node from `start` on that takes the pod, or -1."""
    for node in range(start, cluster.nodes.shape[1]):
        if fits(cluster, env, pod_class, node):
            return node
    return -1


@inline
def how_many(cluster: Cluster, env: int, pod_class: int, node: int, wanted: int) -> int:
    """How many of a pod that fits can be bound in one go. Devices and rules take them singly."""
    pod = cluster.classes[pod_class]
    if pod.devices > 0 or pod.first_hard < pod.first_soft:
        return 1
    for slot in range(cluster.free.shape[3]):
        for resource in range(cluster.free.shape[2]):
            request = cluster.requests[pod_class, resource, slot]
            if request > 0:
                wanted = min(wanted, cluster.free[env, node, resource, slot] // request)
    return wanted


@inline
def roomy_devices(devices: Ints, share: int) -> tuple[int, int, int]:
    """How many devices have `share` left, how much they have together, and the least of them."""
    count, amount, least = 0, 0, DEVICE
    for left in devices:
        if left >= share:
            count, amount, least = count + 1, amount + left, min(least, left)
    return count, amount, least


@inline
def tightest_devices(devices: Ints, pod_class: Record) -> int:
    """A bit for each device to take, on a node that the pod fits."""
    taken = 0
    for _ in range(pod_class.devices):
        best, least = 0, DEVICE + 1
        for device in range(len(devices)):
            if pod_class.share <= devices[device] < least and not taken >> device & 1:
                best, least = device, devices[device]
        taken |= 1 << best
    return taken


@inline
def take_from(devices: Ints, taken: int, share: int) -> None:
    for device in range(len(devices)):
        devices[device] -= share * (taken >> device & 1)


@inline
def tenancy(pod_class: Record) -> int:
    return pod_class.devices if pod_class.share == DEVICE else 0


@inline
def bind(cluster: Cluster, env: int, binding: Record, count: int = 1) -> None:
    _account(cluster, env, binding, count)


@inline
def unbind(cluster: Cluster, env: int, binding: Record, count: int = 1) -> None:
    _account(cluster, env, binding, -count)


@inline
def _account(cluster: Cluster, env: int, binding: Record, pods: int) -> None:
    node, pod = binding.node, cluster.classes[binding.pod_class]
    request, free = cluster.requests[binding.pod_class], cluster.free[env, node]
    for slot in range(free.shape[1]):
        for resource in range(free.shape[0]):
            free[resource, slot] -= pods * request[resource, slot]
    cluster.nodes[env, node].assumed_cpu += pods * pod.assumed_cpu
    cluster.nodes[env, node].assumed_memory += pods * pod.assumed_memory
    if pod.devices > 0:
        take_from(cluster.devices[env, node], binding.devices, pods * pod.share)
        cluster.tenants[env, node, tenancy(pod)] += pods
    count_pod(cluster, env, pod, node, pods)
