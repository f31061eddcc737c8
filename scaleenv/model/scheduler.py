"""Every environment's scheduler: queue, filter, preempt, bind. Its caller scores the nodes."""

import math

from ..jit import Record, inline, routine
from .binding import bind, first_fit, fits, tightest_devices
from .pods import NOBODY, Pods, assign, evict, priority

_FEWEST_CANDIDATES = 100
_SHIFT = 2**31  # so that every victim adds to the sum, whatever its priority's sign

# The top victim's priority, the priorities' sum, the victims, and minus the top one's start.
Harm = tuple[int, int, int, float]


@inline
def next_pod(pods: Pods, env: int) -> int:
    """Make `current` the first pending pod that a node takes. Returns that node, or NOBODY."""
    ledger, nodes = pods.ledgers[env], pods.cluster.nodes.shape[1]
    queues = pods.terminating - nodes
    for queue in range(queues if ledger.waiting else 0):
        ledger.current = pods.lists[env, nodes + queue].first
        while ledger.current != NOBODY:
            pod = pods.table[env, ledger.current]
            node = _first_node(pods, env, pod.pod_class)
            if node != NOBODY:
                return node
            # Where each class has its own queue, the rest of this one fits no better.
            ledger.current = NOBODY if queues == len(pods.queues) else pod.next
    ledger.current = NOBODY
    return NOBODY


@inline
def bind_to(pods: Pods, env: int, row: int, node: int, count: int) -> None:
    """On the node's tightest devices."""
    pod_class = pods.cluster.classes[pods.table[env, row].pod_class]
    assign(
        pods, env, row, node, tightest_devices(pods.cluster.devices[env, node], pod_class), count
    )


@inline
def _first_node(pods: Pods, env: int, pod_class: int) -> int:
    census, epoch = pods.census[env, pod_class], pods.ledgers[env].epoch
    if census.epoch != epoch:
        census.epoch, census.first_fit = epoch, 0
    if census.first_fit != NOBODY:
        census.first_fit = first_fit(pods.cluster, env, pod_class, census.first_fit)
        may_preempt = pods.preempting and pods.cluster.classes[pod_class].preempts
        if census.first_fit == NOBODY and may_preempt:
            return _preempt(pods, env, pod_class)
    return census.first_fit


@routine
def _preempt(pods: Pods, env: int, pod_class: int) -> int:
    """Make room on the node where that does the least harm, as kube-scheduler does."""
    nodes = pods.cluster.nodes.shape[1]
    wanted = max(nodes // 10, _FEWEST_CANDIDATES)
    best, least = NOBODY, (2**62, 0, 0, math.inf)
    for node in range(nodes):
        harm = _mark_victims(pods, env, pod_class, node)
        if harm[2] > 0:
            if harm < least:
                best, least = node, harm
            wanted -= 1
            if wanted == 0:
                break
    at = NOBODY if best == NOBODY else pods.lists[env, best].first
    while at != NOBODY:
        row, at = at, pods.table[env, at].next
        if pods.table[env, row].victim:
            evict(pods, env, row)
    return best


@inline
def _mark_victims(pods: Pods, env: int, pod_class: int, node: int) -> Harm:
    """Remove all the lesser pods, then put back those that leave room, the most important first."""
    table, own = pods.table[env], pods.cluster.classes[pod_class].priority
    first = at = pods.lists[env, node].first
    while at != NOBODY:
        table[at].victim = priority(pods, table[at]) < own
        _pretend(pods, env, table[at], -1)
        at = table[at].next
    helps, started = _fits(pods, env, pod_class, node), 0.0
    at, top, total, victims = first, 0, 0, 0
    while at != NOBODY:
        pod = table[at]
        _pretend(pods, env, pod, 1)
        pod.victim = pod.victim and helps and not _fits(pods, env, pod_class, node)
        _pretend(pods, env, pod, -1)
        if pod.victim:
            if victims == 0:
                top, started = priority(pods, pod), pod.since
            total, victims = total + priority(pods, pod) + _SHIFT, victims + 1
        at = pod.next
    while first != NOBODY:
        _pretend(pods, env, table[first], 1)
        first = table[first].next
    return top, total, victims, -started


@routine
def _pretend(pods: Pods, env: int, pod: Record, count: int) -> None:
    if pod.victim:
        bind(pods.cluster, env, pod.pod_class, pod.node, pod.devices, count, 0)


@routine
def _fits(pods: Pods, env: int, pod_class: int, node: int) -> bool:
    return fits(pods.cluster, env, pod_class, node)
