"""What the agent sees: the pod, the cluster's totals, then a row for each node.

The main resource is GPU, and its companion is CPU. Where there are no GPUs they are CPU and memory.
"""

import numpy as np

from ...control.placement.survey import Survey
from ...jit import Floats, Ints, Record, Records, inline, record
from ...model.cluster import CPU, GPU, MEMORY, Cluster
from ...model.pods import NOBODY
from ...model.rules import FITS
from ...scenario.pods import DEVICE
from ...structs import Struct
from ..features import squash, write

POD_FEATURES = ("pod_cpu", "pod_memory", "pod_gpus", "pod_gpu_share", "pod_reach")
TOTAL_FEATURES = (
    "cpu_allocated",
    "memory_allocated",
    "gpu_allocated",
    "fragmentation",
    "nodes_in_use",
    "nodes_feasible",
    "arrived",
    "pending",
)
NODE_FEATURES = (
    "fits",
    "cpu_free",
    "memory_free",
    "gpu_free",
    "untouched",
    "pressure",
    "position",
    # What the pod would do here. They are 0 where it does not fit.
    "fragmentation_change",
    "device_left",
    "device_opened",
    "filled",
    "stranded_small",
    "stranded_usual",
    "stranded_large",
    "stranded_by_memory",
    "imbalance_change",
    "idle_beside",
)
HEAD = len(POD_FEATURES) + len(TOTAL_FEATURES)
_WIDTH, _STANDING = len(NODE_FEATURES), NODE_FEATURES.index("fragmentation_change")
_NO_EFFECTS = (0.0,) * (_WIDTH - _STANDING)

SCALES = record(
    per_largest=(np.float64, GPU + 1),
    main_for=(np.float64, GPU + 1),  # the main resource that pods take with one unit of each
    per_pod=np.float64,  # one over the main resource of the average pod
)


class Scales(Struct):
    amounts: Records  # [1]
    pressure: Floats  # [node kind]
    reach: Floats  # [pod class]


def build_scales(cluster: Cluster, counts: Ints, chances: Floats, main: int) -> Scales:
    """`counts` are the nodes of each kind, and `chances` the placeable share of each class."""
    mean = chances @ cluster.requests[:, : GPU + 1, 0]
    scales = np.zeros(1, SCALES)
    scales["per_largest"] = 1 / np.maximum(cluster.allocatable[:, : GPU + 1].max(axis=0), 1)
    scales["main_for"], scales["per_pod"] = mean[main] / np.maximum(mean, 1e-3), 1 / mean[main]

    # Spread each class's demand over the capacity that is open to it. An even spread gives 1.
    allowed, capacity = cluster.static["refusal"] == FITS, counts * cluster.allocatable[:, main]
    reach = allowed @ capacity / capacity.sum()
    demand = chances * cluster.requests[:, main, 0] / mean[main]
    pressure = (demand / np.maximum(reach, 1e-9)) @ allowed
    return Scales(scales, (pressure - 1) / (pressure + 1), reach)


@inline
def observe(
    tables: Scales, survey: Survey, ledger: Record, env: int, fragmented: float, observation: Floats
) -> None:
    pods, choices, current = survey.pods, survey.choices[env], survey.pods.ledgers[env].current
    pod_class = NOBODY if current == NOBODY else pods.table[env, current].pod_class
    scales, cluster, nodes = tables.amounts[0], pods.cluster, len(choices)
    feasible, per_node = 0, 1.0 / nodes
    for node in range(nodes):
        if choices[node].as_before:
            continue
        at, choice, free = HEAD + node * _WIDTH, choices[node], cluster.free[env, node, :, 0]
        standing = (
            1.0 if choice.fits else 0.0,
            free[CPU] * scales.per_largest[CPU],
            free[MEMORY] * scales.per_largest[MEMORY],
            free[GPU] * scales.per_largest[GPU],
            0.0 if pods.lists[env, node].pods else 1.0,
            tables.pressure[cluster.nodes[env, node].kind],
            node * per_node,
        )
        write(observation, at, standing)
        if choice.fits:
            feasible += 1
            effects = _effects(scales, cluster, choice, ledger.main, env, node, pod_class)
            write(observation, at + _STANDING, effects)
        else:
            write(observation, at + _STANDING, _NO_EFFECTS)

    request, shown = cluster.requests[max(pod_class, 0), :, 0], pod_class >= 0
    capacity, held = ledger.capacity, ledger.held
    head = (
        shown * request[CPU] * scales.per_largest[CPU],
        shown * request[MEMORY] * scales.per_largest[MEMORY],
        shown * request[GPU] * scales.per_largest[GPU],
        shown * cluster.classes[max(pod_class, 0)].share / DEVICE,
        shown * tables.reach[max(pod_class, 0)],
        held[CPU] / capacity[CPU],
        held[MEMORY] / capacity[MEMORY],
        held[GPU] / max(capacity[GPU], 1),
        min(fragmented / max(capacity[ledger.main] - held[ledger.main], 1), 1.0),
        ledger.nodes_in_use / nodes,
        feasible / nodes,
        ledger.asked / max(ledger.asked + capacity[ledger.main], 1),
        squash((ledger.waiting - shown) / nodes),
    )
    write(observation, 0, head)


@inline
def _effects(
    scales: Record, cluster: Cluster, choice: Record, main: int, env: int, node: int, pod_class: int
) -> tuple[float, ...]:
    free, request = cluster.free[env, node, :, 0], cluster.requests[pod_class, :, 0]
    companion, share = CPU if main == GPU else MEMORY, cluster.classes[pod_class].share
    before, after = float(free[main]), float(free[main] - request[main])
    # The main resource that the average pod could take with the companion, or memory, left.
    backed = free[companion] * scales.main_for[companion]
    used = request[companion] * scales.main_for[companion]
    by_memory = scales.main_for[MEMORY]

    def stranded(backed: float, used: float) -> float:
        change = max(after - backed + used, 0.0) - max(before - backed, 0.0)
        return squash(change * scales.per_pod)

    left = share
    for device in range(cluster.devices.shape[2] if 0 < share < DEVICE else 0):
        if choice.devices >> device & 1:
            left = cluster.devices[env, node, device]
    imbalance = (after - backed + used) ** 2 - (before - backed) ** 2
    return (
        squash(choice.change * scales.per_pod),
        (left - share) * (1.0 / DEVICE),
        1.0 if share < left == DEVICE else 0.0,
        1.0 if after == 0.0 < before else 0.0,
        stranded(1.5 * backed, 1.5 * used),
        stranded(backed, used),
        stranded(0.7 * backed, 0.7 * used),
        stranded(free[MEMORY] * by_memory, request[MEMORY] * by_memory),
        squash(imbalance * scales.per_pod * scales.per_largest[main]),
        before * scales.per_largest[main] if after == before else 0.0,
    )
