"""What an agent sees of node pools: the totals, then a row for each pool."""

import math

import numpy as np

from ...control.pools import trial as what_if
from ...control.pools.rule import is_removable
from ...control.pools.trial import Trial
from ...control.pools.waste_cost import price_share, score, waste
from ...jit import Bools, Floats, Record, Records, inline, record, routine, step_kernel
from ...model.binding import refusal
from ...model.cluster import ABSENT, BOOTING, CPU, DRAINING, GPU, MEMORY, READY, Cluster
from ...model.fleet import Fleet
from ...model.fragmentation import fragmented
from ...model.node_life import free_slot, pool_size
from ...model.rules import INSUFFICIENT, NO_TOPOLOGY
from ...scenario.units import DAY, MINUTE
from ...structs import Struct
from ..features import elapsed, squash, write

TOTAL_FEATURES = (
    "unserved",
    "unserved_cpu",
    "unserved_memory",
    "unserved_gpu",
    "pending_barred",
    "pending_no_room",
    "pending_by_rules",
    "cpu_allocated",
    "memory_allocated",
    "gpu_allocated",
    "fragmentation",
    "spare",
    "booting",
    "draining",
    "demand_trend",
    "demand_peak",
    "since_launch",
    "since_drain",
    "day_sin",
    "day_cos",
)
POOL_FEATURES = (
    "can_add",
    "can_drain",
    "price_share",
    "dearness",
    "size",
    "spot",
    # A trial node.
    "takes_any",
    "takes",
    "takes_all",
    "cpu_waste",
    "memory_waste",
    "score",
    "worth_for_price",
    "overspend",
    "leaves_little",
    "replaces",
    # The node that a drain would pick.
    "utilization",
    "evicts",
    "quiet",
    "spare_after",
)
HEAD, WIDTH = len(TOTAL_FEATURES), len(POOL_FEATURES)
_TRIAL, _DRAIN = POOL_FEATURES.index("takes_any"), POOL_FEATURES.index("utilization")
_NO_TRIAL, _NO_DRAIN = (0.0,) * (_DRAIN - _TRIAL - 1), (0.0,) * (WIDTH - _DRAIN)
_MEMORY_TIME, _RECENT = 20 * MINUTE, 5 * MINUTE

# For each pool, the slots that the two actions would act on, or -1.
OFFER = record(add=np.int64, drain=np.int64, stuck=(np.int64, GPU + 1), stuck_price=np.float64)
# `demand` and the rest are the worth of all pods; `supply` is that of the nodes that will stay.
GAUGES = record(
    time=np.float64,
    demand=np.float64,
    average=np.float64,
    peak=np.float64,
    supply=np.float64,
    pending=np.int64,
    pending_worth=np.float64,
    nodes=(np.int64, ABSENT),  # by phase
    fragmentation=np.float64,
)


class Sight(Struct):
    offers: Records  # [env, pool]
    gauges: Records  # [env]
    typical: Records
    observations: Floats


@step_kernel
def observe(
    sight: Sight,
    fleet: Fleet,
    cluster: Cluster,
    roster: Records,
    trial: Trial,
    main: int,
    one_batch: bool,
    mask: Bools,
) -> None:
    for env, gauges in enumerate(sight.gauges):
        if not mask[env]:
            continue
        seen, books = sight.observations[env], fleet.books[env]
        _gauge(gauges, fleet, cluster, roster[env], env)
        what_if.begin(trial, fleet, roster[env], env)
        for pool, offer in enumerate(sight.offers[env]):
            node = -1 if one_batch else _emptiest(trial, fleet, cluster, roster[env], pool)
            row = _try_drain(offer, gauges, trial, fleet, cluster, roster[env], node)
            write(seen, HEAD + pool * WIDTH + _DRAIN, row)
        causes = _causes(fleet, cluster, env)
        shares = _shares(gauges, sight.typical, cluster, main, env)
        what_if.await_booting(trial, fleet, cluster)
        for pool in range(len(fleet.pools)):
            _describe_pool(sight.offers[env], gauges, trial, fleet, cluster, pool, one_batch, seen)

        day, nodes = 2.0 * math.pi * (books.time_of_day + books.now) / DAY, gauges.nodes
        write(seen, 0, _needs(trial, fleet, cluster) + causes + shares)
        pace = (
            _spare(gauges.supply, gauges.demand),
            squash(float(nodes[BOOTING])),
            squash(float(nodes[DRAINING])),
            squash(5.0 * (gauges.demand - gauges.average) / (gauges.average + 1e-9)),
            squash(5.0 * (gauges.peak - gauges.demand) / (gauges.peak + 1e-9)),
            elapsed(books.now - books.last_launch, _RECENT),
            elapsed(books.now - books.last_drain, _RECENT),
            math.sin(day),
            math.cos(day),
        )
        write(seen, HEAD - len(pace), pace)
        what_if.undo(trial, cluster, 0)


@inline
def _gauge(gauges: Record, fleet: Fleet, cluster: Cluster, roster: Records, env: int) -> None:
    gauges.demand = gauges.supply = gauges.pending_worth = 0.0
    gauges.pending = gauges.nodes[READY] = gauges.nodes[DRAINING] = gauges.nodes[BOOTING] = 0
    for pod in roster:
        if pod.node >= 0:
            gauges.demand += fleet.tenants[pod.pod_class].worth
    for pod_class, count in enumerate(fleet.census[env]):
        gauges.pending += count.pending
        gauges.pending_worth += count.pending * fleet.tenants[pod_class].worth
    gauges.demand += gauges.pending_worth
    for slot in cluster.nodes[env]:
        if slot.phase != ABSENT:
            gauges.nodes[slot.phase] += 1
            gauges.supply += fleet.pools[slot.kind].worth * (slot.phase != DRAINING)
    now = fleet.books[env].now
    weight = -math.expm1((gauges.time - now) / _MEMORY_TIME) if now > 0.0 else 1.0
    gauges.average += weight * (gauges.demand - gauges.average)
    gauges.peak = max(gauges.demand, gauges.peak + weight * (gauges.demand - gauges.peak))
    gauges.time = now


@inline
def _emptiest(trial: Trial, fleet: Fleet, cluster: Cluster, roster: Records, pool: int) -> int:
    env, best, least = trial.state[0].env, -1, math.inf
    for node in range(fleet.pools[pool].first, fleet.pools[pool].end):
        if cluster.nodes[env, node].phase == READY:
            share = what_if.utilization(fleet, cluster, env, node)
            if share <= least and is_removable(trial, fleet, cluster, roster, node):
                best, least = node, share
    return best


@inline
def _try_drain(
    offer: Record,
    gauges: Record,
    trial: Trial,
    fleet: Fleet,
    cluster: Cluster,
    roster: Records,
    node: int,
) -> tuple[float, ...]:
    offer.drain, offer.stuck_price = -1, 0.0
    if node < 0:
        return _NO_DRAIN
    env = trial.state[0].env
    pool, share = (
        fleet.pools[cluster.nodes[env, node].kind],
        what_if.utilization(fleet, cluster, env, node),
    )
    what_if.remove_node(trial, cluster, roster, node)
    evicts = what_if.worth_left(trial, fleet) / pool.price
    what_if.pack(trial, cluster, fleet.order, 0, len(trial.ends))
    if what_if.unserved(trial):
        offer.stuck_price = pool.price
        for resource in range(len(offer.stuck)):
            offer.stuck[resource] = what_if.amount_left(trial, cluster, resource)
    else:
        offer.drain = node
    what_if.undo(trial, cluster, 0)
    quiet = elapsed(fleet.books[env].now - fleet.machines[env, node].quiet_since, _RECENT)
    return share, min(evicts, 1.0), quiet, _spare(gauges.supply - pool.worth, gauges.demand)


@routine
def _describe_pool(
    offers: Records,
    gauges: Record,
    trial: Trial,
    fleet: Fleet,
    cluster: Cluster,
    pool: int,
    one_batch: bool,
    seen: Floats,
) -> None:
    env, own, at = trial.state[0].env, fleet.pools[pool], HEAD + pool * WIDTH
    before, pods, worth = (
        what_if.mark(trial),
        what_if.unserved(trial),
        what_if.worth_left(trial, fleet),
    )
    size, node = pool_size(fleet, cluster, env, pool), free_slot(fleet, cluster, env, pool)
    taken: tuple[float, ...] = _NO_TRIAL
    if node >= 0 and pods and what_if.add_node(trial, cluster, fleet.order, node):
        left, cheapest = what_if.worth_left(trial, fleet), own.price
        for other in fleet.pools:
            cheapest = min(cheapest, other.price)
        unscheduled = what_if.unserved(trial) / pods
        taken = (
            1.0,
            1.0 - left / worth,
            1.0 if unscheduled == 0.0 else 0.0,
            max(waste(fleet, cluster, env, node, CPU), 0.0),
            max(waste(fleet, cluster, env, node, MEMORY), 0.0),
            score((1.0, 1.0), False, fleet, cluster, env, node, unscheduled) / 2.0,
            min((worth - left) / own.price, 2.0) - 1.0,
            squash((own.price - worth + left) / cheapest),
            max(1.0 - left / (2.0 * cheapest), 0.0) if unscheduled else 0.0,
        )
    elif one_batch:
        node = -1
    what_if.undo(trial, cluster, before)
    offers[pool].add = node
    standing = (
        1.0 if node >= 0 else 0.0,
        1.0 if offers[pool].drain >= 0 else 0.0,
        price_share(fleet, pool),
        squash(2.0 * (own.price / own.worth - 1.0)),
        size / (own.end - own.first),
        1.0 if own.spot else 0.0,
    )
    saving = 0.0 if gauges.nodes[BOOTING] else _saving(offers, cluster, pool, own.price)
    write(seen, at, standing + taken + (saving,))


@inline
def _saving(offers: Records, cluster: Cluster, pool: int, price: float) -> float:
    """The share of a node's price saved, if this one took the pods that keep it from a drain."""
    best = 0.0
    for offer in offers:
        has_room = offer.stuck_price > price
        for resource in range(len(offer.stuck)):
            has_room &= offer.stuck[resource] <= cluster.allocatable[pool, resource]
        if has_room:
            best = max(best, 1.0 - price / offer.stuck_price)
    return best


@inline
def _needs(trial: Trial, fleet: Fleet, cluster: Cluster) -> tuple[float, ...]:
    def in_nodes(resource: int) -> float:
        largest = 1
        for amount in cluster.allocatable[:, resource]:
            largest = max(largest, amount)
        return squash(what_if.amount_left(trial, cluster, resource) / largest)

    return squash(what_if.unserved(trial) / 4.0), in_nodes(CPU), in_nodes(MEMORY), in_nodes(GPU)


@inline
def _causes(fleet: Fleet, cluster: Cluster, env: int) -> tuple[float, ...]:
    """Pending pods, by the furthest filter that some node lets them reach."""
    barred = no_room = by_rules = 0
    for pod_class, count in enumerate(fleet.census[env]):
        furthest = 0
        for node in range(cluster.nodes.shape[1] if count.pending else 0):
            furthest = max(furthest, refusal(cluster, env, pod_class, node))
        barred += count.pending * (furthest < INSUFFICIENT)
        no_room += count.pending * (INSUFFICIENT <= furthest < NO_TOPOLOGY)
        by_rules += count.pending * (furthest >= NO_TOPOLOGY)
    return squash(barred / 4.0), squash(no_room / 4.0), squash(by_rules / 4.0)


@inline
def _shares(
    gauges: Record, typical: Records, cluster: Cluster, main: int, env: int
) -> tuple[float, ...]:
    """Of the ready nodes: what is allocated, and the fragmented part of the rest."""

    def allocated(resource: int) -> float:
        total = used = 0
        for node, slot in enumerate(cluster.nodes[env]):
            if slot.phase == READY:
                total += cluster.allocatable[slot.kind, resource]
                used += what_if.requested(cluster, env, node, resource)
        return used / max(total, 1)

    idle, unusable = 0, 0.0
    for node, slot in enumerate(cluster.nodes[env]):
        if slot.phase == READY:
            idle += cluster.free[env, node, main, 0]
            unusable += fragmented(cluster, typical, main, env, node)
    gauges.fragmentation = min(unusable / max(idle, 1), 1.0)
    return allocated(CPU), allocated(MEMORY), allocated(GPU), gauges.fragmentation


@inline
def _spare(supply: float, demand: float) -> float:
    """0 where the nodes are worth 1.3 times the pods, as they are when they are well packed."""
    return squash(4.0 * (supply - 1.3 * demand) / (demand + 1e-9))
