"""A service's pods, as its ReplicaSet keeps them: a stack of ready, starting and pending ones."""

import math

from ..jit import Bools, Ints, Record, Records, inline, routine, step_kernel
from ..scenario.units import INSTANT
from ..workloads.streams import uniform
from .binding import fits, how_many
from .cluster import CPU, Cluster
from .pods import (
    FRESH,
    NOBODY,
    PENDING,
    RUNNING,
    STARTING,
    create,
    delete,
    delete_terminated,
    run,
    terminate,
)
from .scheduler import bind_to, next_pod
from .services import Services

_STARTUP_STREAM = 0


@step_kernel
def scale(services: Services, clocks: Records, interval: float, targets: Ints, mask: Bools) -> None:
    """Set the counts, on nodes that are all there. Unless pods contend for CPU, any will do."""
    pods = services.pods
    for env, clock in enumerate(clocks):
        if not mask[env]:
            continue
        resize(services, env, clock, interval, targets[env])
        node = next_pod(pods, env)
        while node != NOBODY:
            row = pods.ledgers[env].current
            service, count = pods.table[env, row].pod_class, 1
            if services.node_cpu.shape[1]:
                node = _emptiest(pods.cluster, env, service, node)
            else:
                count = how_many(
                    pods.cluster, env, service, node, pods.census[env, service].pods[PENDING]
                )
            bind_to(pods, env, row, node, count)
            node = next_pod(pods, env)
        restack(services, env, clock)


@inline
def resize(services: Services, env: int, clock: Record, interval: float, targets: Ints) -> None:
    """New pods are left pending. Surplus ones go from the top of the stack."""
    pods = services.pods
    now = pods.ledgers[env].now = max(clock.step, 0) * interval
    delete_terminated(pods, env)
    for service, deployment in enumerate(services.deployments[env]):
        target, stack = targets[service], services.stacks[env, service]
        drain = services.specs[service].drain
        if target > deployment.replicas and clock.step >= 0:
            deployment.last_up = now
        elif target < deployment.replicas:
            deployment.last_down = now
        for place in range(target, deployment.replicas):
            if place < deployment.ready and drain > 0.0:
                terminate(pods, env, stack[place], now + drain)
            else:
                delete(pods, env, stack[place])
        for place in range(deployment.replicas, target):
            stack[place] = create(pods, env, service)
        deployment.replicas = target
        deployment.bound, deployment.ready = (
            min(deployment.bound, target),
            min(deployment.ready, target),
        )


@inline
def restack(services: Services, env: int, clock: Record) -> None:
    """Take in what the scheduler and evictions did. Pods of the lead-in are ready, and warm."""
    table = services.pods.table[env]
    for service, deployment in enumerate(services.deployments[env]):
        census, stack = services.pods.census[env, service], services.stacks[env, service]
        first = deployment.bound
        deployment.bound = census.pods[STARTING] + census.pods[RUNNING]
        if census.evictions > deployment.evictions:
            _gather(stack[: deployment.replicas], table, STARTING)
            first = deployment.ready = _gather(stack[: deployment.bound], table, RUNNING)
        elif deployment.bound > first:
            _gather(stack[first : deployment.replicas], table, STARTING)
        deployment.evictions = census.evictions
        for place in range(first, deployment.bound):
            pod = table[stack[place]]
            if clock.step < 0:
                pod.due, deployment.ready = -math.inf, place + 1
                run(services.pods, env, pod)
            elif pod.due == FRESH:
                pod.due = pod.since + _startup(services.actual[env, service], clock, service, place)


@inline
def _gather(stack: Ints, table: Records, phase: int) -> int:
    """Move to the front, in their order, the pods that have come so far. Returns how many."""
    gathered = 0
    for place, row in enumerate(stack):
        if table[row].phase >= phase:
            stack[place], stack[gathered], gathered = stack[gathered], row, gathered + 1
    return gathered


@inline
def _startup(spec: Record, clock: Record, service: int, place: int) -> float:
    luck = uniform(clock.key, _STARTUP_STREAM, clock.step, (service << 20) + place)
    probes = spec.startup / spec.probe * (1.0 + spec.startup_spread * (2.0 * luck - 1.0))
    return math.ceil(probes - INSTANT) * spec.probe


@routine
def _emptiest(cluster: Cluster, env: int, service: int, best: int) -> int:
    """Of the nodes from `best` on that take the pod, the one with the most CPU unrequested."""
    free = cluster.free[env, :, CPU, 0]
    for node in range(best + 1, len(free)):
        if free[node] > free[best] and fits(cluster, env, service, node):
            best = node
    return best


@inline
def promote(services: Services, env: int, service: int, now: float) -> float:
    """Mark as ready the pods that have started by `now`. Returns when the next one will have."""
    deployment, next_due = services.deployments[env, service], math.inf
    stack = services.stacks[env, service]
    for place in range(deployment.ready, deployment.bound):
        pod = services.pods.table[env, stack[place]]
        if pod.due <= now + INSTANT:
            run(services.pods, env, pod)
            stack[place], stack[deployment.ready] = stack[deployment.ready], stack[place]
            deployment.ready += 1
        else:
            next_due = min(next_due, pod.due)
    return next_due
