"""The tables of a batch of applications: services, their pods, and what the last step did."""

import numpy as np

from ..jit import Ints, Records, record
from ..scenario.autoscale import AutoscaleScenario
from ..structs import Struct
from .cluster import build_cluster
from .latency import MOMENTS
from .percentiles import BUCKETS
from .pods import Pods, build_pods
from .specs import describe

# One row for each environment. Time is `step * interval` seconds since the episode began.
CLOCK = record(step=np.int64, key=np.int64, time_of_day=np.float64)

# A service's pods are a stack: [0, ready) serve, [ready, bound) start, [bound, replicas) wait.
DEPLOYMENT = record(
    replicas=np.int64,
    bound=np.int64,
    ready=np.int64,
    evictions=np.int64,  # that the stack has been put in order after
    last_up=np.float64,
    last_down=np.float64,
    backlog=np.float64,
    last_clear=np.float64,  # when the first queue last had no backlog
    demand=np.float64,  # cores that a ready pod would use in this step, if it could
    retrying=np.float64,  # requests a second
    retries=np.float64,  # that a request comes to at present; `retrying` follows it
    # In the span of time being served.
    queues=np.int64,  # that are in use
    arriving=np.float64,  # retries left out
    answered=MOMENTS,  # the latency of the requests that are, callees included
    quick=MOMENTS,  # the part of them that meets no backlog
)

# Ready pods that are alike. With a queue each, far slower or newer ones are a second row.
QUEUE = record(
    pods=np.int64,
    part=np.float64,  # of the service's requests
    capacity=np.float64,  # requests a second
    throughput=np.float64,  # the same, unless callees hold the workers up
    servers=np.float64,
    cpu_per_request=np.float64,
    service_time=MOMENTS,
    backlog=np.float64,
    wait=np.float64,  # on average, the backlog left out
)

# A node's cores in a step.
NODE_CPU = record(
    free=np.float64,  # after all that its pods would use, so it may be below zero
    share=np.float64,  # what a pod can count on, over its request
    bursting=np.float64,  # the requests of pods that would use more
)

# The truth about the last step. Shares and latencies are averages over its time.
USAGE = record(
    outside=np.float64,  # requests from users
    arrived=np.float64,  # those, calls from other services, and retries
    retried=np.float64,
    served=np.float64,
    late=np.float64,
    dropped=np.float64,
    quick=MOMENTS,
    behind=MOMENTS,  # a backlog, or dropped
    slowest=np.float64,  # a bound on the latency of those
    p95=np.float64,
    p99=np.float64,
    own_wait_square=np.float64,  # summed over requests, callees left out: who made them late
    cpu_seconds=np.float64,  # that requests used
    pod_seconds=np.float64,
    ready_seconds=np.float64,
    starting_seconds=np.float64,
    settled=np.int64,  # pods that were ready throughout
)


class Services(Struct):
    specs: Records  # [service]: what the scenario says, which is all that agents are told
    actual: Records  # [env, service]: the same, after the episode's mismatch
    calls: Records  # [call]
    deployments: Records  # [env, service]
    queues: Records  # [env, service, 2]
    pods: Pods
    stacks: Ints  # [env, service, place]: rows of the pod table
    node_cpu: Records  # [env, node], with no nodes unless pods contend for CPU
    usage: Records  # [env, service]
    buckets: Records  # [env, service, bucket]: the episode's requests from users


def build_services(scenario: AutoscaleScenario, size: int) -> Services:
    """Empty tables for `size` environments. Service i's pods are of class i."""
    specs, calls = describe(scenario)
    cluster = build_cluster(scenario.node_groups(), scenario.services, size)
    shape, most = (size, len(specs)), specs["max_replicas"].max()
    # Every pod could be removed in each of the steps that a drain lasts.
    rows = specs["max_replicas"] @ (2 + np.ceil(specs["drain"] / scenario.interval))
    return Services(
        specs=specs,
        actual=np.tile(specs, (size, 1)),
        calls=calls,
        deployments=np.zeros(shape, DEPLOYMENT),
        queues=np.zeros((*shape, 2), QUEUE),
        pods=build_pods(cluster, int(rows), range(len(specs))),
        stacks=np.zeros((*shape, most), np.int32),
        node_cpu=np.zeros((size, cluster.nodes.shape[1] * specs["contends"].any()), NODE_CPU),
        usage=np.zeros(shape, USAGE),
        buckets=np.zeros((*shape, BUCKETS), MOMENTS),
    )
