"""What a node's agent can measure of its pools: the kernel's counters, and no request's latency."""

import math

import numpy as np

from ..jit import Record, Records, inline, record
from ..scenario.units import INSTANT, MINUTE
from ..workloads.streams import normal, uniform
from .core_pools import CorePools, reclaimed

_STARTUP = 30.0  # for which Katalyst distrusts a new container's metrics
_MISSING, _USAGE, _WAIT, _CPI = range(4)  # random streams

READING = record(
    time=np.float64,
    time_of_day=np.float64,
    size=np.float64,
    unclaimed=np.float64,  # cores that the pools could still grow by
    since_up=np.float64,
    since_down=np.float64,
    starting=np.int64,  # pods
    missing=np.bool_,  # if so, the rest is from an earlier step
    usage=np.float64,
    load=np.float64,  # threads that run or wait for a core, over the step
    load_1m=np.float64,
    load_5m=np.float64,
    sched_wait=np.float64,  # microseconds
    cpi=np.float64,
)


@inline
def measure(pools: CorePools, env: int, clock: Record, readings: Records) -> None:
    """Fill one environment's `readings[pool]`."""
    node, step = pools.node[0], clock.step
    now = step * node.interval
    unclaimed = reclaimed(node, pools.states[env]) - node.min_reclaimed
    for pool in range(len(readings)):
        spec, state, reading = pools.specs[pool], pools.states[env, pool], readings[pool]
        reading.time, reading.time_of_day = now, clock.time_of_day + now
        reading.size, reading.unclaimed = state.size, unclaimed
        reading.since_up, reading.since_down = now - state.last_up, now - state.last_down
        reading.starting = _starting(spec, now)
        reading.missing = (
            step > 0
            and node.missing > 0.0
            and uniform(clock.key, _MISSING, step, pool) < node.missing
        )
        if reading.missing:
            continue
        error = _error(node, clock, _USAGE, pool)
        reading.usage, reading.load = state.usage * error, state.runnable * error
        reading.sched_wait = 1e6 * state.sched_wait * _error(node, clock, _WAIT, pool)
        reading.cpi = spec.cpi * state.slowdown * _error(node, clock, _CPI, pool)
        if step == 0:
            reading.load_1m = reading.load_5m = reading.load
        reading.load_1m = _damped(reading.load_1m, reading.load, node.interval / MINUTE)
        reading.load_5m = _damped(reading.load_5m, reading.load, node.interval / (5 * MINUTE))


@inline
def _starting(spec: Record, now: float) -> int:
    """The pods that were replaced within the last 30 s, one at each multiple of `restart_every`."""
    if spec.restart_every == 0.0:
        return 0
    so_far = math.floor((now + INSTANT) / spec.restart_every)
    settled = math.floor(max(now - _STARTUP + INSTANT, 0.0) / spec.restart_every)
    return min(so_far - settled, spec.pods)


@inline
def _error(node: Record, clock: Record, stream: int, pool: int) -> float:
    """A factor of mean 1."""
    if node.noise == 0.0:
        return 1.0
    return math.exp(node.noise * (normal(clock.key, stream, clock.step, pool) - node.noise / 2.0))


@inline
def _damped(average: float, sample: float, periods: float) -> float:
    """Linux's load average."""
    return sample + (average - sample) * math.exp(-periods)
