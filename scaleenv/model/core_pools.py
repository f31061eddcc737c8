"""Pools of cores on one node: each is a queue, slowed by what runs beside it.

Best-effort work is taken to fill every core that the pools leave. docs/reclaim.md has the formulas.
"""

import math

import numpy as np

from ..jit import Floats, Record, Records, inline, record
from ..scenario.reclaim import ReclaimScenario
from ..scenario.units import INSTANT
from ..structs import Struct
from .backlog import behind_backlog, flow, steady_for
from .latency import lognormal, share_longer, then
from .queueing import Queue

_SHORTEST_SPAN = 0.1
_INITIAL_UTILIZATION = 0.6

NODE = record(
    cpus=np.float64,
    available=np.float64,
    min_reclaimed=np.float64,
    sibling_penalty=np.float64,
    neighbour_penalty=np.float64,
    interval=np.float64,
    noise=np.float64,
    missing=np.float64,
)

# What a scenario says of a pool. CPU is in cores, and time in seconds.
POOL = record(
    pods=np.int64,
    cpu=np.float64,  # each pod's request
    cpu_per_request=np.float64,
    work_spread=np.float64,
    cpi=np.float64,
    slo=np.float64,
    timeout=np.float64,
    restart_every=np.float64,  # 0: never
    min=np.float64,
    max=np.float64,
    initial=np.float64,  # 0: sized for the load
)

# A pool's cores and queue, and the truth about its last step.
STATE = record(
    size=np.float64,
    last_up=np.float64,
    last_down=np.float64,
    backlog=np.float64,
    wait=np.float64,  # on average, the backlog left out
    requests=np.float64,
    late=np.float64,  # shares of those requests
    dropped=np.float64,
    usage=np.float64,
    runnable=np.float64,
    sched_wait=np.float64,
    slowdown=np.float64,
)


class CorePools(Struct):
    node: Records  # [1]
    specs: Records  # [pool]
    states: Records  # [env, pool]


def build_pools(scenario: ReclaimScenario, size: int) -> CorePools:
    node, specs = np.zeros(1, NODE), np.zeros(len(scenario.services), POOL)
    for name in ("cpus", "available", "min_reclaimed", "sibling_penalty", "neighbour_penalty"):
        node[name] = getattr(scenario.node, name)
    node["interval"] = scenario.interval
    node["noise"], node["missing"] = scenario.metrics.noise, scenario.metrics.missing
    available = scenario.node.available
    for spec, pool in zip(specs, scenario.services, strict=True):
        for name in ("pods", "cpu_per_request", "work_spread", "cpi", "slo"):
            spec[name] = getattr(pool, name)
        spec["cpu"], spec["timeout"] = pool.cpu / 1000, pool.longest_wait
        spec["restart_every"], spec["initial"] = pool.restart_every or 0, pool.cores.initial or 0
        spec["min"], spec["max"] = pool.cores.min, min(pool.cores.max or available, available)
    return CorePools(node, specs, np.zeros((size, len(specs)), STATE))


@inline
def reclaimed(node: Record, states: Records) -> float:
    """The cores that best-effort work has."""
    left = node.available + node.min_reclaimed
    for state in states:
        left -= state["size"]
    return left


@inline
def first_size(spec: Record, rps: float) -> float:
    if spec.initial:
        return spec.initial
    return 2.0 * math.ceil(rps * spec.cpu_per_request / _INITIAL_UTILIZATION / 2.0)


@inline
def slowdown(node: Record, size: float, work: float, best_effort: float) -> float:
    """CPI over its value on an idle node, for a pool that is given `work` cores' worth to do.

    A thread is slowed by a busy sibling, and by best-effort work in the caches and on the memory
    bus. A slower thread keeps its own sibling's core busy for longer, hence the division.
    """
    alone = 1.0 + node.neighbour_penalty * best_effort / node.cpus
    # The part of the pool that is short of a whole physical core has best-effort work for sibling.
    exposed = (1.0 - abs(size % 2.0 - 1.0)) / size if best_effort > 0.0 else 0.0
    full = alone + node.sibling_penalty
    if work * full >= size:
        return full
    paired = node.sibling_penalty * (1.0 - exposed) * work / size
    return (alone + node.sibling_penalty * exposed) / (1.0 - paired)


@inline
def pool_queue(spec: Record, size: float, service_time: float) -> Queue:
    """A fraction of a core makes one more server, and all of them that much slower."""
    return Queue(float(math.ceil(size - INSTANT)), size / service_time, spec.work_spread, 1.0)


@inline
def serve(pools: CorePools, env: int, rates: Floats) -> None:
    """Run each pool for a step at its rate of requests."""
    node = pools.node[0]
    best_effort = reclaimed(node, pools.states[env])
    for pool in range(len(pools.specs)):
        _serve_pool(node, pools.specs[pool], pools.states[env, pool], rates[pool], best_effort)


@inline
def _serve_pool(node: Record, spec: Record, state: Record, rps: float, best_effort: float) -> None:
    work = (rps + state.backlog / node.interval) * spec.cpu_per_request
    state.slowdown = slowdown(node, state.size, work, best_effort)
    service_time = spec.cpu_per_request * state.slowdown
    capacity, left = state.size / service_time, node.interval
    queue = pool_queue(spec, state.size, service_time)
    own = lognormal(service_time, spec.work_spread)
    state.requests = rps * node.interval
    served = late = dropped = waiting = 0.0
    while left > INSTANT:
        lasting = steady_for(state.backlog, rps, capacity, spec.timeout)
        span = min(max(lasting, _SHORTEST_SPAN), left)
        moved = flow(state.backlog, rps, capacity, spec.timeout, span)
        wait, state.wait = behind_backlog(queue, rps, moved, state.wait, span, spec.timeout)
        late += (moved.arrived - moved.dropped) * share_longer(then(wait, own), spec.slo)
        # A runtime has a thread for each of the node's CPUs; other requests queue out of sight.
        waiting += min(moved.served * wait.first, (node.cpus - state.size) * span)
        served, dropped = served + moved.served, dropped + moved.dropped
        state.backlog, left = moved.backlog, left - span
    state.late = late / state.requests if late > 0.0 else 0.0
    state.dropped = dropped / state.requests if dropped > 0.0 else 0.0
    state.usage = served * service_time / node.interval
    state.runnable = state.usage + waiting / node.interval
    state.sched_wait = waiting / served if served > 0.0 else 0.0
