"""The heuristics that Weng et al. (USENIX ATC 2023) compare with FGD. Each gives 0 to 100."""

from ...jit import Record, inline
from ...model.binding import roomy_devices, tenancy, tightest_devices
from ...model.cluster import CPU, GPU, Cluster
from ...scenario.pods import DEVICE

# The paper's largest node. A cluster with a larger one is measured against that.
LARGEST_CPU, LARGEST_GPU = 128_000, 8_000


@inline
def best_fit(cluster: Cluster, profile: Record, env: int, pod_class: int, node: int) -> int:
    free, request = cluster.free[env, node, :, 0], cluster.requests[pod_class, :, 0]
    cpu, gpu = free[CPU] - request[CPU], free[GPU] - request[GPU]
    return int(100.0 * (1.0 - cpu / (2 * profile.largest_cpu) - gpu / (2 * profile.largest_gpu)))


@inline
def dot_product(cluster: Cluster, profile: Record, env: int, pod_class: int, node: int) -> int:
    free, request = cluster.free[env, node, :, 0], cluster.requests[pod_class, :, 0]
    cpu = free[CPU] * request[CPU] / profile.largest_cpu**2
    gpu = free[GPU] * request[GPU] / profile.largest_gpu**2
    return int(100.0 * (1.0 - (cpu + gpu) / 2.0))


@inline
def gpu_clustering(cluster: Cluster, profile: Record, env: int, pod_class: int, node: int) -> int:
    """Pods go with their kind: those that share, or those that take the same whole GPUs."""
    pod, tenants = cluster.classes[pod_class], cluster.tenants[env, node]
    if pod.devices == 0:
        return 0
    alike, everyone = tenants[tenancy(pod)], 0
    for count in tenants:
        everyone += count
    company = 25 if everyone == 0 else 75 if alike == everyone else 50 if alike > 0 else 0
    taken = profile.largest_gpu - cluster.free[env, node, GPU, 0]
    return company + 25 * taken // profile.largest_gpu


@inline
def gpu_packing(cluster: Cluster, env: int, pod_class: int, node: int) -> int:
    """A device that is already shared, else a node that is already used, else a small one."""
    pod, devices = cluster.classes[pod_class], cluster.devices[env, node]
    if pod.devices == 0:
        return 0
    gpus = cluster.allocatable[cluster.nodes[env, node].kind, GPU] // DEVICE
    if roomy_devices(devices, DEVICE)[0] == gpus:
        return 33 - gpus
    taken = tightest_devices(devices, pod)
    for device in range(len(devices)):
        if taken >> device & 1 and devices[device] < DEVICE:
            return 100 - devices[device] // 100
    return 50 - pod.devices
