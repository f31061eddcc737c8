"""The pod table, and a pod's life: each change of phase is one function here.

    create -> PENDING -> assign -> STARTING -> run -> RUNNING -> terminate -> TERMINATING -> delete

`evict` makes a bound pod PENDING again, and `delete` ends any phase. Every row is in one list: its
node's, its queue's, that of the terminating pods, or that of the vacant rows.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..jit import Ints, Record, Records, inline, record, routine
from ..scenario.units import INSTANT
from ..structs import Struct
from .binding import bind, empty
from .cluster import GPU, Cluster

NOBODY = -1
VACANT, PENDING, STARTING, RUNNING, TERMINATING = range(5)
FRESH = math.inf  # the `due` of a pod that was just bound, until its workload sets it

POD = record(
    pod_class=np.int32,
    phase=np.int32,
    node=np.int32,  # while it is pending: the one that is nominated, or NOBODY
    number=np.int32,  # in its workload's order of arrival
    devices=np.int64,  # a bit for each GPU held
    since=np.float64,  # when it began to wait, or was bound
    due=np.float64,  # when it has started, or terminated
    leaves=np.float64,
    listed_in=np.int32,
    previous=np.int32,
    next=np.int32,
    victim=np.bool_,
)
# By falling priority, then by age. For a node, `changes` tells caches to let go.
LIST = record(first=np.int32, last=np.int32, pods=np.int32, changes=np.int32, changed=np.float64)
CENSUS = record(
    pods=(np.int32, TERMINATING + 1),  # by phase
    evictions=np.int64,
    epoch=np.int64,
    first_fit=np.int64,  # in that epoch, no earlier node takes one; NOBODY if none does
)
# Amounts are of the four built-in resources.
LEDGER = record(
    key=np.int64,
    now=np.float64,
    rows=np.int64,  # of the table, that have ever been in use
    current=np.int64,  # the pod that is to be placed, or NOBODY
    epoch=np.int64,  # grows whenever a pod that did not fit might
    waiting=np.int64,
    placed=np.int64,
    waited=np.float64,
    nodes_in_use=np.int64,
    held=(np.int64, GPU + 1),
    # The rest is for pods that arrive.
    pods=np.int64,
    arrived=np.int64,
    refused=np.int64,
    end=np.float64,
    patience=np.float64,
    next_leaves=np.float64,
    main=np.int64,  # the resource that counts: GPU, or CPU where there is none
    asked=np.int64,  # of the main resource, by all that have arrived
    held_seconds=np.float64,  # of the main resource
    capacity=(np.int64, GPU + 1),
)


class Pods(Struct):
    cluster: Cluster
    ledgers: Records  # [env]
    table: Records  # [env, pod]
    lists: Records  # [env, each node's, each queue's, the terminating, the vacant]
    census: Records  # [env, pod class]
    queues: Ints  # [pod class]: its place in `lists`
    terminating: int  # the same for the terminating pods; the vacant rows follow
    preempting: bool  # whether priorities differ at all
    constrained: bool  # whether one pod can bar another, or be what another waits for


def build_pods(cluster: Cluster, rows: int = 0, ranks: Sequence[Any] | None = None) -> Pods:
    """Pending pods queue by priority, then by their classes' `ranks`, then by age."""
    (size, nodes), classes = cluster.nodes.shape, cluster.classes
    keys = list(zip(-classes["priority"], ranks or [0] * len(classes), strict=True))
    places = {key: place for place, key in enumerate(sorted(set(keys)), start=nodes)}
    lists = np.zeros((size, nodes + len(places) + 2), LIST)
    lists["first"] = lists["last"] = NOBODY
    return Pods(
        cluster=cluster,
        ledgers=np.zeros(size, LEDGER),
        table=np.zeros((size, rows), POD),
        lists=lists,
        census=np.zeros((size, len(classes)), CENSUS),
        queues=np.array([places[key] for key in keys]),
        terminating=nodes + len(places),
        preempting=bool(np.ptp(classes["priority"])),
        constrained=bool((classes["first_hard"] < classes["first_soft"]).any()),
    )


def grown(table: Records, length: int) -> Records:
    """`table[env, row]`, or a copy with room for so many rows."""
    if length <= table.shape[1]:
        return table
    longer = np.zeros((len(table), length + length // 8), table.dtype)
    longer[:, : table.shape[1]] = table
    return longer


@inline
def clear(pods: Pods, env: int) -> None:
    """The caller has zeroed the ledger and the census."""
    empty(pods.cluster, env)
    pods.ledgers[env].epoch, pods.ledgers[env].current = 1, NOBODY
    for own in pods.lists[env]:
        own.first = own.last = NOBODY
        own.pods, own.changed, own.changes = 0, 0.0, own.changes + 1


@inline
def priority(pods: Pods, pod: Record) -> int:
    return pods.cluster.classes[pod.pod_class].priority


@inline
def create(pods: Pods, env: int, pod_class: int) -> int:
    ledger, row = pods.ledgers[env], pods.lists[env, pods.terminating + 1].last
    if row == NOBODY:
        row, ledger.rows = ledger.rows, ledger.rows + 1
    else:
        _unlink(pods, env, row)
    pod = pods.table[env, row]
    pod.pod_class, pod.node, pod.since = pod_class, NOBODY, ledger.now
    _link(pods, env, row, PENDING, pods.queues[pod_class])
    return row


@routine
def assign(pods: Pods, env: int, row: int, node: int, devices: int, count: int) -> None:
    """It and those behind it in the queue, which are of its class: `count` in all."""
    ledger, pod = pods.ledgers[env], pods.table[env, row]
    for _ in range(count):
        pod = pods.table[env, row]
        ledger.placed, ledger.waited = ledger.placed + 1, ledger.waited + ledger.now - pod.since
        pod.node, pod.devices, pod.since, pod.due = node, devices, ledger.now, FRESH
        behind = pod.next
        _move(pods, env, row, STARTING, node)
        row = behind
    _hold(pods, env, pod, count)


@inline
def run(pods: Pods, env: int, pod: Record) -> None:
    counts = pods.census[env, pod.pod_class].pods
    counts[STARTING], counts[RUNNING], pod.phase = (
        counts[STARTING] - 1,
        counts[RUNNING] + 1,
        RUNNING,
    )


@routine
def evict(pods: Pods, env: int, row: int) -> None:
    """Its row goes to the pod that replaces it."""
    pod = pods.table[env, row]
    _hold(pods, env, pod, -1)
    pod.node, pod.since = NOBODY, pods.ledgers[env].now
    pods.census[env, pod.pod_class].evictions += 1
    _move(pods, env, row, PENDING, pods.queues[pod.pod_class])


@inline
def terminate(pods: Pods, env: int, row: int, until: float) -> None:
    """It holds its resources until it is deleted, but keeps no node from going."""
    pods.table[env, row].due = until
    _move(pods, env, row, TERMINATING, pods.terminating)


@routine
def delete(pods: Pods, env: int, row: int) -> None:
    if pods.table[env, row].phase != PENDING:
        _hold(pods, env, pods.table[env, row], -1)
    _move(pods, env, row, VACANT, pods.terminating + 1)


@inline
def delete_terminated(pods: Pods, env: int) -> None:
    """Neighbours that are bound alike are unbound in one go."""
    table, at, alike = pods.table[env], pods.lists[env, pods.terminating].first, 0
    while at != NOBODY:
        row, pod, at = at, table[at], table[at].next
        if pod.due <= pods.ledgers[env].now + INSTANT:
            alike, other = alike + 1, table[max(at, 0)]
            same = other.node == pod.node and other.pod_class == pod.pod_class
            if at == NOBODY or not (same and other.devices == pod.devices and other.due == pod.due):
                _hold(pods, env, pod, -alike)
                alike = 0
            _move(pods, env, row, VACANT, pods.terminating + 1)


@routine
def _hold(pods: Pods, env: int, pod: Record, count: int) -> None:
    ledger = pods.ledgers[env]
    bind(pods.cluster, env, pod.pod_class, pod.node, pod.devices, count, 0)
    pods.lists[env, pod.node].changes += 1
    ledger.epoch += count < 0 or pods.constrained
    for resource in range(GPU + 1):
        ledger.held[resource] += count * pods.cluster.requests[pod.pod_class, resource, 0]


@inline
def _move(pods: Pods, env: int, row: int, phase: int, into: int) -> None:
    _count(pods, env, pods.table[env, row], -1)
    _unlink(pods, env, row)
    _link(pods, env, row, phase, into)


@inline
def _count(pods: Pods, env: int, pod: Record, change: int) -> None:
    ledger, own = pods.ledgers[env], pods.lists[env, pod.listed_in]
    own.pods, own.changed = own.pods + change, ledger.now
    pods.census[env, pod.pod_class].pods[pod.phase] += change
    if pod.phase == PENDING:
        ledger.waiting += change
    elif STARTING <= pod.phase <= RUNNING and own.pods == (change > 0):
        ledger.nodes_in_use += change


@inline
def _unlink(pods: Pods, env: int, row: int) -> None:
    pod = pods.table[env, row]
    _join(pods, env, pod.listed_in, pod.previous, pod.next)


@inline
def _link(pods: Pods, env: int, row: int, phase: int, into: int) -> None:
    pod, before, after = pods.table[env, row], pods.lists[env, into].last, NOBODY
    while pods.preempting and phase == STARTING and before != NOBODY:
        if priority(pods, pods.table[env, before]) >= priority(pods, pod):
            break
        before, after = pods.table[env, before].previous, before
    pod.phase, pod.listed_in = phase, into
    _join(pods, env, into, before, row)
    _join(pods, env, into, row, after)
    _count(pods, env, pod, 1)


@inline
def _join(pods: Pods, env: int, listed_in: int, before: int, after: int) -> None:
    if before == NOBODY:
        pods.lists[env, listed_in].first = after
    else:
        pods.table[env, before].next = after
    if after == NOBODY:
        pods.lists[env, listed_in].last = before
    else:
        pods.table[env, after].previous = before
