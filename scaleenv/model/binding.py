"""Whatever places a pod does it with `fits` and `bind`."""

from ..jit import Ints, Record, inline, routine
from ..scenario.pods import DEVICE
from .cluster import GPU, MEMORY, READY, Cluster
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
def refusal(cluster: Cluster, env: int, pod_class: int, node: int, start: int = 0) -> int:
    """The first cause for which the node refuses the pod from slot `start` on, or FITS."""
    if cluster.nodes[env, node].phase != READY:
        return CORDONED
    static = cluster.static[pod_class, cluster.nodes[env, node].kind].refusal
    if static != FITS:
        return static
    for resource in range(cluster.free.shape[2]):
        request = cluster.requests[pod_class, resource, 0]
        if request > cluster.free[env, node, resource, start] and request > 0:
            return INSUFFICIENT
    pod, free = cluster.classes[pod_class], cluster.free[env, node]
    if pod.slots > 1 and _short(cluster.requests[pod_class], free, start, pod, 1):
        return INSUFFICIENT
    if pod.devices > 0 and roomy_devices(cluster.devices[env, node], pod.share)[0] < pod.devices:
        return NO_DEVICE
    return broken_rule(cluster, env, pod, node)


@routine
def _short(requests: Ints, free: Ints, start: int, pod_class: Record, pods: int) -> bool:
    """Whether so many pods would lack CPU or memory in any of their slots."""
    short = False
    for resource in range(MEMORY + 1):
        request, left = requests[resource], free[resource, start:]
        for slot in range(pod_class.slots):
            short |= pods * request[slot] > max(left[slot], 0)
    return short


@inline
def fits(cluster: Cluster, env: int, pod_class: int, node: int, start: int = 0) -> bool:
    return refusal(cluster, env, pod_class, node, start) == FITS


@inline
def first_fit(cluster: Cluster, env: int, pod_class: int, start: int) -> int:
    """The first node from `start` on that takes the pod, or -1."""
    for node in range(start, cluster.nodes.shape[1]):
        if fits(cluster, env, pod_class, node):
            return node
    return -1


@inline
def how_many(
    cluster: Cluster, env: int, pod_class: int, node: int, wanted: int, start: int = 0
) -> int:
    """How many of a pod that fits can be bound in one go. Devices and rules take them singly."""
    pod = cluster.classes[pod_class]
    if pod.devices > 0 or pod.first_hard < pod.first_soft:
        return 1
    requests, free = cluster.requests[pod_class], cluster.free[env, node]
    for resource in range(len(free)):
        if requests[resource, 0] > 0:
            wanted = min(wanted, free[resource, start] // requests[resource, 0])
    while pod.slots > 1 and _short(requests, free, start, pod, wanted):
        wanted -= 1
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
def bind(
    cluster: Cluster, env: int, pod_class: int, node: int, devices: int, pods: int, start: int
) -> None:
    """Take what so many pods request, from slot `start` on. Fewer than none give it back."""
    pod, request, free = (
        cluster.classes[pod_class],
        cluster.requests[pod_class],
        cluster.free[env, node],
    )
    for resource in range(len(free)):
        free[resource, start] -= pods * request[resource, 0]
    if pod.slots > 1:
        _account_later_slots(request, free, start, pod, pods)
    cluster.nodes[env, node].assumed_cpu += pods * pod.assumed_cpu
    cluster.nodes[env, node].assumed_memory += pods * pod.assumed_memory
    if pod.devices > 0:
        take_from(cluster.devices[env, node], devices, pods * pod.share)
        cluster.tenants[env, node, tenancy(pod)] += pods
    count_pod(cluster, env, pod, node, pods)


@routine
def _account_later_slots(
    requests: Ints, free: Ints, start: int, pod_class: Record, pods: int
) -> None:
    for resource in range(MEMORY + 1):
        request, left = requests[resource, 1:], free[resource, start + 1 :]
        for slot in range(pod_class.slots - 1):
            left[slot] -= pods * request[slot]
