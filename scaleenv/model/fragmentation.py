"""Idle capacity that the workload's typical pods cannot use (Weng et al., USENIX ATC 2023)."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from ..jit import Floats, Record, Records, inline, record, step_kernel
from ..scenario.pods import PodClass
from .binding import roomy_devices, take_from
from .cluster import CPU, GPU, MEMORY, Cluster
from .rules import FITS

CLASSES = (
    "q1_lack_both",
    "q2_lack_gpu",
    "q3_satisfied",
    "q4_lack_cpu",
    "xl_satisfied",
    "xr_lack_cpu",
    "no_access",
)
LACK_BOTH, LACK_GPU, SATISFIED, LACK_CPU, NO_GPU_SATISFIED, NO_GPU_LACK_CPU, NO_ACCESS = range(7)
STRANDED_CPU, STRANDED_MEMORY = 7, 8

_COVERED = 0.95

TYPICAL = record(
    pod_class=np.int64,  # one that is barred from the same nodes
    cpu=np.int64,
    memory=np.int64,
    devices=np.int64,
    share=np.int64,
    weight=np.float64,
)


def typical_pods(cluster: Cluster, classes: Sequence[PodClass], main: int) -> Records:
    """The most frequent shapes, up to 95% of the pods. With GPUs, memory is no part of a shape."""
    shapes: dict[tuple[object, ...], list[int]] = defaultdict(list)
    for i, pod in enumerate(classes):
        asks = (pod.cpu, pod.device_share, pod.devices, "|".join(pod.gpu_models))
        barred = (cluster.static["refusal"][i] != FITS).tobytes()
        shapes[*asks, barred, pod.memory * (main != GPU)].append(i)
    weights = {shape: sum(classes[i].weight for i in own) for shape, own in shapes.items()}
    rows, left = [], _COVERED * sum(weights.values())
    for shape in sorted(shapes, key=lambda shape: (weights[shape], shape), reverse=True):
        if left <= 0:
            break
        own, left = shapes[shape], left - weights[shape]
        pod = classes[own[0]]
        memory = sum(classes[i].memory * classes[i].weight for i in own) / weights[shape]
        rows.append((own[0], pod.cpu, round(memory), pod.devices, pod.device_share, weights[shape]))
    table = np.array(sorted(rows, key=lambda row: row[4]), TYPICAL)
    table["weight"] /= table["weight"].sum()
    return table


@inline
def fragmented(cluster: Cluster, typical: Records, main: int, env: int, node: int) -> float:
    """How much of the node's idle `main` resource the next pod cannot use, in expectation."""
    free = cluster.free[env, node]
    return _fragmented(cluster, typical, main, env, node, free[CPU, 0], free[MEMORY, 0])


@inline
def fragmented_after(
    cluster: Cluster, typical: Records, main: int, env: int, node: int, pod_class: int, taken: int
) -> float:
    """The same, were the node to take this pod on the `taken` devices."""
    free, request = cluster.free[env, node], cluster.requests[pod_class]
    cpu, memory = free[CPU, 0] - request[CPU, 0], free[MEMORY, 0] - request[MEMORY, 0]
    take_from(cluster.devices[env, node], taken, cluster.classes[pod_class].share)
    amount = _fragmented(cluster, typical, main, env, node, cpu, memory)
    take_from(cluster.devices[env, node], taken, -cluster.classes[pod_class].share)
    return amount


@inline
def _fragmented(
    cluster: Cluster, typical: Records, main: int, env: int, node: int, cpu: int, memory: int
) -> float:
    kind, devices, total = cluster.nodes[env, node].kind, cluster.devices[env, node], 0.0
    if main != GPU:
        return cpu * _share_kept_out(cluster, typical, kind, cpu, memory)
    count, idle, least = roomy_devices(devices, 1)
    usable = idle
    for i in range(len(typical) if idle > 0 else 0):
        pod = typical[i]
        if pod.share > least:  # shares only grow, so the same devices do until then
            count, usable, least = roomy_devices(devices, pod.share)
        satisfied = _classify(cluster, pod, kind, cpu, count) == SATISFIED
        total += pod.weight * (idle - usable * satisfied)
    return total


@inline
def _classify(cluster: Cluster, pod: Record, kind: int, cpu: int, roomy: int) -> int:
    has_cpu = cpu >= pod.cpu
    if pod.devices == 0:
        return NO_GPU_SATISFIED if has_cpu else NO_GPU_LACK_CPU
    if cluster.static[pod.pod_class, kind].refusal != FITS:
        return NO_ACCESS
    if roomy >= pod.devices:
        return SATISFIED if has_cpu else LACK_CPU
    return LACK_GPU if has_cpu else LACK_BOTH


@inline
def _share_kept_out(cluster: Cluster, typical: Records, kind: int, cpu: int, memory: int) -> float:
    share = 0.0
    for pod in typical:
        barred = cluster.static[pod.pod_class, kind].refusal != FITS
        share += pod.weight * (barred or pod.cpu > cpu or pod.memory > memory)
    return share


def breakdown(cluster: Cluster, typical: Records, env: int) -> Floats:
    """[node, the seven CLASSES of idle GPU, then STRANDED_CPU and STRANDED_MEMORY]."""
    amounts = np.zeros((cluster.nodes.shape[1], len(CLASSES) + 2))
    _fill_breakdown(cluster, typical, env, amounts)
    return amounts


@step_kernel
def _fill_breakdown(cluster: Cluster, typical: Records, env: int, amounts: Floats) -> None:
    for node in range(len(amounts)):
        kind, free = cluster.nodes[env, node].kind, cluster.free[env, node, :, 0]
        for pod in typical:
            count, usable, _ = roomy_devices(cluster.devices[env, node], pod.share)
            own = _classify(cluster, pod, kind, free[CPU], count)
            too_small = free[GPU] - usable if own == SATISFIED else 0
            amounts[node, own] += pod.weight * (free[GPU] - too_small)
            amounts[node, LACK_GPU] += pod.weight * too_small
        kept_out = _share_kept_out(cluster, typical, kind, free[CPU], free[MEMORY])
        amounts[node, STRANDED_CPU] = kept_out * free[CPU]
        amounts[node, STRANDED_MEMORY] = kept_out * free[MEMORY]
