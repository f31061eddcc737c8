"""Requests flowing through the services for one step.

A step is cut into spans in which little changes: at each pod that turns ready, as pods warm up,
and whenever a backlog has doubled or halved. In a span, requests flow down the call graph, and
latency adds up back along it.
"""

import math

from ..jit import Bools, Floats, Ints, Record, Records, inline, step_kernel
from ..scenario.units import INSTANT
from . import pods
from .backlog import behind_backlog, flow, steady_for
from .capacity import gauge, hold_up
from .latency import NOBODY, add, load, store, then
from .replicas import promote
from .responses import close_account, respond
from .services import Services
from .steady import one_queue

_SHORTEST_SPAN = 2.5
_INITIAL_UTILIZATION = 0.6
_SETTLED = 0.01  # of the load, for retries


@inline
def serve(services: Services, clocks: Records, interval: float, rates: Floats, mask: Bools) -> None:
    """Advance by a step. `rates[env, service, 0]` is the lead-in."""
    for env in range(len(clocks)):
        clock = clocks[env]
        if mask[env]:
            outside = rates[env, :, clock.step + 1]
            serve_step(services, env, clock.step * interval, interval, outside)
            clock.step += 1
            if clock.step == 0:
                forget_requests(services, env)


@step_kernel
def restart(services: Services, clocks: Records, rates: Floats, mask: Bools, first: Ints) -> None:
    """Begin at step -1, the lead-in, with no pod. Fills in the `first` counts."""
    for env in range(len(clocks)):
        if not mask[env]:
            continue
        clocks[env].step = -1
        pods.clear(services.pods, env)
        forget_requests(services, env)
        # At full size, the services let through the load that the first pods are sized for.
        for service, queues in enumerate(services.queues[env]):
            services.deployments[env, service].ready = services.specs[service].max_replicas
            queues[0].wait = queues[1].wait = 0.0
        spread_load_at_full_speed(services, env, rates[env, :, 0])
        for service in range(len(services.specs)):
            spec, deployment = services.actual[env, service], services.deployments[env, service]
            needed = math.ceil(deployment.arriving / spec.replica_rps / _INITIAL_UTILIZATION)
            needed = min(max(needed, spec.min_replicas, 1), spec.max_replicas)
            first[env, service] = needed if spec.initial < 0 else spec.initial
            deployment.replicas = deployment.bound = deployment.ready = deployment.evictions = 0
            deployment.last_up = deployment.last_down = -math.inf


@inline
def forget_requests(services: Services, env: int) -> None:
    for service, deployment in enumerate(services.deployments[env]):
        deployment.backlog = deployment.retrying = deployment.retries = 0.0
        for queue in services.queues[env, service]:
            queue.backlog = 0.0
        for bucket in services.buckets[env, service]:
            store(bucket, NOBODY)


@inline
def serve_step(services: Services, env: int, now: float, interval: float, outside: Floats) -> None:
    count, end = len(services.specs), now + interval
    for service in range(count):
        _open_account(services, env, service, now, end)
        services.usage[env, service].outside = outside[service] * interval
    at = services.pods.lists[env, services.pods.terminating].first
    while at != pods.NOBODY:
        pod = services.pods.table[env, at]
        services.usage[env, pod.pod_class].pod_seconds += min(pod.due, end) - now
        at = pod.next
    while now < end - INSTANT:
        span = end - now
        for i in range(count - 1, -1, -1):
            service = services.specs[i].next_in_flow
            span = min(span, promote(services, env, service, now) - now)
            span = gauge(services, env, service, now, span)
            if services.specs[service].blocking:
                hold_up(services, env, service, interval)
        span = min(span, _spread_load(services, env, outside))
        for service in range(count):
            services.deployments[env, service].arriving = outside[service]
        for i in range(count):
            _pass_on(services, env, services.specs[i].next_in_flow, span)
        for i in range(count - 1, -1, -1):
            respond(services, env, services.specs[i].next_in_flow, span, interval)
        now += span
    for service in range(count):
        promote(services, env, service, end)
        close_account(services, env, service)


@inline
def _open_account(services: Services, env: int, service: int, now: float, end: float) -> None:
    deployment, usage = services.deployments[env, service], services.usage[env, service]
    usage.arrived = usage.retried = usage.served = usage.late = usage.dropped = 0.0
    usage.cpu_seconds = usage.ready_seconds = usage.starting_seconds = 0.0
    usage.own_wait_square = usage.slowest = 0.0
    store(usage.quick, NOBODY)
    store(usage.behind, NOBODY)
    usage.settled = deployment.ready
    usage.pod_seconds = deployment.bound * (end - now)


@inline
def spread_load_at_full_speed(services: Services, env: int, outside: Floats) -> None:
    """Set what would arrive at each service, if every ready pod served all that it can."""
    for service in range(len(services.specs)):
        services.deployments[env, service].arriving = outside[service]
    for i in range(len(services.specs)):
        service = services.specs[i].next_in_flow
        spec, deployment = services.actual[env, service], services.deployments[env, service]
        _call(services, env, spec, min(deployment.arriving, deployment.ready * spec.replica_rps))


@inline
def _spread_load(services: Services, env: int, outside: Floats) -> float:
    """Set what arrives at each service at this instant. Returns how long the waits will hold."""
    lasting = math.inf
    for service in range(len(services.specs)):
        services.deployments[env, service].arriving = outside[service]
    for i in range(len(services.specs)):
        service = services.specs[i].next_in_flow
        spec, deployment = services.actual[env, service], services.deployments[env, service]
        attempts, served = deployment.arriving + deployment.retrying, 0.0
        for number in range(deployment.queues):
            queue = services.queues[env, service, number]
            rps, most = attempts * queue.part, queue.throughput
            lasting = min(lasting, steady_for(queue.backlog, rps, most, spec.timeout))
            served += most if queue.backlog > 0.0 else min(rps, most)
        if abs(_more_retries(deployment)) > _SETTLED * attempts + INSTANT:
            lasting = 0.0
        _call(services, env, spec, served)
    return max(lasting, _SHORTEST_SPAN)


@inline
def _more_retries(deployment: Record) -> float:
    """Requests a second that are yet to be added, since clients wait before they try again."""
    return deployment.retries * deployment.arriving - deployment.retrying


@inline
def _call(services: Services, env: int, caller: Record, rps: float) -> None:
    for i in range(caller.first_call, caller.end_call):
        call = services.calls[i]
        services.deployments[env, call.callee].arriving += rps * call.count


@inline
def _pass_on(services: Services, env: int, service: int, span: float) -> None:
    """Serve, queue or drop what arrives. Only what is served goes on to the callees."""
    spec, deployment = services.actual[env, service], services.deployments[env, service]
    usage, served, deployment.backlog = services.usage[env, service], 0.0, 0.0
    if spec.retries:
        deployment.retrying -= math.expm1(-span / spec.retry_after) * _more_retries(deployment)
    store(deployment.answered, NOBODY)
    store(deployment.quick, NOBODY)
    for number in range(deployment.queues):
        queue = services.queues[env, service, number]
        if queue.part > 0.0:
            served += _serve_queue(spec, deployment, queue, usage, span)
            deployment.backlog += queue.backlog
    usage.served += served
    usage.retried += deployment.retrying * span
    usage.ready_seconds += deployment.ready * span
    usage.starting_seconds += (deployment.bound - deployment.ready) * span
    _call(services, env, spec, served / span)


@inline
def _serve_queue(
    spec: Record, deployment: Record, queue: Record, usage: Record, span: float
) -> float:
    """Returns how many requests were served."""
    rps = (deployment.arriving + deployment.retrying) * queue.part
    moved = flow(queue.backlog, rps, queue.throughput, spec.timeout, span)
    line = one_queue(spec, queue.pods, deployment.ready, queue.servers, queue.capacity)
    own_rps = rps if spec.shared_queue else rps / max(queue.pods, 1)
    wait, queue.wait = behind_backlog(line, own_rps, moved, queue.wait, span, spec.timeout)
    queue.backlog = moved.backlog

    admitted = queue.part * (1.0 - moved.dropped / moved.arrived if moved.dropped > 0.0 else 1.0)
    latency = then(wait, load(queue.service_time))
    add(deployment.answered, latency, admitted)
    if moved.delay == 0.0:
        add(deployment.quick, latency, admitted)
    usage.arrived += moved.arrived
    usage.cpu_seconds += moved.served * queue.cpu_per_request
    usage.own_wait_square += moved.arrived * wait.second
    return moved.served
