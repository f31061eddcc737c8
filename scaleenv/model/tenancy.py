"""Individual pods that arrive, and the list that each node keeps of its own."""

from dataclasses import replace

import numpy as np

from ..jit import Ints, Record, Records, inline, record
from ..structs import Struct
from .binding import bind, unbind
from .cluster import BINDING_FIELDS, GPU, Cluster

NOBODY = -1

POD = record(
    **BINDING_FIELDS,
    arrival=np.float64,
    lifetime=np.float64,
    since=np.float64,  # when it began to wait, or to run
    next_on_node=np.int32,
    victim=np.bool_,
)
# A node's pods are listed by falling priority, then by age. `changes` tells caches to let go.
HOST = record(first_pod=np.int32, changes=np.int32)

# One environment's progress. Amounts are of the four built-in resources.
LEDGER = record(
    key=np.int64,
    now=np.float64,
    end=np.float64,
    patience=np.float64,
    main=np.int64,  # the resource that counts: GPU, or CPU where there is none
    preempting=np.bool_,  # whether priorities differ at all
    pods=np.int64,
    arrived=np.int64,
    waiting=np.int64,
    running=np.int64,
    current=np.int64,  # the pod that is to be placed, or NOBODY
    next_due=np.float64,
    epoch=np.int64,  # grows whenever a pod that did not fit might
    placed=np.int64,
    refused=np.int64,
    preempted=np.int64,
    waited=np.float64,
    nodes_in_use=np.int64,
    asked=np.int64,  # of the main resource, by all that have arrived
    held_seconds=np.float64,  # of the main resource
    capacity=(np.int64, GPU + 1),
    held=(np.int64, GPU + 1),
)


class Pods(Struct):
    ledgers: Records  # [env]
    table: Records  # [env, pod], in order of arrival
    hosts: Records  # [env, node]
    waiting: Ints  # [env, place]: by falling priority, then by age
    running: Ints  # [env, place]: in no order
    blocked: Ints  # [env, pod class]: the last epoch in which it fitted nowhere
    demand: Ints  # [pod class]: what it adds to the load; nothing if no node could take it


def build_pods(cluster: Cluster, demand: Ints) -> Pods:
    size = len(cluster.nodes)
    return Pods(
        ledgers=np.zeros(size, LEDGER),
        table=np.zeros((size, 0), POD),
        hosts=np.zeros(cluster.nodes.shape, HOST),
        waiting=np.zeros((size, 0), np.int32),
        running=np.zeros((size, 0), np.int32),
        blocked=np.zeros((size, len(cluster.classes)), np.int64),
        demand=demand.copy(),
    )


def with_room_for(pods: Pods, count: int) -> Pods:
    """The same tables, grown if an episode of `count` pods needs it."""
    if count <= pods.table.shape[1]:
        return pods
    grown = {}
    for name in ("table", "waiting", "running"):
        old = getattr(pods, name)
        grown[name] = np.zeros((len(old), count + count // 8), old.dtype)
        grown[name][:, : old.shape[1]] = old
    return replace(pods, **grown)


@inline
def priority(cluster: Cluster, pod: Record) -> int:
    return cluster.classes[pod.pod_class].priority


@inline
def start(pods: Pods, cluster: Cluster, env: int, number: int, node: int, devices: int) -> None:
    ledger, table, host = pods.ledgers[env], pods.table[env], pods.hosts[env, node]
    pod = table[number]
    ledger.waited += ledger.now - pod.since
    pod.node, pod.devices, pod.since, pod.due = node, devices, ledger.now, ledger.now + pod.lifetime
    bind(cluster, env, pod)
    ledger.nodes_in_use += host.first_pod == NOBODY
    before, after = NOBODY, host.first_pod
    while after != NOBODY and priority(cluster, table[after]) >= priority(cluster, pod):
        before, after = after, table[after].next_on_node
    pod.next_on_node = after
    _link(table, host, before, number)

    pods.running[env, ledger.running] = number
    ledger.running += 1
    ledger.placed += 1
    ledger.next_due = min(ledger.next_due, pod.due)
    ledger.epoch += len(cluster.rules) > 0  # it may be the pod that another's rules wait for
    _hold(ledger, host, cluster.requests[pod.pod_class], 1)


@inline
def stop(pods: Pods, cluster: Cluster, env: int, number: int) -> None:
    ledger, table = pods.ledgers[env], pods.table[env]
    pod = table[number]
    host = pods.hosts[env, pod.node]
    unbind(cluster, env, pod)
    before, at = NOBODY, host.first_pod
    while at != number:
        before, at = at, table[at].next_on_node
    _link(table, host, before, pod.next_on_node)
    ledger.nodes_in_use -= host.first_pod == NOBODY

    place = 0
    while pods.running[env, place] != number:
        place += 1
    ledger.running -= 1
    pods.running[env, place] = pods.running[env, ledger.running]
    ledger.epoch += 1
    _hold(ledger, host, cluster.requests[pod.pod_class], -1)


@inline
def _link(table: Records, host: Record, before: int, number: int) -> None:
    if before == NOBODY:
        host.first_pod = number
    else:
        table[before].next_on_node = number


@inline
def _hold(ledger: Record, host: Record, request: Ints, pods: int) -> None:
    host.changes += 1
    for resource in range(len(ledger.held)):
        ledger.held[resource] += pods * request[resource, 0]
