"""The tables of a batch of applications: services, their pods, and what the last step did."""

import math
from typing import NamedTuple

import numpy as np

from ..jit import Floats, Records, record
from ..scenario.autoscale import AutoscaleScenario
from .cluster import BINDING, Cluster, build_cluster

PROBE_PERIOD = 10.0  # Kubernetes' default: a pod is found ready at the next probe
RUNGS = 28

# One row for each environment. Time is `step * interval` seconds since the episode began.
CLOCK = record(step=np.int64, key=np.int64, time_of_day=np.float64)

# What a scenario says of a service. CPU is in cores, memory in bytes, time in seconds.
SERVICE = record(
    cpu=np.float64,
    cpu_per_request=np.float64,
    idle_cpu=np.float64,
    startup_cpu=np.float64,
    memory=np.float64,
    idle_memory=np.float64,
    busy_memory=np.float64,
    replica_rps=np.float64,
    workers=np.int64,
    shared_queue=np.bool_,
    startup=np.float64,
    startup_spread=np.float64,
    probe=np.float64,
    drain=np.float64,
    slo=np.float64,
    timeout=np.float64,
    min_replicas=np.int64,
    max_replicas=np.int64,
    initial=np.int64,  # -1: sized for the load
    fastest=np.float64,  # latency with no wait anywhere, callees included
    work=np.float64,  # core-seconds that a request causes, callees included
    next_in_flow=np.int64,  # row i names the i-th service, when callers come before callees
    first_call=np.int64,
    end_call=np.int64,
)
CALL = record(callee=np.int64, count=np.float64)

# A service's pods are a stack: [0, ready) serve, [ready, bound) start, [bound, replicas) wait.
DEPLOYMENT = record(
    replicas=np.int64,
    bound=np.int64,
    ready=np.int64,
    draining=np.int64,
    last_up=np.float64,
    last_down=np.float64,
    backlog=np.float64,
    # In the span of time being served; the last three include callees.
    arriving=np.float64,
    wait_mean=np.float64,
    wait_variance=np.float64,
    failing=np.float64,
)

# The truth about the last step. Shares and waits are averages over its time.
USAGE = record(
    outside=np.float64,  # requests from users
    arrived=np.float64,  # those, and calls from other services
    served=np.float64,
    late=np.float64,
    dropped=np.float64,
    wait_mean=np.float64,
    wait_square=np.float64,
    own_wait_square=np.float64,  # summed over requests, callees left out: who made them late
    pod_seconds=np.float64,
    ready_seconds=np.float64,
    starting_seconds=np.float64,
    settled=np.int64,  # pods that were ready throughout
)


class Services(NamedTuple):
    specs: Records  # [service]: what the scenario says, which is all that agents are told
    actual: Records  # [env, service]: the same, after the episode's mismatch
    calls: Records  # [call]
    deployments: Records  # [env, service]
    pods: Records  # [env, service, place in the stack]
    leaving: Records  # [env, service, place in line]: pods that drain
    usage: Records  # [env, service]
    longer: Floats  # [env, service, rung]: the episode's requests that waited past each rung


def build_services(scenario: AutoscaleScenario, size: int) -> tuple[Services, Cluster]:
    """Empty tables for `size` environments. Service i's pods are of class i."""
    services = scenario.services
    index = {service.name: i for i, service in enumerate(services)}
    calls = [(index[name], count) for s in services for name, count in s.calls.items()]

    specs = np.zeros(len(services), SERVICE)
    for spec, service in zip(specs, services, strict=True):
        for name in ("cpu", "idle_cpu", "startup_cpu"):
            spec[name] = getattr(service, name) / 1000
        for name in ("cpu_per_request", "replica_rps", "memory", "idle_memory", "busy_memory"):
            spec[name] = getattr(service, name)
        for name in ("startup", "startup_spread", "drain", "slo"):
            spec[name] = getattr(service, name)
        spec["workers"] = service.worker_count
        spec["shared_queue"] = service.balancer == "shared"
        spec["timeout"] = service.longest_wait
        spec["min_replicas"], spec["max_replicas"] = service.replicas.min, service.replicas.max
        spec["initial"] = -1 if service.replicas.initial is None else service.replicas.initial
    specs["probe"] = scenario.interval / math.ceil(scenario.interval / PROBE_PERIOD)
    specs["fastest"] = scenario.with_callees(lambda service: service.service_time)
    specs["work"] = scenario.with_callees(lambda service: service.cpu_per_request)
    specs["next_in_flow"] = [index[s.name] for s in reversed(scenario.callees_first())]
    specs["end_call"] = np.cumsum([len(service.calls) for service in services])
    specs["first_call"][1:] = specs["end_call"][:-1]

    shape = (size, len(services))
    most = max(service.replicas.max for service in services)
    # Every pod could be removed in each of the steps that a drain lasts.
    most_leaving = most * max(1, math.ceil(specs["drain"].max() / scenario.interval))
    tables = Services(
        specs=specs,
        actual=np.tile(specs, (size, 1)),
        calls=np.array(calls, CALL),
        deployments=np.zeros(shape, DEPLOYMENT),
        pods=np.zeros((*shape, most), BINDING),
        leaving=np.zeros((*shape, most_leaving), BINDING),
        usage=np.zeros(shape, USAGE),
        longer=np.zeros((*shape, RUNGS)),
    )
    return tables, build_cluster(scenario.node_groups(), services, size)
