"""A node's life: launched, booting, ready, draining, gone. It is billed through all of it."""

import math

from ..jit import Record, Records, inline, routine
from ..scenario.units import HOUR, INSTANT
from ..workloads.streams import uniform
from .binding import unbind
from .cluster import ABSENT, BOOTING, DRAINING, READY, Cluster
from .counting import update_domains
from .fleet import PENDING, VACANT, Fleet

_FAILURE_STREAM, _INTERRUPTION_STREAM = 2, 3


@inline
def is_struck(fleet: Fleet, env: int, pool: int, deadly: bool) -> bool:
    struck, now = False, fleet.books[env].now
    for fault in fleet.faults[env]:
        struck |= fault.pool == pool and fault.start <= now < fault.end and fault.kills >= deadly
    return struck


@routine
def free_slot(fleet: Fleet, cluster: Cluster, env: int, pool: int) -> int:
    """Where the pool's next node would go, or -1 if it is at its most or out of stock."""
    if not is_struck(fleet, env, pool, False):
        for node in range(fleet.pools[pool].first, fleet.pools[pool].end):
            if cluster.nodes[env, node].phase == ABSENT:
                return node
    return -1


@routine
def pool_size(fleet: Fleet, cluster: Cluster, env: int, pool: int) -> int:
    """Its nodes that are ready or on their way."""
    size = 0
    for node in range(fleet.pools[pool].first, fleet.pools[pool].end):
        size += cluster.nodes[env, node].phase in (READY, BOOTING)
    return size


@inline
def launch(fleet: Fleet, cluster: Cluster, env: int, node: int) -> None:
    books, machine, slot = fleet.books[env], fleet.machines[env, node], cluster.nodes[env, node]
    slot.phase, machine.pods, machine.gone_at = BOOTING, 0, math.inf
    machine.ready_at = machine.quiet_since = books.now + fleet.pools[slot.kind].boot
    books.last_launch, books.launches = books.now, books.launches + 1


@inline
def drain(fleet: Fleet, cluster: Cluster, env: int, node: int) -> None:
    books = fleet.books[env]
    cluster.nodes[env, node].phase = DRAINING
    books.last_drain, books.drains = books.now, books.drains + 1


@routine
def tick(fleet: Fleet, cluster: Cluster, roster: Records, env: int, at_once: bool) -> None:
    """Bring the nodes up to the present. `at_once` spares them their boot and their faults."""
    for pool in range(len(fleet.pools)):
        for _ in range(fleet.pools[pool].min - pool_size(fleet, cluster, env, pool)):
            node = free_slot(fleet, cluster, env, pool)
            if node >= 0:
                launch(fleet, cluster, env, node)
        _age(fleet, cluster, env, pool, at_once)
    _evict(fleet, cluster, roster, env)
    for node, machine in enumerate(fleet.machines[env]):
        slot = cluster.nodes[env, node]
        if slot.phase == DRAINING and machine.pods == 0:
            slot.phase = ABSENT
    update_domains(cluster, env)


@inline
def _age(fleet: Fleet, cluster: Cluster, env: int, pool: int, at_once: bool) -> None:
    books, own, outage = fleet.books[env], fleet.pools[pool], is_struck(fleet, env, pool, True)
    for node in range(own.first, own.end):
        slot, machine = cluster.nodes[env, node], fleet.machines[env, node]
        if slot.phase == BOOTING and (at_once or machine.ready_at <= books.now + INSTANT):
            slot.phase, machine.quiet_since = READY, books.now
        if slot.phase == ABSENT or at_once:
            continue
        # Luck belongs to the slot and the step, so every agent has the same.
        fails = outage or uniform(books.key, _FAILURE_STREAM, books.step, node) < own.failure
        if fails or uniform(books.key, _INTERRUPTION_STREAM, books.step, node) < own.interruption:
            books.nodes_lost += machine.gone_at == math.inf
            machine.gone_at = min(machine.gone_at, books.now + (0.0 if fails else own.notice))
            slot.phase = DRAINING


@inline
def _evict(fleet: Fleet, cluster: Cluster, roster: Records, env: int) -> None:
    """A node that is gone loses all its pods. One that drains, those that the budgets allow."""
    now, census, any_draining = fleet.books[env].now + INSTANT, fleet.census[env], False
    for count in census:
        count.pending = count.unavailable = 0
    for pod in roster:
        if pod.node >= 0 and cluster.nodes[env, pod.node].phase == DRAINING:
            any_draining = True
            if fleet.machines[env, pod.node].gone_at <= now:
                _remove(fleet, cluster, env, pod)
        if pod.node != VACANT:
            census[pod.pod_class].pending += pod.node == PENDING
            census[pod.pod_class].unavailable += pod.node == PENDING or pod.due > now
    for i in range(len(roster) if any_draining else 0):
        pod = roster[i]
        if pod.node >= 0 and cluster.nodes[env, pod.node].phase == DRAINING:
            count, serving = census[pod.pod_class], pod.due <= now
            if not serving or count.unavailable < fleet.tenants[pod.pod_class].budget:
                _remove(fleet, cluster, env, pod)
                count.pending, count.unavailable = count.pending + 1, count.unavailable + serving


@inline
def _remove(fleet: Fleet, cluster: Cluster, env: int, pod: Record) -> None:
    unbind(cluster, env, pod)
    note_pods(fleet, env, pod.node, -1)
    pod.node = PENDING
    fleet.books[env].evicted += fleet.tenants[pod.pod_class].worth
    fleet.books[env].evicted_pods += 1


@inline
def note_pods(fleet: Fleet, env: int, node: int, change: int) -> None:
    """Whoever binds or unbinds one of the roster's pods says so."""
    machine = fleet.machines[env, node]
    machine.pods, machine.quiet_since = machine.pods + change, fleet.books[env].now


@inline
def charge(fleet: Fleet, cluster: Cluster, env: int, seconds: float) -> float:
    """Let a step of this length pass. Returns its bill."""
    books, bill = fleet.books[env], 0.0
    for slot in cluster.nodes[env]:
        if slot.phase != ABSENT:
            bill += fleet.pools[slot.kind].price * seconds / HOUR
            books.node_seconds += seconds
    books.bill, books.step = books.bill + bill, books.step + 1
    books.now = books.step * seconds
    return bill
