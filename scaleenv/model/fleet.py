"""The tables of node pools. A pool owns a fixed range of the cluster's node slots.

The pods are in a **roster**: bindings [env, pod] that belong to the workload, whose `node` may also
be PENDING or VACANT, and whose `due` is when the pod will have started.
"""

import math
from collections.abc import Sequence

import numpy as np

from ..jit import Ints, Records, record
from ..scenario.pods import PodClass
from ..scenario.pools import HasPools
from ..scenario.units import DAY
from ..structs import Struct
from ..workloads.streams import Episode
from .cluster import ABSENT, Cluster, build_cluster

PENDING, VACANT = -1, -2
FRESH = math.inf  # the `due` of a pod that was just bound, until its workload sets it

POOL = record(
    first=np.int64,
    end=np.int64,
    min=np.int64,
    priority=np.int64,
    price=np.float64,  # dollars an hour, as are all prices and worths
    worth=np.float64,  # of what is allocatable
    capacity=(np.float64, 2),  # CPU and memory
    daemons=(np.float64, 2),
    boot=np.float64,
    notice=np.float64,
    spot=np.bool_,
    interruption=np.float64,  # chances in a step
    failure=np.float64,
)
FAULT = record(pool=np.int64, start=np.float64, end=np.float64, kills=np.bool_)
MACHINE = record(
    ready_at=np.float64,
    gone_at=np.float64,
    quiet_since=np.float64,  # when it last gained or lost a pod
    pods=np.int64,
)
TENANT = record(
    worth=np.float64,
    budget=np.int64,  # the most that evictions may leave unavailable
)
CENSUS = record(pending=np.int64, unavailable=np.int64, cursor=np.int64)

# An episode's clock, and its sums so far.
BOOKS = record(
    key=np.int64,
    step=np.int64,
    now=np.float64,
    time_of_day=np.float64,  # at the episode's start
    last_launch=np.float64,
    last_drain=np.float64,
    bill=np.float64,
    node_seconds=np.float64,
    launches=np.int64,
    drains=np.int64,
    nodes_lost=np.int64,
    evicted=np.float64,  # the worth of the pods that a drain or a fault removed
    evicted_pods=np.int64,
    masked=np.int64,
)


class Fleet(Struct):
    pools: Records
    tenants: Records  # [pod class]
    order: Ints  # the pod classes, in the queue's order
    faults: Records  # [env, fault on a pool]
    machines: Records  # [env, node]
    census: Records  # [env, pod class]
    books: Records  # [env]
    interval: float


def build_fleet(
    scenario: HasPools, classes: Sequence[PodClass], interval: float, size: int
) -> tuple[Fleet, Cluster]:
    groups, prices = scenario.node_groups(), scenario.prices
    cluster = build_cluster(groups, classes, size)
    cluster.nodes["phase"] = ABSENT
    pools = np.zeros(len(groups), POOL)
    pools["end"] = np.cumsum([group.count for group in groups])
    pools["first"][1:] = pools["end"][:-1]
    for row, pool, group in zip(pools, scenario.pools, groups, strict=True):
        for name in ("min", "priority", "capacity", "boot", "notice", "spot"):
            row[name] = getattr(pool, name)
        row["price"], row["worth"] = pool.hourly, prices.of(group.cpu, group.memory, group.gpus)
        row["interruption"] = -math.expm1(-pool.spot * pool.interruptions_per_day * interval / DAY)
        row["failure"] = -math.expm1(-pool.failures_per_day * interval / DAY)
    pools["daemons"] = [sum(getattr(d, x) for d in scenario.daemons) for x in ("cpu", "memory")]

    def rank(i: int) -> tuple[float, ...]:
        pod, by_size = classes[i], scenario.queue == "largest-first"
        return -pod.priority, *(-by_size * amount for amount in (pod.gpus, pod.memory, pod.cpu))

    order = np.array(sorted(range(len(classes)), key=rank), np.int64)
    tenants = np.zeros(len(classes), TENANT)
    tenants["worth"] = [prices.of(pod.cpu, pod.memory, pod.gpus) for pod in classes]
    tenants["budget"] = [2**40 if p.max_unavailable is None else p.max_unavailable for p in classes]
    struck = sum(fault.strikes(pool) for fault in scenario.faults for pool in scenario.pools)
    fleet = Fleet(
        pools=pools,
        tenants=tenants,
        order=order,
        faults=np.zeros((size, struck), FAULT),
        machines=np.zeros(cluster.nodes.shape, MACHINE),
        census=np.zeros((size, len(classes)), CENSUS),
        books=np.zeros(size, BOOKS),
        interval=float(interval),
    )
    return fleet, cluster


def open_books(
    fleet: Fleet, scenario: HasPools, row: int, episode: Episode, span: float, time_of_day: float
) -> None:
    """Begin an episode of `span` seconds: nothing spent, and its faults drawn."""
    fleet.books[row] = fleet.machines[row] = 0
    books, faults = fleet.books[row], []
    books["key"], books["time_of_day"] = episode.key("nodes"), time_of_day
    books["last_launch"] = books["last_drain"] = -math.inf
    for number, fault in enumerate(scenario.faults):
        latest = max(span - fault.duration, 0)
        drawn = episode.rng(f"fault {number}").uniform(min(fleet.interval, latest), latest)
        start = drawn if fault.start is None else fault.start
        struck = [i for i, pool in enumerate(scenario.pools) if fault.strikes(pool)]
        faults += [(i, start, start + fault.duration, fault.zone is not None) for i in struck]
    fleet.faults[row] = np.array(faults, FAULT)
