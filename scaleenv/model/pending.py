"""The queue of pending pods, and the passing of time until one of them can be placed."""

import math

from ..jit import Bools, inline, kernel, step_kernel
from .binding import empty, first_fit
from .cluster import Cluster
from .preemption import choose_victims
from .tenancy import NOBODY, Pods, priority, stop


@kernel
def begin(pods: Pods, cluster: Cluster, env: int) -> None:
    """The caller has zeroed the ledger, and filled in the episode's pods and nodes."""
    ledger = pods.ledgers[env]
    ledger.next_due = math.inf
    empty(cluster, env)
    for pod_class in range(pods.blocked.shape[1]):
        pods.blocked[env, pod_class] = -1
    for node in range(pods.hosts.shape[1]):
        pods.hosts[env, node].first_pod = NOBODY
        pods.hosts[env, node].changes += 1
        for resource in range(len(ledger.capacity)):
            ledger.capacity[resource] += cluster.free[env, node, resource, 0]


@step_kernel
def call_next(pods: Pods, cluster: Cluster, mask: Bools) -> None:
    """Make `current` the next pod that some node takes, or NOBODY if the episode is over."""
    for env in range(len(mask)):
        ledger = pods.ledgers[env]
        while mask[env]:
            ledger.current = _first_that_fits(pods, cluster, env)
            if ledger.current != NOBODY or not _next_event(pods, cluster, env):
                break


@inline
def _first_that_fits(pods: Pods, cluster: Cluster, env: int) -> int:
    ledger, waiting = pods.ledgers[env], pods.waiting[env]
    for place in range(ledger.waiting):
        number = waiting[place]
        pod_class = pods.table[env, number].pod_class
        if pods.blocked[env, pod_class] == ledger.epoch:
            continue
        if first_fit(cluster, env, pod_class, 0) < 0:
            node = choose_victims(pods, cluster, env, pod_class) if ledger.preempting else NOBODY
            if node == NOBODY:
                pods.blocked[env, pod_class] = ledger.epoch
                continue
            _evict_victims(pods, cluster, env, node)  # they queue behind this pod
        ledger.waiting -= 1
        for later in range(place, ledger.waiting):
            waiting[later] = waiting[later + 1]
        return number
    return NOBODY


@inline
def _evict_victims(pods: Pods, cluster: Cluster, env: int, node: int) -> None:
    at = pods.hosts[env, node].first_pod
    while at != NOBODY:
        pod = pods.table[env, at]
        if pod.victim:
            stop(pods, cluster, env, at)
            _enqueue(pods, cluster, env, at)
            pods.ledgers[env].preempted += 1
        at = pod.next_on_node


@inline
def _enqueue(pods: Pods, cluster: Cluster, env: int, number: int) -> None:
    ledger, table, waiting = pods.ledgers[env], pods.table[env], pods.waiting[env]
    table[number].since = ledger.now
    place, own = ledger.waiting, priority(cluster, table[number])
    while place > 0 and priority(cluster, table[waiting[place - 1]]) < own:
        waiting[place] = waiting[place - 1]
        place -= 1
    waiting[place] = number
    ledger.waiting += 1


@inline
def _next_event(pods: Pods, cluster: Cluster, env: int) -> bool:
    """Go on to the next departure or arrival. False at the episode's end."""
    ledger = pods.ledgers[env]
    arrival = pods.table[env, ledger.arrived].arrival if ledger.arrived < ledger.pods else math.inf
    over = min(arrival, ledger.next_due) > ledger.end
    then = min(arrival, ledger.next_due, ledger.end)
    ledger.held_seconds += ledger.held[ledger.main] * (then - ledger.now)
    ledger.now = then
    _give_up(pods, env, over)
    if over:
        return False
    if ledger.next_due <= arrival:
        _depart(pods, cluster, env)
    else:
        ledger.asked += pods.demand[pods.table[env, ledger.arrived].pod_class]
        _enqueue(pods, cluster, env, ledger.arrived)
        ledger.arrived += 1
    return True


@inline
def _give_up(pods: Pods, env: int, everyone: bool) -> None:
    ledger, waiting, staying = pods.ledgers[env], pods.waiting[env], 0
    for place in range(ledger.waiting):
        waited = ledger.now - pods.table[env, waiting[place]].since
        if everyone or waited > ledger.patience:
            ledger.refused += 1
            ledger.waited += min(waited, ledger.patience)
        else:
            waiting[staying] = waiting[place]
            staying += 1
    ledger.waiting = staying


@inline
def _depart(pods: Pods, cluster: Cluster, env: int) -> None:
    ledger = pods.ledgers[env]
    ledger.next_due = math.inf
    # Backwards, because stopping a pod moves the last one into its place.
    for place in range(ledger.running - 1, -1, -1):
        number = pods.running[env, place]
        due = pods.table[env, number].due
        if due <= ledger.now:
            stop(pods, cluster, env, number)
        else:
            ledger.next_due = min(ledger.next_due, due)
