"""What a step cost: the reward's terms, the episode's totals and, if asked for, a log."""

from collections.abc import Sequence

import numpy as np

from ...jit import Floats, Record, Records, inline, record
from ...model.core_pools import CorePools, reclaimed
from ...scenario.units import HOUR
from ...structs import Struct
from ..features import write

REWARDS = ("reward_work", "reward_cores", "reward_late")
QUANTITIES = (
    *("requests", "late_requests", "dropped_requests"),
    *("core_seconds", "reclaimed_core_seconds", "work_core_seconds", "cost"),
)
STAGES = ("raw", "reserved", "rounded", "slowed", "clamped")
_BY_POOL = (*(f"requirement_{stage}" for stage in STAGES), "cores")

PRICES = record(late_weight=np.float64, unit=np.float64)

# The first four are core-seconds: of pools, of best-effort work, of all requests, of missed ones.
TOTALS = record(
    kept=np.float64,
    reclaimed=np.float64,
    work=np.float64,
    missed=np.float64,
    requests=np.float64,
    late=np.float64,
    dropped=np.float64,
    resizes=np.int64,
    masked=np.int64,
)

LOG = record(
    rps=np.float64,
    requirement=np.float64,
    cores=np.float64,
    usage=np.float64,
    load=np.float64,
    sched_wait_us=np.float64,
    cpi=np.float64,
    late_pct=np.float64,
    dropped_pct=np.float64,
)


class Accounts(Struct):
    prices: Records  # [1]
    totals: Records  # [env]
    log: Records  # [env, step, pool], with no steps unless recording


def build_accounts(late_weight: float, unit: float, log: tuple[int, int, int]) -> Accounts:
    """`unit` is the core-seconds of requests in the split's mean step: the base of all prices."""
    prices = np.array([(late_weight, unit)], PRICES)
    return Accounts(prices, np.zeros(log[0], TOTALS), np.zeros(log, LOG))


def term_names(pools: Sequence[str]) -> tuple[str, ...]:
    """What each step's `info` holds: the reward's terms, quantities, and each pool's way."""
    return (*REWARDS, *QUANTITIES, *(f"{name}/{pool}" for pool in pools for name in _BY_POOL))


@inline
def settle(
    accounts: Accounts,
    pools: CorePools,
    env: int,
    step: int,
    before: Records,
    decisions: Records,
    terms: Floats,
) -> float:
    """Price the step that was just served. `before` has the readings that it was decided on."""
    node, prices, totals = pools.node[0], accounts.prices[0], accounts.totals[env]
    kept = work = missed = requests = late = dropped = 0.0
    for pool in range(len(pools.specs)):
        spec, state, decision = pools.specs[pool], pools.states[env, pool], decisions[pool]
        kept += state.size * node.interval
        work += state.requests * spec.cpu_per_request
        missed += state.requests * spec.cpu_per_request * (state.late + state.dropped)
        requests += state.requests
        late += state.requests * state.late
        dropped += state.requests * state.dropped
        totals.resizes += state.size != before[pool].size
        totals.masked += decision.masked
        stages = (
            decision.raw, decision.reserved, decision.rounded, decision.slowed, decision.clamped,
            state.size,
        )  # fmt: skip
        write(terms, len(REWARDS) + len(QUANTITIES) + pool * len(_BY_POOL), stages)
        if accounts.log.shape[1]:
            _log(accounts.log[env, step, pool], spec, state, decision.raw, node.interval)
    left = reclaimed(node, pools.states[env]) * node.interval
    write(terms, len(REWARDS), (requests, late, dropped, kept, left, work, missed / prices.unit))
    totals.requests += requests
    totals.late += late
    totals.dropped += dropped
    totals.kept += kept
    totals.reclaimed += left
    totals.work += work
    totals.missed += missed
    terms[0], terms[1] = work / prices.unit, -kept / prices.unit
    terms[2] = -prices.late_weight * missed / prices.unit
    return terms[0] + terms[1] + terms[2]


@inline
def _log(entry: Record, spec: Record, state: Record, raw: float, interval: float) -> None:
    entry.rps, entry.requirement, entry.cores = state.requests / interval, raw, state.size
    entry.usage, entry.load = state.usage, state.runnable
    entry.sched_wait_us, entry.cpi = 1e6 * state.sched_wait, spec.cpi * state.slowdown
    entry.late_pct, entry.dropped_pct = 100.0 * state.late, 100.0 * state.dropped


def episode_metrics(accounts: Accounts, row: int, steps: int) -> dict[str, float]:
    kept, left, work, missed, requests, late, dropped, resizes, masked = accounts.totals[row].item()
    late_weight, unit = accounts.prices[0].item()
    base = unit * max(steps, 1)
    return {
        "cost_index": (kept + late_weight * missed) / base,
        "kept_core_hours": kept / HOUR,
        "reclaimed_core_hours": left / HOUR,
        "late_pct": 100 * late / (requests or 1),
        "dropped_pct": 100 * dropped / (requests or 1),
        "resizes": float(resizes),
        "masked_actions": float(masked),
        "load_index": work / base,
    }
