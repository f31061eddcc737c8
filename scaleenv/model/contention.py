"""CPU above a pod's request, which is there only while its node has it to spare.

As under Linux's scheduler, a node that is short gives each pod a share in step with its request.
"""

import math

from ..jit import Bools, Floats, Record, Records, inline, step_kernel
from ..workloads.streams import uniform
from .cluster import CPU
from .services import Services
from .traffic import spread_load_at_full_speed

_NEIGHBOUR_STREAM, _PHASE_STREAM = 8, 9


@step_kernel
def share_cpu(
    services: Services,
    clocks: Records,
    interval: float,
    rates: Floats,
    neighbours: tuple[float, float],
    mask: Bools,
) -> None:
    """For the step that is served next. `neighbours` is their busy share, and a spell's length."""
    for env, clock in enumerate(clocks):
        if not mask[env]:
            continue
        nodes, cluster = services.node_cpu[env], services.pods.cluster
        for number, node in enumerate(nodes):
            node.free = node.share = cluster.allocatable[cluster.nodes[env, number].kind, CPU] / 1e3
            node.bursting = 0.0
        spread_load_at_full_speed(services, env, rates[env, :, clock.step + 1])
        for service, deployment in enumerate(services.deployments[env]):
            spec, stack = services.actual[env, service], services.stacks[env, service]
            rps = deployment.arriving + deployment.retrying + deployment.backlog / interval
            each = min(rps / max(deployment.ready, 1), spec.replica_rps)
            deployment.demand = spec.idle_cpu + each * spec.cpu_per_request
            for place, row in enumerate(stack[: deployment.bound]):
                demand = deployment.demand if place < deployment.ready else spec.startup_cpu
                _claim(nodes[services.pods.table[env, row].node], spec, demand)
        for number, node in enumerate(nodes):
            node.share = max(node.share / max(node.bursting, 1e-9), 1.0) if node.free < 0.0 else 1.0
            if neighbours[0] and _neighbours_are_busy(clock, number, interval, neighbours):
                node.free, node.share = -math.inf, 1.0


@inline
def _claim(node: Record, spec: Record, demand: float) -> None:
    """Until the end, `share` holds what the pods within their requests leave to the others."""
    node.free -= demand
    if demand > spec.cpu:
        node.bursting += spec.cpu
    else:
        node.share -= demand


@inline
def _neighbours_are_busy(
    clock: Record, node: int, interval: float, neighbours: tuple[float, float]
) -> bool:
    busy, spell = neighbours
    number = int((clock.step + 1) * interval / spell + uniform(clock.key, _PHASE_STREAM, 0, node))
    return uniform(clock.key, _NEIGHBOUR_STREAM, number, node) < busy
