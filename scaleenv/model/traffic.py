"""Requests flowing through the services for one step.

A step is cut into spans in which nothing changes: at each pod that turns ready, and whenever a
backlog has doubled or halved. In a span, requests flow down the call graph, and waits add up back
along it.
"""

import math

from ..jit import Bools, Floats, Record, Records, inline, kernel
from ..scenario.units import INSTANT
from .backlog import flow, steady_for
from .binding import empty
from .cluster import Cluster
from .latency import count_waits
from .queueing import Wait, matching_wait, mean_wait, queue_wait, share_longer, wait_variance
from .replicas import promote, start_missing
from .services import Services

_SHORTEST_SPAN = 2.5
_INITIAL_UTILIZATION = 0.6


@inline
def serve(services: Services, clocks: Records, interval: float, rates: Floats, mask: Bools) -> None:
    """Advance by a step. `rates[env, service, 0]` is the lead-in."""
    for env in range(len(clocks)):
        clock = clocks[env]
        if mask[env]:
            outside = rates[env, :, clock.step + 1]
            _serve_step(services, env, clock.step * interval, interval, outside)
            clock.step += 1
            if clock.step == 0:
                _forget_lead_in(services, env)


@kernel
def restart(
    services: Services, cluster: Cluster, clocks: Records, rates: Floats, mask: Bools
) -> None:
    """Begin at step -1 with the first pods ready. Serving that lead-in gives the first readings."""
    for env in range(len(clocks)):
        if not mask[env]:
            continue
        clocks[env].step = -1
        empty(cluster, env)
        # At full size, the services let through the load that the first pods are sized for.
        for service in range(len(services.specs)):
            deployment = services.deployments[env, service]
            deployment.ready, deployment.backlog = services.specs[service].max_replicas, 0.0
        _spread_load(services, env, rates[env, :, 0])
        for service in range(len(services.specs)):
            spec, deployment = services.actual[env, service], services.deployments[env, service]
            needed = math.ceil(deployment.arriving / spec.replica_rps / _INITIAL_UTILIZATION)
            needed = min(max(needed, spec.min_replicas, 1), spec.max_replicas)
            deployment.replicas = needed if spec.initial < 0 else spec.initial
            deployment.bound = deployment.draining = 0
            deployment.last_up = deployment.last_down = -math.inf
            start_missing(services, cluster, env, service, clocks[env], 0.0)
            deployment.ready = deployment.bound


@inline
def _forget_lead_in(services: Services, env: int) -> None:
    for service in range(len(services.specs)):
        services.deployments[env, service].backlog = 0.0
        for rung in range(services.longer.shape[2]):
            services.longer[env, service, rung] = 0.0


@inline
def _serve_step(services: Services, env: int, now: float, interval: float, outside: Floats) -> None:
    count, end = len(services.specs), now + interval
    for service in range(count):
        _open_account(services, env, service, now, end)
        services.usage[env, service].outside = outside[service] * interval
    while now < end - INSTANT:
        span = end - now
        for service in range(count):
            span = min(span, promote(services, env, service, now) - now)
        span = min(span, _spread_load(services, env, outside))
        for service in range(count):
            services.deployments[env, service].arriving = outside[service]
        for i in range(count):
            _pass_on(services, env, services.specs[i].next_in_flow, span)
        for i in range(count - 1, -1, -1):
            service = services.specs[i].next_in_flow
            _add_up_waits(services, env, service, span / interval)
        now += span
    for service in range(count):
        promote(services, env, service, end)
        usage = services.usage[env, service]
        if usage.outside > 0.0:
            ladder, timeout = services.longer[env, service], services.specs[service].timeout
            count_waits(ladder, timeout, step_wait(usage), usage.outside, usage.dropped)


@inline
def _open_account(services: Services, env: int, service: int, now: float, end: float) -> None:
    deployment, usage = services.deployments[env, service], services.usage[env, service]
    usage.arrived = usage.served = usage.late = usage.dropped = 0.0
    usage.wait_mean = usage.wait_square = usage.ready_seconds = usage.starting_seconds = 0.0
    usage.own_wait_square = 0.0
    usage.settled = deployment.ready
    usage.pod_seconds = deployment.bound * (end - now)
    for place in range(deployment.draining):
        usage.pod_seconds += min(services.leaving[env, service, place].due, end) - now


@inline
def _spread_load(services: Services, env: int, outside: Floats) -> float:
    """Set what arrives at each service at this instant. Returns how long the waits will hold."""
    lasting = math.inf
    for service in range(len(services.specs)):
        services.deployments[env, service].arriving = outside[service]
    for i in range(len(services.specs)):
        service = services.specs[i].next_in_flow
        spec, deployment = services.actual[env, service], services.deployments[env, service]
        capacity, backlog = deployment.ready * spec.replica_rps, deployment.backlog
        lasting = min(lasting, steady_for(backlog, deployment.arriving, capacity, spec.timeout))
        served = capacity if backlog > 0.0 else min(deployment.arriving, capacity)
        _call(services, env, spec, served)
    return max(lasting, _SHORTEST_SPAN)


@inline
def _call(services: Services, env: int, caller: Record, rps: float) -> None:
    for i in range(caller.first_call, caller.end_call):
        call = services.calls[i]
        services.deployments[env, call.callee].arriving += rps * call.count


@inline
def _pass_on(services: Services, env: int, service: int, span: float) -> None:
    """Serve, queue or drop what arrives. Only what is served goes on to the callees."""
    spec, deployment = services.actual[env, service], services.deployments[env, service]
    usage, capacity = services.usage[env, service], deployment.ready * spec.replica_rps
    arrived, served, dropped, deployment.backlog, ahead = flow(
        deployment.backlog, deployment.arriving, capacity, spec.timeout, span
    )
    wait = own_wait(spec, deployment.ready, deployment.arriving, ahead)
    deployment.wait_mean, deployment.wait_variance = mean_wait(wait), wait_variance(wait)
    deployment.failing = dropped / arrived if dropped > 0.0 else 0.0
    usage.arrived += arrived
    usage.served += served
    usage.own_wait_square += arrived * (deployment.wait_variance + deployment.wait_mean**2)
    usage.ready_seconds += deployment.ready * span
    usage.starting_seconds += (deployment.bound - deployment.ready) * span
    _call(services, env, spec, served / span)


@inline
def own_wait(spec: Record, ready: int, rps: float, backlog: float) -> Wait:
    if ready == 0:
        return Wait(spec.timeout if rps > 0.0 else 0.0, 0.0, 1.0)
    worker_rps = spec.replica_rps / spec.workers
    if spec.shared_queue:
        return queue_wait(ready * spec.workers, worker_rps, rps, backlog)
    return queue_wait(spec.workers, worker_rps, rps / ready, backlog / ready)


@inline
def _add_up_waits(services: Services, env: int, service: int, weight: float) -> None:
    """A request waits here and at each call in turn, and fails if any of them is dropped."""
    spec, deployment = services.actual[env, service], services.deployments[env, service]
    for i in range(spec.first_call, spec.end_call):
        call = services.calls[i]
        callee = services.deployments[env, call.callee]
        whole = math.floor(call.count)
        maybe = call.count - whole  # the chance of one more call
        deployment.wait_mean += call.count * callee.wait_mean
        deployment.wait_variance += call.count * callee.wait_variance
        deployment.wait_variance += maybe * (1.0 - maybe) * callee.wait_mean**2
        if callee.failing > 0.0:
            passing = (1.0 - callee.failing) ** whole * (1.0 - maybe * callee.failing)
            deployment.failing = 1.0 - (1.0 - deployment.failing) * passing

    usage = services.usage[env, service]
    wait = matching_wait(deployment.wait_mean, deployment.wait_variance)
    usage.dropped += weight * deployment.failing
    usage.late += weight * (1.0 - deployment.failing) * share_longer(wait, spec.slo - spec.fastest)
    usage.wait_mean += weight * deployment.wait_mean
    usage.wait_square += weight * (deployment.wait_variance + deployment.wait_mean**2)


@inline
def step_wait(usage: Record) -> Wait:
    """The wait of a request that arrived at a random moment of the last step."""
    return matching_wait(usage.wait_mean, usage.wait_square - usage.wait_mean**2)
