"""A node's life: launched, booting, ready, draining, gone. It is billed through all of it."""

import math

from ..jit import inline, routine
from ..scenario.units import HOUR, INSTANT
from ..workloads.streams import uniform
from .cluster import ABSENT, BOOTING, DRAINING, READY
from .counting import update_domains
from .fleet import Fleet
from .pods import NOBODY, PENDING, RUNNING, STARTING, evict

_FAILURE_STREAM, _INTERRUPTION_STREAM = 2, 3


@inline
def has_fault(fleet: Fleet, env: int, pool: int, deadly: bool) -> bool:
    found, now = False, fleet.pods.ledgers[env].now
    for fault in fleet.faults[env]:
        found |= fault.pool == pool and fault.start <= now < fault.end and fault.kills >= deadly
    return found


@routine
def free_slot(fleet: Fleet, env: int, pool: int) -> int:
    """Where the pool's next node would go, or -1 if it is at its most or out of stock."""
    if fleet.sizes[env, pool, ABSENT] and not has_fault(fleet, env, pool, False):
        for node in range(fleet.pools[pool].first, fleet.pools[pool].end):
            if fleet.cluster.nodes[env, node].phase == ABSENT:
                return node
    return -1


@inline
def pool_size(fleet: Fleet, env: int, pool: int) -> int:
    """Its nodes that are ready or on their way."""
    return fleet.sizes[env, pool, READY] + fleet.sizes[env, pool, BOOTING]


@inline
def nodes_in(fleet: Fleet, env: int, phase: int) -> int:
    count = 0
    for pool in range(len(fleet.pools)):
        count += fleet.sizes[env, pool, phase]
    return count


@inline
def may_evict(fleet: Fleet, env: int, pod_class: int) -> bool:
    """Whether its disruption budget has room."""
    counts = fleet.pods.census[env, pod_class].pods
    return counts[PENDING] + counts[STARTING] < fleet.workloads[pod_class].budget


@routine
def set_phase(fleet: Fleet, env: int, node: int, phase: int) -> None:
    slot = fleet.cluster.nodes[env, node]
    fleet.sizes[env, slot.kind, slot.phase] -= 1
    fleet.sizes[env, slot.kind, phase] += 1
    slot.phase = phase
    if fleet.pods.constrained:
        update_domains(fleet.cluster, env)


@inline
def launch(fleet: Fleet, env: int, node: int) -> None:
    totals, machine, now = fleet.totals[env], fleet.machines[env, node], fleet.pods.ledgers[env].now
    set_phase(fleet, env, node, BOOTING)
    machine.ready_at = now + fleet.pools[fleet.cluster.nodes[env, node].kind].boot
    machine.gone_at, totals.last_launch, totals.launches = math.inf, now, totals.launches + 1


@inline
def join(fleet: Fleet, env: int, node: int) -> None:
    set_phase(fleet, env, node, READY)
    now = fleet.pods.ledgers[env].now
    fleet.pods.lists[env, node].changed = fleet.machines[env, node].ready_at = now
    fleet.pods.ledgers[env].epoch += 1


@inline
def drain(fleet: Fleet, env: int, node: int) -> None:
    totals = fleet.totals[env]
    set_phase(fleet, env, node, DRAINING)
    totals.last_drain, totals.drains = fleet.pods.ledgers[env].now, totals.drains + 1


@inline
def tick(fleet: Fleet, env: int, at_once: bool) -> None:
    """Bring the nodes up to the present. `at_once` spares them their boot and their faults."""
    for pool, own in enumerate(fleet.pools):
        for _ in range(own.min - pool_size(fleet, env, pool)):
            node = free_slot(fleet, env, pool)
            if node >= 0:
                launch(fleet, env, node)
        outage = has_fault(fleet, env, pool, True)
        if outage or own.failure or own.interruption or fleet.sizes[env, pool, BOOTING]:
            _age(fleet, env, pool, outage, at_once)
    # Pods on nodes that are gone count against the budgets of those on nodes that drain.
    for sweep in range(2 if nodes_in(fleet, env, DRAINING) else 0):
        for node, slot in enumerate(fleet.cluster.nodes[env]):
            if slot.phase == DRAINING:
                _evict_from(fleet, env, node, sweep == 1)


@inline
def _age(fleet: Fleet, env: int, pool: int, outage: bool, at_once: bool) -> None:
    totals, ledger, own = fleet.totals[env], fleet.pods.ledgers[env], fleet.pools[pool]
    for node in range(own.first, own.end):
        slot, machine = fleet.cluster.nodes[env, node], fleet.machines[env, node]
        if slot.phase == BOOTING and (at_once or machine.ready_at <= ledger.now + INSTANT):
            join(fleet, env, node)
        if slot.phase == ABSENT or at_once or not (outage or own.failure or own.interruption):
            continue
        # Luck belongs to the slot and the step, so every agent has the same.
        fails = outage or uniform(ledger.key, _FAILURE_STREAM, totals.step, node) < own.failure
        if fails or uniform(ledger.key, _INTERRUPTION_STREAM, totals.step, node) < own.interruption:
            totals.nodes_lost += machine.gone_at == math.inf
            machine.gone_at = min(machine.gone_at, ledger.now + (0.0 if fails else own.notice))
            set_phase(fleet, env, node, DRAINING)


@inline
def _evict_from(fleet: Fleet, env: int, node: int, by_budget: bool) -> None:
    pods, at = fleet.pods, fleet.pods.lists[env, node].first
    is_gone = fleet.machines[env, node].gone_at <= pods.ledgers[env].now + INSTANT
    while at != NOBODY and (is_gone or by_budget):
        row, pod, at = at, pods.table[env, at], pods.table[env, at].next
        if is_gone or pod.phase != RUNNING or may_evict(fleet, env, pod.pod_class):
            evict(pods, env, row)
    if pods.lists[env, node].pods == 0:
        set_phase(fleet, env, node, ABSENT)
        pods.ledgers[env].epoch += pods.constrained  # a spread has one domain fewer


@inline
def charge(fleet: Fleet, env: int, seconds: float) -> float:
    """Let a step of this length pass. Returns its bill."""
    totals, bill = fleet.totals[env], 0.0
    for pool, own in enumerate(fleet.pools):
        nodes = own.end - own.first - fleet.sizes[env, pool, ABSENT]
        bill += nodes * own.price * seconds / HOUR
        totals.node_seconds += nodes * seconds
    totals.bill, totals.step = totals.bill + bill, totals.step + 1
    fleet.pods.ledgers[env].now = totals.step * seconds
    return bill
