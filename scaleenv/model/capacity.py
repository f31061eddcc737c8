"""What a service's ready pods can serve now: some may be cold, or short of CPU, or held up."""

import math

from ..jit import Record, Records, inline, routine
from ..scenario.units import INSTANT
from .latency import NOBODY, add, load, lognormal, store, weighted
from .services import Services
from .specs import speed

_SLOW = 0.8  # of a replica's capacity. Below it, an equal share of the load makes a queue apart
_SPANS_OF_A_WARMUP = 4


@inline
def gauge(services: Services, env: int, service: int, now: float, span: float) -> float:
    """Fill the service's queues for the time ahead. Returns for how long of `span` that holds."""
    spec, deployment = services.actual[env, service], services.deployments[env, service]
    queues = services.queues[env, service]
    is_behind = queues[0].backlog > 0.0 and not spec.shared_queue
    if not is_behind:
        deployment.last_clear = now
    if deployment.ready and (spec.warmup > 0.0 or spec.contends or is_behind):
        return _gauge_each(services, env, service, now, span)
    _at_full_speed(spec, deployment, queues)
    return span


@inline
def _at_full_speed(spec: Record, deployment: Record, queues: Records) -> None:
    queue, ready = queues[0], deployment.ready
    queue.pods, queue.part, queue.servers = ready, 1.0, ready * spec.servers
    queue.capacity = queue.throughput = ready * spec.replica_rps
    queue.cpu_per_request = spec.cpu_per_request
    store(queue.service_time, lognormal(spec.service_time, spec.work_spread))
    if deployment.queues > 1:
        _hand_over(queues[1], queue)
    deployment.queues = 1


@routine
def _gauge_each(services: Services, env: int, service: int, now: float, span: float) -> float:
    spec, deployment = services.actual[env, service], services.deployments[env, service]
    queues = services.queues[env, service]
    for queue in queues:
        queue.pods, queue.capacity, queue.servers, queue.cpu_per_request = 0, 0.0, 0.0, 0.0
        store(queue.service_time, NOBODY)
    lasting, short = span, min(span, max(spec.warmup / _SPANS_OF_A_WARMUP, spec.probe))
    last, time, rps, servers = (1.0, spec.limit), spec.service_time, spec.replica_rps, spec.servers
    for row in services.stacks[env, service, : deployment.ready]:
        pod = services.pods.table[env, row]
        slowdown, granted, age = 1.0, spec.limit, now + short / 2.0 - pod.due
        if age < spec.warmup:
            slowdown = 1.0 + (spec.cold_slowdown - 1.0) * (1.0 - age / spec.warmup)
            lasting = short
        if spec.contends:
            node = services.node_cpu[env, pod.node]
            granted = min(granted, max(spec.cpu * node.share, deployment.demand + node.free))
        if (slowdown, granted) != last:
            last, (time, rps, servers) = (slowdown, granted), speed(spec, slowdown, granted)
        # A new pod takes none of the requests that already wait at the others.
        is_apart = rps < _SLOW * spec.replica_rps or pod.due > deployment.last_clear + INSTANT
        queue = queues[int(is_apart and not spec.shared_queue)]
        queue.pods += 1
        queue.capacity += rps
        queue.servers += servers
        queue.cpu_per_request += rps * slowdown * spec.cpu_per_request
        add(queue.service_time, lognormal(time, spec.work_spread), rps)
    for number, queue in enumerate(queues):
        queue.part, queue.throughput = queue.pods / deployment.ready, queue.capacity
        if queue.pods:
            queue.cpu_per_request /= queue.capacity
            store(queue.service_time, weighted(load(queue.service_time), 1.0 / queue.capacity))
        else:
            _hand_over(queue, queues[1 - number])
    deployment.queues = 2 if queues[1].pods else 1
    return lasting


@inline
def _hand_over(emptied: Record, other: Record) -> None:
    other.backlog += emptied.backlog
    emptied.backlog = emptied.wait = 0.0


@routine
def hold_up(services: Services, env: int, service: int, interval: float) -> None:
    """Workers that wait for a callee serve no faster than it answers, and only so many wait."""
    spec, deployment = services.actual[env, service], services.deployments[env, service]
    most, queues = math.inf, services.queues[env, service]
    for call in services.calls[spec.first_call : spec.end_call]:
        callee = services.deployments[env, call.callee]
        taken = (deployment.ready * spec.workers - callee.backlog) / interval
        for queue in services.queues[env, call.callee, : callee.queues]:
            taken += queue.throughput
        most = min(most, max(taken, 0.0) / call.count)
    for queue in queues[: deployment.queues]:
        queue.throughput = min(queue.capacity, most * queue.part)
