"""Readings: what an operator could measure. Observations and rules see nothing else."""

import math

import numpy as np

from ..jit import Bools, Record, Records, inline, record
from ..scenario.autoscale import AutoscaleScenario
from ..structs import Struct
from ..workloads.streams import normal, uniform
from .seasons import FIELDS, Seasons, build_seasons, follow_seasons
from .services import Services
from .slowdown import measure_slowdown

_MISSING_STREAM, _NOISE_STREAM = 1, 2

# One scrape of a service's metrics, averaged over a step.
SAMPLE = record(
    rps=np.float64,
    offered=np.float64,  # what requests and retries would bring here, if no caller held any back
    cpu=np.float64,  # cores, over all pods
    ready_cpu=np.float64,  # cores, of one ready pod
    memory=np.float64,  # bytes, over all pods
    ready_memory=np.float64,
    latency=np.float64,  # seconds, on average
    p95=np.float64,
    p99=np.float64,
    late=np.float64,  # shares of the requests
    dropped=np.float64,
    backlog=np.float64,
    pods=np.int64,  # that were running
    settled=np.int64,  # that were ready for the whole step
)

READING = record(
    time=np.float64,  # seconds since the episode began
    time_of_day=np.float64,  # it runs on past midnight
    weekday=np.int64,  # from whose midnight that counts; Monday is 0
    replicas=np.int64,
    ready=np.int64,
    starting=np.int64,
    pending=np.int64,
    since_up=np.float64,
    since_down=np.float64,
    missing=np.bool_,  # the last scrape failed, and `sample` is an older one
    sample=SAMPLE,
    slowdown=np.float64,  # a replica's capacity by the scenario, over its measured one
    measurements=np.int64,  # that it rests on
    backlog_before=np.float64,
    **FIELDS,
)


class Monitor(Struct):
    readings: Records  # [env, service]
    truth: Records  # [env, service]: the last step's sample, for metrics and not for agents
    in_transit: Records  # [env, service, step % (lag + 1)]
    seasons: Seasons
    noise: float
    missing: float


def build_monitor(scenario: AutoscaleScenario, size: int) -> Monitor:
    shape, metrics = (size, len(scenario.services)), scenario.metrics
    lag = math.ceil(metrics.lag / scenario.interval)
    in_transit = np.zeros((*shape, lag + 1), SAMPLE)
    readings, truth = np.zeros(shape, READING), np.zeros(shape, SAMPLE)
    seasons = build_seasons(scenario, size)
    return Monitor(readings, truth, in_transit, seasons, metrics.noise, metrics.missing)


@inline
def measure(
    monitor: Monitor, services: Services, clocks: Records, interval: float, mask: Bools
) -> None:
    """Take the readings that follow a step, or a restart."""
    depth = monitor.in_transit.shape[2]
    for env in range(len(clocks)):
        if not mask[env]:
            continue
        clock = clocks[env]
        _offer(monitor.truth[env], services, env, interval)
        newest = clock.step % depth if depth > 1 else 0
        oldest = newest + 1 if newest + 1 < depth else 0
        for service in range(len(services.specs)):
            reading, deployment = monitor.readings[env, service], services.deployments[env, service]
            _count_pods(reading, deployment, clock, interval)

            truth, usage = monitor.truth[env, service], services.usage[env, service]
            _scrape(truth, services.actual[env, service], deployment, usage, interval)
            monitor.in_transit[env, service, newest] = truth
            sample = monitor.in_transit[env, service, newest]
            if monitor.noise > 0.0:
                _blur(sample, monitor.noise, clock, service)
            if clock.step == 0:
                for slot in range(1, depth):
                    monitor.in_transit[env, service, slot] = sample

            reading.missing = (
                monitor.missing > 0.0
                and clock.step > 0
                and uniform(clock.key, _MISSING_STREAM, clock.step, service) < monitor.missing
            )
            if not reading.missing:
                reading.sample = monitor.in_transit[env, service, oldest]


@inline
def remember(monitor: Monitor, specs: Records, interval: float, mask: Bools) -> None:
    """Add to new readings what follows from the earlier ones."""
    past, states = monitor.seasons.past, monitor.seasons.states
    for env in range(len(mask)):
        for service in range(len(specs) if mask[env] else 0):
            reading = monitor.readings[env, service]
            measure_slowdown(specs[service], reading, interval)
            follow_seasons(past[env, service], states[env, service], reading)


@inline
def _offer(samples: Records, services: Services, env: int, interval: float) -> None:
    for service in range(len(samples)):
        usage = services.usage[env, service]
        samples[service].offered = (usage.outside + usage.retried) / interval
    for i in range(len(samples)):
        caller = services.specs[i].next_in_flow
        spec = services.specs[caller]
        for call in services.calls[spec.first_call : spec.end_call]:
            samples[call.callee].offered += call.count * samples[caller].offered


@inline
def _count_pods(reading: Record, deployment: Record, clock: Record, interval: float) -> None:
    reading.time = clock.step * interval
    reading.time_of_day = clock.time_of_day + reading.time
    reading.replicas, reading.ready = deployment.replicas, deployment.ready
    reading.starting = deployment.bound - deployment.ready
    reading.pending = deployment.replicas - deployment.bound
    reading.since_up = reading.time - deployment.last_up
    reading.since_down = reading.time - deployment.last_down


@inline
def _scrape(
    sample: Record, spec: Record, deployment: Record, usage: Record, interval: float
) -> None:
    ready, starting = usage.ready_seconds / interval, usage.starting_seconds / interval
    # Only what was served burns CPU, so CPU stops at the limit and hides the rest of the demand.
    served_each = usage.served / usage.ready_seconds if ready > 0.0 else 0.0
    sample.ready_cpu = spec.idle_cpu + (usage.cpu_seconds / usage.ready_seconds if ready else 0.0)
    sample.cpu = ready * sample.ready_cpu + starting * spec.startup_cpu
    growth = (spec.busy_memory - spec.idle_memory) * served_each / spec.replica_rps
    sample.ready_memory = spec.memory * (spec.idle_memory + growth)
    sample.memory = ready * sample.ready_memory + starting * spec.memory * spec.idle_memory

    sample.latency = usage.quick.first + usage.behind.first
    sample.p95, sample.p99 = usage.p95, usage.p99
    sample.rps = usage.arrived / interval
    sample.late, sample.dropped, sample.backlog = usage.late, usage.dropped, deployment.backlog
    sample.pods, sample.settled = deployment.bound, usage.settled


@inline
def _blur(sample: Record, noise: float, clock: Record, service: int) -> None:
    """Load, CPU, memory and latency are each off by their own lognormal factor of mean 1."""

    def error(metric: int) -> float:
        draw = normal(clock.key, _NOISE_STREAM + metric, clock.step, service)
        return math.exp(noise * draw - noise**2 / 2.0)

    rps, cpu, memory, latency = error(0), error(1), error(2), error(3)
    sample.rps *= rps
    sample.offered *= rps
    sample.cpu *= cpu
    sample.ready_cpu *= cpu
    sample.memory *= memory
    sample.ready_memory *= memory
    sample.latency *= latency
    sample.p95 *= latency
    sample.p99 *= latency
