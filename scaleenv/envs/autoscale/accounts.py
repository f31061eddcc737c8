"""What a step cost: the reward's terms, the episode's totals and, if asked for, a log."""

import numpy as np

from ...jit import Bools, Floats, Record, Records, inline, record
from ...model.monitoring import Monitor
from ...model.percentiles import episode_percentile
from ...model.services import Services
from ...scenario.autoscale import AutoscaleScenario
from ...scenario.units import HOUR
from ...structs import Struct
from ..features import write

TERMS = {
    "cost": ("reward_work", "reward_replicas", "reward_late", "reward_churn"),
    "efficiency": ("reward_efficiency", "reward_churn"),
    "custom": ("reward_custom", "reward_churn"),
}
QUANTITIES = (
    *("requests", "late_requests", "dropped_requests"),
    *("core_seconds", "work_core_seconds", "replica_changes", "cost"),
)
_COST, _EFFICIENCY, _CUSTOM = range(3)

PRICES = record(
    late_weight=np.float64,  # the scenario's, for the metrics
    goal=np.float64,  # the episode's, for the reward
    churn=np.float64,
    unit=np.float64,
    kind=np.int64,
)

# The first three are core-seconds: of replicas, of all requests, and of late or dropped ones.
TOTALS = record(
    held=np.float64,
    work=np.float64,
    missed=np.float64,
    pod_seconds=np.float64,
    requests=np.float64,
    late=np.float64,
    dropped=np.float64,
    efficiency=np.float64,
    events=np.int64,
    masked=np.int64,
)

LOG = record(
    rps=np.float64,
    replicas=np.int64,
    ready=np.int64,
    starting=np.int64,
    pending=np.int64,
    cpu=np.float64,
    mean_ms=np.float64,
    p95_ms=np.float64,
    p99_ms=np.float64,
    late_pct=np.float64,
    dropped_pct=np.float64,
    backlog=np.float64,
)


class Accounts(Struct):
    prices: Records  # [env]
    totals: Records  # [env]
    log: Records  # [env, step, service], with no steps unless recording


def build_accounts(scenario: AutoscaleScenario, unit: float, size: int, steps: int) -> Accounts:
    """`unit` is the core-seconds of requests in the split's mean step: the base of all prices."""
    reward, weight = scenario.reward, scenario.late_weight
    prices = (weight, weight, reward.churn, unit, list(TERMS).index(reward.kind))
    log = np.zeros((size, steps, len(scenario.services)), LOG)
    return Accounts(np.array([prices] * size, PRICES), np.zeros(size, TOTALS), log)


@inline
def settle(
    accounts: Accounts,
    services: Services,
    monitor: Monitor,
    outcomes: Records,
    interval: float,
    steps: int,
    running: Bools,
    terms: Floats,
    rewards: Floats,
) -> None:
    """Price the step that was just served, and stop the rows whose time is up."""
    usage = services.usage
    for env in range(len(running)):
        if not running[env]:
            continue
        totals, step = accounts.totals[env], round(monitor.readings[env, 0].time / interval)
        if step == 0:
            continue  # the lead-in is free
        prices, held, work, missed = accounts.prices[env], 0.0, 0.0, 0.0
        requests = late = dropped = 0.0
        for service in range(len(services.specs)):
            spec, used = services.actual[env, service], usage[env, service]
            held += used.pod_seconds * spec.cpu
            work += used.outside * spec.work
            missed += used.outside * spec.work * (used.late + used.dropped)
            totals.pod_seconds += used.pod_seconds
            requests += used.outside
            late += used.outside * used.late
            dropped += used.outside * used.dropped
            if accounts.log.shape[1]:
                entry = accounts.log[env, step - 1, service]
                _log(entry, monitor.readings[env, service], monitor.truth[env, service])
        efficiency = _efficiency(usage[env], monitor.truth[env], interval)
        totals.requests += requests
        totals.late += late
        totals.dropped += dropped
        totals.held += held
        totals.work += work
        totals.missed += missed
        totals.efficiency += efficiency
        totals.events += outcomes[env].events
        totals.masked += outcomes[env].masked

        if prices.kind == _CUSTOM:
            terms[env, 0] = 0.0  # Python adds it
        elif prices.kind == _EFFICIENCY:
            terms[env, 0] = efficiency
        else:
            terms[env, 0] = work / prices.unit
            terms[env, 1] = -held / prices.unit
            terms[env, 2] = -prices.goal * missed / prices.unit
        moved, count = float(outcomes[env].moved), terms.shape[1] - len(QUANTITIES)
        terms[env, count - 1] = -prices.churn * moved / prices.unit
        write(terms[env], count, (requests, late, dropped, held, work, moved, missed / prices.unit))
        rewards[env] = 0.0
        for term in terms[env, :count]:
            rewards[env] += term
        running[env] = step < steps


@inline
def _efficiency(usage: Records, truth: Records, interval: float) -> float:
    """The analyser's score: throughput for each core and GiB in use, over 1 + response time."""
    answered = waited = consumed = 0.0
    for service in range(len(usage)):
        requests = usage[service].outside * (1.0 - usage[service].dropped)
        answered += requests
        waited += requests * truth[service].latency
        consumed += truth[service].cpu + truth[service].memory / 2**30
    if answered == 0.0 or consumed == 0.0:
        return 0.0
    return answered / interval / consumed / (1.0 + waited / answered)


@inline
def _log(entry: Record, reading: Record, truth: Record) -> None:
    entry.replicas, entry.ready = reading.replicas, reading.ready
    entry.starting, entry.pending = reading.starting, reading.pending
    entry.rps, entry.cpu, entry.backlog = truth.rps, truth.cpu, truth.backlog
    entry.mean_ms = 1e3 * truth.latency
    entry.p95_ms, entry.p99_ms = 1e3 * truth.p95, 1e3 * truth.p99
    entry.late_pct, entry.dropped_pct = 100.0 * truth.late, 100.0 * truth.dropped


def episode_metrics(
    accounts: Accounts, services: Services, row: int, outside: Floats, steps: int
) -> dict[str, float]:
    """`outside` is how many requests each service had from users in these `steps`."""
    held, work, missed, pod_seconds, requests, late, dropped, efficiency, events, masked = (
        accounts.totals[row].item()
    )
    prices = accounts.prices[row]
    base, p95 = prices["unit"] * max(steps, 1), 0.0
    for service in np.flatnonzero(outside):
        buckets = services.buckets[row, service]
        gives_up = services.actual["gives_up"][row, service]
        p95 = max(p95, episode_percentile(buckets, outside[service], 0.05, gives_up))
    return {
        "cost_index": float((held + prices["late_weight"] * missed) / base),
        "replica_hours": pod_seconds / HOUR,
        "late_pct": 100 * late / (requests or 1),
        "dropped_pct": 100 * dropped / (requests or 1),
        "p95_ms": float(1000 * p95),
        "scale_events": float(events),
        "efficiency": efficiency / max(steps, 1),
        "masked_actions": float(masked),
        "load_index": float(work / base),
    }
