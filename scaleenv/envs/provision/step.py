"""What a step of the pools cost."""

import numpy as np

from ...jit import Bools, Floats, Records, record, step_kernel
from ...model.fleet import Fleet
from ...model.node_life import charge
from ...model.pods import PENDING, RUNNING, STARTING
from ...scenario.units import HOUR
from ..features import write

REWARDS = ("reward_requested", "reward_bill", "reward_pending", "reward_evictions")
TERMS = (*REWARDS, "dollars", "requested_dollars", "pending_pod_seconds", "cost")

# In dollars, but for the last two. Rewards are in `unit`s of them.
ACCOUNT = record(
    unit=np.float64,
    requested=np.float64,
    pending=np.float64,
    evictions=np.float64,
    pending_seconds=np.float64,
    pod_seconds=np.float64,
)


@step_kernel
def let_time_pass(
    accounts: Records,
    fleet: Fleet,
    prices: tuple[float, float],
    seconds: float,
    mask: Bools,
    terms: Floats,
) -> None:
    """`prices` are the weight of pending time, and the seconds that an eviction costs."""
    for env, account in enumerate(accounts):
        if not mask[env]:
            continue
        requested, pending, evictions = 0.0, 0.0, -account.evictions
        unserved = pending_seconds = 0.0
        for pod_class, census in enumerate(fleet.pods.census[env]):
            price, waiting = fleet.workloads[pod_class].price / HOUR, census.pods[PENDING] * seconds
            present = waiting + (census.pods[STARTING] + census.pods[RUNNING]) * seconds
            requested, pending = requested + present * price, pending + prices[0] * waiting * price
            evictions += census.evictions * prices[1] * price
            account.pod_seconds += present
            unserved, pending_seconds = unserved + waiting * price, pending_seconds + waiting
        account.pending_seconds += pending_seconds
        account.requested += requested
        account.pending += pending
        account.evictions += evictions
        bill = charge(fleet, env, seconds)
        for i, dollars in enumerate((requested, -bill, -pending, -evictions)):
            terms[env, i] += dollars / account.unit
        write(terms[env], len(REWARDS), (bill, requested, pending_seconds, unserved / account.unit))
