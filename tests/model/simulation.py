"""A discrete-event simulation of single requests, which shares nothing with the model."""

import heapq
from typing import NamedTuple

import numpy as np

SERVICE_TIME, SLO, TIMEOUT = 0.05, 0.25, 10.0


class Outcome(NamedTuple):
    """Latencies are in milliseconds, and shares in percent."""

    wait: float
    p95: float
    p99: float
    late: float
    dropped: float


def arrivals(rng, rates, seconds):
    """Poisson arrival times, at each of `rates` for `seconds` in turn."""
    spells = [i + rng.random(rng.poisson(rate * seconds)) for i, rate in enumerate(rates)]
    return np.sort(np.concatenate(spells)) * seconds


def waits(times, durations, servers):
    """First come, first served. A request that would wait past the timeout is dropped: inf."""
    free_at, waited = [0.0] * servers, []
    for time, duration in zip(times.tolist(), durations.tolist(), strict=True):
        wait = max(free_at[0] - time, 0.0)
        if wait <= TIMEOUT:
            heapq.heapreplace(free_at, time + wait + duration)
        waited.append(wait if wait <= TIMEOUT else np.inf)
    return np.array(waited)


def balanced_waits(rng, times, durations, replicas, balancer="shared", workers=1):
    if balancer == "shared":
        return waits(times, durations, replicas * workers)
    chosen, waited = rng.integers(replicas, size=len(times)), np.empty(len(times))
    for replica in range(replicas):
        own = chosen == replica
        waited[own] = waits(times[own], durations[own], workers)
    return waited


def outcome(waited, service_time=SERVICE_TIME):
    """Latency is the wait plus the mean service time, as in the model."""
    dropped, capped = np.isinf(waited), np.minimum(waited, TIMEOUT)
    late = ~dropped & (waited + service_time > SLO)
    p95, p99 = 1000 * (np.quantile(capped, [0.95, 0.99]) + service_time)
    return Outcome(1000 * capped.mean(), p95, p99, 100 * late.mean(), 100 * dropped.mean())


def steady(rps, replicas, balancer="shared", workers=1, requests=400_000, durations=None):
    rng = np.random.default_rng(0)
    times = arrivals(rng, [rps], requests / rps)
    taken = durations(rng, len(times)) if durations else rng.exponential(SERVICE_TIME, len(times))
    return outcome(balanced_waits(rng, times, taken, replicas, balancer, workers))


def changing(rates, replicas, balancer="shared", runs=10):
    """From an empty queue, with a rate for each 30 s step."""
    rng, waited = np.random.default_rng(0), []
    for _ in range(runs):
        times = arrivals(rng, rates, 30)
        taken = rng.exponential(SERVICE_TIME, len(times))
        waited.append(balanced_waits(rng, times, taken, replicas, balancer))
    return outcome(np.concatenate(waited))


def chain(rps, front, back, requests=400_000):
    """Every request is served by the front service, and then by the back one."""
    rng = np.random.default_rng(0)
    times = arrivals(rng, [rps], requests / rps)
    first, second = rng.exponential(SERVICE_TIME, (2, len(times)))
    waited = waits(times, first, front)
    passed_on = times + waited + first
    order = np.argsort(passed_on)
    waited[order] += waits(passed_on[order], second, back)
    return outcome(waited, 2 * SERVICE_TIME)
