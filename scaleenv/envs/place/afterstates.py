"""A node before and after the pod. Its share of the cost is its idle main resource."""

import numpy as np

from ...control.placement.survey import Survey
from ...jit import Floats, Ints, inline, kernel
from ...model.cluster import CPU, GPU, MEMORY
from ...model.pods import NOBODY
from ...scenario.pods import DEVICE
from ..afterstates import Afterstates
from ..features import squash, write
from .observation import POD_FEATURES, TOTAL_FEATURES, Scales

WIDTH = 24
CONTINUING = WIDTH - 1  # the feature that is 0 in a fill, and else 1
_ALLOCATED, _ARRIVED, _PENDING = (
    len(POD_FEATURES) + TOTAL_FEATURES.index(name)
    for name in ("cpu_allocated", "arrived", "pending")
)


@kernel
def describe(
    survey: Survey, tables: Scales, continuing: bool, observations: Floats, into: Afterstates
) -> None:
    """The features are centred, and about 1 in size."""
    pods, cluster, main = survey.pods, survey.pods.cluster, survey.main
    scales, companion = tables.amounts[0], CPU if main == GPU else MEMORY
    for env, ledger in enumerate(pods.ledgers):
        pod_class = 0 if ledger.current == NOBODY else pods.table[env, ledger.current].pod_class
        seen, request = observations[env], cluster.requests[pod_class, :, 0]
        allocated = np.float64(seen[_ALLOCATED + min(main, 2)])
        totals = (
            6.0 * seen[_ARRIVED] - 2,
            4 * allocated - 2,
            4 * max(allocated - 0.75, 0.0),
            4 * squash(seen[_ALLOCATED + companion] / (allocated + 0.02) - 0.8),
            2.0 * seen[_PENDING],
            1.0 if continuing else 0.0,
        )
        for node, choice in enumerate(survey.choices[env]):
            kind, free = cluster.nodes[env, node].kind, cluster.free[env, node, :, 0]
            size = cluster.allocatable[kind, main] * scales.per_largest[main]
            for placed in range(1 + choice.fits):
                idle = free[main] - placed * request[main]
                in_pods, per_idle = idle * scales.per_pod, 1 / max(idle, 1)
                # The main resource that average pods could take with what is left of the others.
                by_cpu = (free[companion] - placed * request[companion]) * scales.main_for[
                    companion
                ]
                by_memory = (free[MEMORY] - placed * request[MEMORY]) * scales.main_for[MEMORY]
                own = (
                    in_pods,
                    2 * idle * scales.per_largest[main] - 1,
                    2 * squash(in_pods) - 1,
                    4 * squash(by_cpu * scales.per_pod / 2) - 2,
                    4 * squash(by_memory * scales.per_pod / 2) - 2,
                    4 * squash(by_cpu * per_idle) - 2,
                    4 * squash(by_memory * per_idle) - 2,
                    3 * min(by_cpu * per_idle, 1.0) - 2,
                    3 * min(by_memory * per_idle, 1.0) - 2,
                    2 * (choice.fragmented + placed * choice.change) * per_idle - 1,
                    2 * size - 1,
                    3 * tables.pressure[kind],
                )
                share = placed * cluster.classes[pod_class].share
                devices = _devices(cluster.devices[env, node], choice.devices, share)
                features = into.after[env, node] if placed else into.nodes[env, node]
                write(features, 0, own + devices + totals)


@inline
def _devices(devices: Ints, taken: int, share: int) -> tuple[float, ...]:
    """The idle devices, and the three largest parts of others."""
    idle = parts = first = second = third = 0
    for device in range(len(devices)):
        left = devices[device] - share * (taken >> device & 1)
        idle += left == DEVICE
        if 0 < left < DEVICE:
            parts, third = parts + 1, max(third, min(second, left))
            first, second = max(first, left), max(second, min(first, left))
    per_quarter = 4 / DEVICE
    largest = (first * per_quarter - 1, second * per_quarter - 0.5, third * per_quarter)
    return (idle / 4 - 1, 1.0 if idle else -1.0, parts / 2 - 0.5) + largest  # noqa: RUF005
