"""What an agent sees of node pools: the totals, then a row for each pool."""

import math

import numpy as np

from ...control.pools import trial as what_if
from ...control.pools.trial import Trial
from ...control.pools.waste_cost import score, waste
from ...jit import Bools, Floats, Ints, Record, Records, inline, record, single, step_kernel
from ...model.binding import refusal
from ...model.cluster import BOOTING, CPU, DRAINING, GPU, MEMORY, READY, Cluster
from ...model.fleet import Fleet
from ...model.fragmentation import fragmented
from ...model.node_life import free_slot, nodes_in, pool_size
from ...model.pods import PENDING, RUNNING, STARTING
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
# `demand` and the rest are the price of all pods; `supply` is that of the nodes that will stay.
GAUGES = record(
    time=np.float64,
    demand=np.float64,
    average=np.float64,
    peak=np.float64,
    supply=np.float64,
    pending_price=np.float64,
    fragmentation=np.float64,
    booting=np.int64,
)
_CACHED = record(fragmented=np.float64, changes=np.int64)


class Observer(Struct):
    offers: Records  # [env, pool]
    gauges: Records  # [env]
    nodes: Records  # [env, node]
    typical: Records
    largest: Ints  # [resource]: of any node
    cheapest: float
    main: int
    one_batch: bool
    observations: Floats


def build_observer(fleet: Fleet, typical: Records, main: int, one_batch: bool) -> Observer:
    size, pools = fleet.sizes.shape[:2]
    return Observer(
        offers=np.zeros((size, pools), OFFER),
        gauges=np.zeros(size, GAUGES),
        nodes=np.zeros(fleet.machines.shape, _CACHED),
        typical=typical,
        largest=np.maximum(fleet.cluster.allocatable.max(axis=0), 1),
        cheapest=fleet.pools["price"].min(),
        main=main,
        one_batch=one_batch,
        observations=np.zeros((size, HEAD + pools * WIDTH), np.float32),
    )


@step_kernel
def observe(observer: Observer, trial: Trial, mask: Bools) -> None:
    fleet = trial.fleet
    for env, gauges in enumerate(observer.gauges):
        if not mask[env]:
            continue
        seen, totals, now = (
            observer.observations[env],
            fleet.totals[env],
            fleet.pods.ledgers[env].now,
        )
        _gauge(gauges, fleet, env)
        for pool, offer in enumerate(observer.offers[env]):
            node = -1 if observer.one_batch else _emptiest(trial, env, pool)
            write(seen, HEAD + pool * WIDTH + _DRAIN, _try_drain(offer, gauges, trial, env, node))
        standing = _causes(fleet, env) + _shares(observer, fleet, env)
        what_if.want_pending(trial, env)
        if what_if.unserved(trial, env):
            what_if.await_booting(trial, env)
        for pool in range(len(fleet.pools)):
            write(seen, HEAD + pool * WIDTH, _describe_pool(observer, trial, env, pool))
        day = single(2.0 * math.pi * (totals.time_of_day + now) / DAY)
        pace = (
            _spare(gauges.supply, gauges.demand),
            squash(float(gauges.booting)),
            squash(float(nodes_in(fleet, env, DRAINING))),
            squash(5.0 * (gauges.demand - gauges.average) / (gauges.average + 1e-9)),
            squash(5.0 * (gauges.peak - gauges.demand) / (gauges.peak + 1e-9)),
            elapsed(now - totals.last_launch, _RECENT),
            elapsed(now - totals.last_drain, _RECENT),
            np.float64(math.sin(day)),
            np.float64(math.cos(day)),
        )
        write(seen, 0, _needs(observer, trial, env) + standing + pace)
        what_if.undo(trial, env, 0)


@inline
def _gauge(gauges: Record, fleet: Fleet, env: int) -> None:
    gauges.demand = gauges.supply = gauges.pending_price = 0.0
    for pod_class, census in enumerate(fleet.pods.census[env]):
        price, counts = fleet.workloads[pod_class].price, census.pods
        gauges.pending_price += counts[PENDING] * price
        gauges.demand += (counts[PENDING] + counts[STARTING] + counts[RUNNING]) * price
    for pool, own in enumerate(fleet.pools):
        gauges.supply += own.allocatable_price * pool_size(fleet, env, pool)
    gauges.booting, now = nodes_in(fleet, env, BOOTING), fleet.pods.ledgers[env].now
    weight = -math.expm1((gauges.time - now) / _MEMORY_TIME) if now > 0.0 else 1.0
    gauges.average += weight * (gauges.demand - gauges.average)
    gauges.peak = max(gauges.demand, gauges.peak + weight * (gauges.demand - gauges.peak))
    gauges.time = now


@inline
def _emptiest(trial: Trial, env: int, pool: int) -> int:
    fleet, best, least = trial.fleet, -1, math.inf
    node, ready = fleet.pools[pool].first, fleet.sizes[env, pool, READY]
    while ready:
        if fleet.cluster.nodes[env, node].phase == READY:
            share, ready = what_if.utilization(fleet, env, node), ready - 1
            if share <= least and what_if.is_removable(trial, env, node):
                best, least = node, share
        node += 1
    return best


@inline
def _try_drain(
    offer: Record, gauges: Record, trial: Trial, env: int, node: int
) -> tuple[float, ...]:
    fleet, offer.drain, offer.stuck_price = trial.fleet, -1, 0.0
    if node < 0:
        return _NO_DRAIN
    pool, share = (
        fleet.pools[fleet.cluster.nodes[env, node].kind],
        what_if.utilization(fleet, env, node),
    )
    what_if.remove_node(trial, env, node)
    evicts = what_if.price_left(trial, env) / pool.price
    what_if.pack_anywhere(trial, env, fleet.order)
    if what_if.unserved(trial, env):
        offer.stuck_price = pool.price
        for resource in range(GPU + 1):
            offer.stuck[resource] = what_if.amount_left(trial, env, resource)
    else:
        offer.drain = node
    what_if.undo(trial, env, 0)
    quiet = elapsed(gauges.time - fleet.pods.lists[env, node].changed, _RECENT)
    return (
        share,
        min(evicts, 1.0),
        quiet,
        _spare(gauges.supply - pool.allocatable_price, gauges.demand),
    )


@inline
def _describe_pool(observer: Observer, trial: Trial, env: int, pool: int) -> tuple[float, ...]:
    fleet, offers, cheapest = trial.fleet, observer.offers[env], observer.cheapest
    own, before, pods = fleet.pools[pool], what_if.mark(trial, env), what_if.unserved(trial, env)
    size, node = pool_size(fleet, env, pool), free_slot(fleet, env, pool)
    price = what_if.price_left(trial, env) if pods else 0.0
    taken: tuple[float, ...] = _NO_TRIAL
    if node >= 0 and pods and what_if.add_node(trial, env, fleet.order, node):
        left, unscheduled = what_if.price_left(trial, env), what_if.unserved(trial, env) / pods
        taken = (
            1.0,
            1.0 - left / price,
            1.0 if unscheduled == 0.0 else 0.0,
            max(waste(fleet, env, node, CPU), 0.0),
            max(waste(fleet, env, node, MEMORY), 0.0),
            score((1.0, 1.0), False, fleet, env, node, unscheduled) / 2.0,
            min((price - left) / own.price, 2.0) - 1.0,
            squash((own.price - price + left) / cheapest),
            max(1.0 - left / (2.0 * cheapest), 0.0) if unscheduled else 0.0,
        )
    elif observer.one_batch:
        node = -1
    what_if.undo(trial, env, before)
    offers[pool].add = node
    standing = (
        1.0 if node >= 0 else 0.0,
        1.0 if offers[pool].drain >= 0 else 0.0,
        own.price_share,
        squash(2.0 * (own.price / own.allocatable_price - 1.0)),
        size / (own.end - own.first),
        1.0 if own.spot else 0.0,
    )
    saving = (
        0.0 if observer.gauges[env].booting else _saving(offers, fleet.cluster, pool, own.price)
    )
    return standing + taken + (saving,)


@inline
def _saving(offers: Records, cluster: Cluster, pool: int, price: float) -> float:
    """The share of a node's price saved, if this one took the pods that keep it from a drain."""
    best = 0.0
    for offer in offers:
        has_room = offer.stuck_price > price
        for resource in range(GPU + 1 if has_room else 0):
            has_room &= offer.stuck[resource] <= cluster.allocatable[pool, resource]
        if has_room:
            best = max(best, 1.0 - price / offer.stuck_price)
    return best


@inline
def _needs(observer: Observer, trial: Trial, env: int) -> tuple[float, ...]:
    cpu = what_if.amount_left(trial, env, CPU) / observer.largest[CPU]
    memory = what_if.amount_left(trial, env, MEMORY) / observer.largest[MEMORY]
    gpu = what_if.amount_left(trial, env, GPU) / observer.largest[GPU]
    return squash(what_if.unserved(trial, env) / 4.0), squash(cpu), squash(memory), squash(gpu)


@inline
def _causes(fleet: Fleet, env: int) -> tuple[float, ...]:
    """Pending pods, by the furthest filter that some node lets them reach."""
    barred = no_room = by_rules = 0
    for pod_class, census in enumerate(fleet.pods.census[env]):
        furthest, pending = 0, census.pods[PENDING]
        for node in range(fleet.machines.shape[1] if pending else 0):
            furthest = max(furthest, refusal(fleet.cluster, env, pod_class, node))
            if furthest >= (NO_TOPOLOGY if fleet.pods.constrained else INSUFFICIENT):
                break
        barred += pending * (furthest < INSUFFICIENT)
        no_room += pending * (INSUFFICIENT <= furthest < NO_TOPOLOGY)
        by_rules += pending * (furthest >= NO_TOPOLOGY)
    return squash(barred / 4.0), squash(no_room / 4.0), squash(by_rules / 4.0)


@inline
def _shares(observer: Observer, fleet: Fleet, env: int) -> tuple[float, ...]:
    """Of the ready nodes: what is allocated, and the fragmented part of the rest."""
    cluster, main = fleet.cluster, observer.main
    cpu, memory, gpu, unusable = 0, 0, 0, 0.0
    for node, slot in enumerate(cluster.nodes[env]):
        if slot.phase == READY:
            free, cached = cluster.free[env, node], observer.nodes[env, node]
            cpu, memory, gpu = cpu + free[CPU, 0], memory + free[MEMORY, 0], gpu + free[GPU, 0]
            if cached.changes != fleet.pods.lists[env, node].changes:
                cached.changes = fleet.pods.lists[env, node].changes
                cached.fragmented = fragmented(cluster, observer.typical, main, env, node)
            unusable += cached.fragmented
    share = observer.gauges[env].fragmentation = min(
        unusable / max(gpu if main == GPU else cpu, 1), 1.0
    )
    return (
        _allocated(fleet, env, CPU, cpu),
        _allocated(fleet, env, MEMORY, memory),
        _allocated(fleet, env, GPU, gpu),
        share,
    )


@inline
def _allocated(fleet: Fleet, env: int, resource: int, free: int) -> float:
    total = 0
    for pool in range(len(fleet.pools)):
        total += fleet.sizes[env, pool, READY] * fleet.cluster.allocatable[pool, resource]
    return (total - free) / max(total, 1)


@inline
def _spare(supply: float, demand: float) -> float:
    """0 where the nodes are priced at 1.3 times the pods, as they are when they are well packed."""
    return squash(4.0 * (supply - 1.3 * demand) / (demand + 1e-9))
