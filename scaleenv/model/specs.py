"""What a scenario says of its services, as a table, and what follows from it."""

import math

import numpy as np

from ..jit import Floats, Record, Records, inline, kernel, record, routine
from ..scenario.autoscale import AutoscaleScenario
from ..scenario.serving import replica_speed
from ..workloads.burstiness import burstiness_of

PROBE_PERIOD = 10.0  # Kubernetes' default: a pod is found ready at the next probe
_LEAST_CORES = 0.01  # of the limit, for requests, however much the pod's idle work takes

# CPU is in cores, memory in bytes, time in seconds.
SERVICE = record(
    cpu=np.float64,
    limit=np.float64,
    granted=np.float64,  # the part of the limit that a pod is taken to get
    cpu_per_request=np.float64,
    io_per_request=np.float64,
    work_spread=np.float64,
    burstiness=np.float64,
    idle_cpu=np.float64,
    startup_cpu=np.float64,
    memory=np.float64,
    idle_memory=np.float64,
    busy_memory=np.float64,
    workers=np.int64,
    shared_queue=np.bool_,
    blocking=np.bool_,
    contends=np.bool_,  # for CPU above its request
    startup=np.float64,
    startup_spread=np.float64,
    probe=np.float64,
    warmup=np.float64,
    cold_slowdown=np.float64,
    drain=np.float64,
    slo=np.float64,
    timeout=np.float64,
    retries=np.int64,
    retry_after=np.float64,  # 0: clients wait for their answer
    min_replicas=np.int64,
    max_replicas=np.int64,
    initial=np.int64,  # -1: sized for the load
    next_in_flow=np.int64,  # row i names the i-th service, when callers come before callees
    first_call=np.int64,
    end_call=np.int64,
    # The rest is set by `derive`.
    service_time=np.float64,
    calling=np.float64,  # how long a request's calls hold its worker
    replica_rps=np.float64,
    servers=np.float64,  # that a replica's workers amount to
    own_work=np.float64,  # core-seconds of a replica that a request takes up
    work=np.float64,  # the same, callees included
    fastest=np.float64,  # mean latency with no wait anywhere, callees included
    gives_up=np.float64,  # the latency of a dropped request
)
CALL = record(callee=np.int64, count=np.float64)

_AS_GIVEN = (
    "cpu_per_request", "io_per_request", "work_spread", "memory", "idle_memory", "busy_memory",
    "blocking", "startup", "startup_spread", "drain", "slo",
)  # fmt: skip

_replica_speed = routine(replica_speed)


def describe(scenario: AutoscaleScenario) -> tuple[Records, Records]:
    """[service] and [call]."""
    services = scenario.services
    index = {service.name: i for i, service in enumerate(services)}
    calls = np.array([(index[name], n) for s in services for name, n in s.calls.items()], CALL)
    specs = np.zeros(len(services), SERVICE)
    for spec, service, load in zip(specs, services, scenario.loads(), strict=True):
        for name in ("cpu", "limit", "idle_cpu", "startup_cpu"):
            spec[name] = getattr(service, name) / 1000
        for name in _AS_GIVEN:
            spec[name] = getattr(service, name)
        spec["burstiness"] = burstiness_of(service, load, scenario.interval)
        spec["workers"], spec["timeout"] = service.worker_count, service.longest_wait
        spec["shared_queue"] = service.balancer == "shared"
        spec["contends"] = scenario.has_real_nodes and service.limit > service.cpu
        if warmup := service.warmup:
            spec["warmup"], spec["cold_slowdown"] = warmup.duration, warmup.slowdown
        if retries := service.retries:
            spec["retries"], spec["retry_after"] = retries.count, retries.after or spec["timeout"]
        spec["min_replicas"], spec["max_replicas"] = service.replicas.min, service.replicas.max
        spec["initial"] = -1 if service.replicas.initial is None else service.replicas.initial
    specs["granted"] = specs["limit"]
    specs["probe"] = scenario.interval / math.ceil(scenario.interval / PROBE_PERIOD)
    specs["next_in_flow"] = [index[s.name] for s in reversed(scenario.callees_first())]
    specs["end_call"] = np.cumsum([len(service.calls) for service in services])
    specs["first_call"][1:] = specs["end_call"][:-1]
    derive(specs, calls)
    return specs, calls


def counting_on(specs: Records, calls: Records, burst: Floats | float) -> Records:
    """For a plan whose pods get a share of the CPU above their request."""
    planned = specs.copy()
    planned["granted"] -= specs["contends"] * (1 - burst) * (specs["limit"] - specs["cpu"])
    derive(planned, calls)
    return planned


def offer(specs: Records, calls: Records, rps: Floats) -> Floats:
    """Add to each service's rates from outside, in place, those that its callers bring."""
    for caller in specs["next_in_flow"].tolist() if len(calls) else ():
        for callee, count in calls[
            specs["first_call"][caller] : specs["end_call"][caller]
        ].tolist():
            rps[callee] += count * rps[caller]
    return rps


@kernel
def derive(specs: Records, calls: Records) -> None:
    for i in range(len(specs) - 1, -1, -1):
        spec, in_calls, work = specs[specs[i].next_in_flow], 0.0, 0.0
        for call in calls[spec.first_call : spec.end_call]:
            in_calls += call.count * specs[call.callee].fastest
            work += call.count * specs[call.callee].work
        spec.calling = in_calls if spec.blocking else 0.0
        spec.service_time, spec.replica_rps, spec.servers = speed(spec, 1.0, spec.granted)
        held = (min(spec.cpu, spec.limit) - spec.idle_cpu) / spec.replica_rps
        spec.own_work = max(spec.cpu_per_request, held)
        spec.work, spec.fastest = spec.own_work + work, spec.service_time + in_calls
        spec.gives_up = (spec.retries + 1) * spec.retry_after or spec.timeout + spec.fastest


@inline
def speed(spec: Record, slowdown: float, granted: float) -> tuple[float, float, float]:
    """`replica_speed`, for a pod whose requests cost `slowdown` times the CPU."""
    usable = spec.limit - spec.idle_cpu
    cores = max(granted - spec.idle_cpu, _LEAST_CORES * usable)
    cpu = spec.cpu_per_request * slowdown
    return _replica_speed(cpu, spec.io_per_request, spec.calling, spec.workers, usable, cores)
