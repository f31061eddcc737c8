"""The tables of node pools. A pool owns a fixed range of the cluster's node slots."""

import math
from collections.abc import Sequence

import numpy as np

from ..jit import Ints, Records, record
from ..scenario.pods import PodClass
from ..scenario.pools import HasPools
from ..scenario.units import DAY
from ..structs import Struct
from ..workloads.streams import Episode
from .cluster import ABSENT, SET_ASIDE, Cluster, build_cluster
from .pods import Pods, build_pods

# Prices are in dollars an hour.
POOL = record(
    first=np.int64,
    end=np.int64,
    min=np.int64,
    priority=np.int64,
    price=np.float64,
    price_share=np.float64,  # of all pools' prices
    allocatable_price=np.float64,  # what pods that filled a node would be priced at
    capacity=(np.float64, 2),  # CPU and memory
    daemons=(np.float64, 2),
    boot=np.float64,
    notice=np.float64,
    spot=np.bool_,
    interruption=np.float64,  # chances in a step
    failure=np.float64,
)
FAULT = record(pool=np.int64, start=np.float64, end=np.float64, kills=np.bool_)
MACHINE = record(ready_at=np.float64, gone_at=np.float64)
WORKLOAD = record(
    price=np.float64,  # of a pod's requests
    budget=np.int64,  # the most that evictions may leave unavailable
)
TOTALS = record(
    step=np.int64,
    time_of_day=np.float64,  # at the episode's start
    last_launch=np.float64,
    last_drain=np.float64,
    bill=np.float64,
    node_seconds=np.float64,
    launches=np.int64,
    drains=np.int64,
    nodes_lost=np.int64,
    masked=np.int64,
)


class Fleet(Struct):
    pods: Pods
    cluster: Cluster
    pools: Records
    workloads: Records  # [pod class]
    order: Ints  # the pod classes, in the queue's order
    faults: Records  # [env, fault on a pool]
    machines: Records  # [env, node]
    sizes: Ints  # [env, pool, phase]: its slots
    asked: Ints  # [env, pod class]: pods that are about to be created
    totals: Records  # [env]
    interval: float
    budgeted: bool  # whether any class has a disruption budget


def build_fleet(
    scenario: HasPools, classes: Sequence[PodClass], interval: float, size: int
) -> Fleet:
    groups, prices = scenario.node_groups(), scenario.prices
    pools = np.zeros(len(groups), POOL)
    pools["end"] = np.cumsum([group.count for group in groups])
    pools["first"][1:] = pools["end"][:-1]
    for row, pool, group in zip(pools, scenario.pools, groups, strict=True):
        for name in ("min", "priority", "capacity", "boot", "notice", "spot"):
            row[name] = getattr(pool, name)
        row["price"] = pool.hourly
        row["allocatable_price"] = prices.of(group.cpu, group.memory, group.gpus)
        row["interruption"] = -math.expm1(-pool.spot * pool.interruptions_per_day * interval / DAY)
        row["failure"] = -math.expm1(-pool.failures_per_day * interval / DAY)
    pools["price_share"] = pools["price"] / pools["price"].sum()
    pools["daemons"] = [sum(getattr(d, x) for d in scenario.daemons) for x in ("cpu", "memory")]

    sign = -(scenario.queue == "largest-first")
    ranks = [(sign * p.gpus, sign * p.memory, sign * p.cpu, i) for i, p in enumerate(classes)]
    pods = build_pods(build_cluster(groups, classes, size), 0, ranks)
    pods.cluster.nodes["phase"] = ABSENT
    workloads = np.zeros(len(classes), WORKLOAD)
    workloads["price"] = [prices.of(pod.cpu, pod.memory, pod.gpus) for pod in classes]
    workloads["budget"] = [
        2**40 if p.max_unavailable is None else p.max_unavailable for p in classes
    ]
    faults = sum(fault.strikes(pool) for fault in scenario.faults for pool in scenario.pools)
    return Fleet(
        pods=pods,
        cluster=pods.cluster,
        pools=pools,
        workloads=workloads,
        order=np.argsort(pods.queues),
        faults=np.zeros((size, faults), FAULT),
        machines=np.zeros(pods.cluster.nodes.shape, MACHINE),
        sizes=np.zeros((size, len(pools), SET_ASIDE + 1), np.int64),
        asked=np.zeros((size, len(classes)), np.int64),
        totals=np.zeros(size, TOTALS),
        interval=float(interval),
        budgeted=any(pod.max_unavailable is not None for pod in classes),
    )


def reset_fleet(
    fleet: Fleet, scenario: HasPools, row: int, episode: Episode, span: float, time_of_day: float
) -> None:
    """Begin an episode of `span` seconds: no node, nothing spent, and its faults drawn."""
    fleet.totals[row] = fleet.sizes[row] = 0
    fleet.cluster.nodes["phase"][row] = ABSENT
    fleet.sizes[row, :, ABSENT] = fleet.pools["end"] - fleet.pools["first"]
    totals = fleet.totals[row]
    totals["time_of_day"] = time_of_day
    totals["last_launch"] = totals["last_drain"] = -math.inf
    fleet.faults["start"][row] = math.inf
    redraw_fleet(fleet, scenario, row, episode, span)


def redraw_fleet(fleet: Fleet, scenario: HasPools, row: int, episode: Episode, span: float) -> None:
    """Draw the nodes' luck, and the faults that have not begun."""
    fleet.pods.ledgers["key"][row], faults = episode.key("nodes"), []
    now = fleet.totals["step"][row] * fleet.interval
    for number, fault in enumerate(scenario.faults):
        latest = max(span - fault.duration, 0)
        earliest = min(now + fleet.interval, latest)
        drawn = episode.rng(f"fault {number}").uniform(earliest, latest)
        start = drawn if fault.start is None else fault.start
        struck = [i for i, pool in enumerate(scenario.pools) if fault.strikes(pool)]
        faults += [(i, start, start + fault.duration, fault.zone is not None) for i in struck]
    ahead = fleet.faults["start"][row] > now
    fleet.faults[row, ahead] = np.array(faults, FAULT)[ahead]
