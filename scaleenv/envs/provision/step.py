"""Pods that come and go, and what a step of the pools cost."""

import numpy as np

from ...jit import Bools, Floats, Ints, Records, record, step_kernel
from ...model.binding import empty, unbind
from ...model.cluster import Cluster
from ...model.fleet import FRESH, PENDING, VACANT, Fleet
from ...model.node_life import charge, note_pods
from ...scenario.units import HOUR
from ...structs import Struct

TERMS = ("reward_requested", "reward_bill", "reward_pending", "reward_evictions")

# In dollars, but for the last two. Rewards are in `unit`s of them.
ACCOUNT = record(
    unit=np.float64,
    requested=np.float64,
    pending=np.float64,
    evictions=np.float64,
    pending_seconds=np.float64,
    pod_seconds=np.float64,
)


class Guests(Struct):
    stays: Records  # [env, pod], in order of arrival
    arrived: Ints  # [env]
    roster: Records  # [env, place]
    leaves: Floats  # [env, place]


@step_kernel
def come_and_go(guests: Guests, fleet: Fleet, cluster: Cluster, mask: Bools, anew: bool) -> None:
    for env, books in enumerate(fleet.books):
        if not mask[env]:
            continue
        if anew:
            empty(cluster, env)
        for place, pod in enumerate(guests.roster[env]):
            if pod.node != VACANT and guests.leaves[env, place] <= books.now:
                if pod.node >= 0:
                    unbind(cluster, env, pod)
                    note_pods(fleet, env, pod.node, -1)
                pod.node = VACANT
            stay = guests.stays[env, guests.arrived[env]]
            if pod.node == VACANT and stay.arrives <= books.now:
                pod.pod_class, pod.node, guests.leaves[env, place] = (
                    stay.pod_class,
                    PENDING,
                    stay.leaves,
                )
                guests.arrived[env] += 1


@step_kernel
def let_time_pass(
    accounts: Records,
    fleet: Fleet,
    cluster: Cluster,
    roster: Records,
    prices: tuple[float, float, float],
    seconds: float,
    mask: Bools,
    terms: Floats,
) -> None:
    """`prices` are the weight of pending time, the seconds that an eviction costs, and start-up."""
    for env, account in enumerate(accounts):
        if not mask[env]:
            continue
        books, requested, pending = fleet.books[env], 0.0, 0.0
        for pod in roster[env]:
            if pod.node == VACANT:
                continue
            worth = fleet.tenants[pod.pod_class].worth * seconds / HOUR
            requested, account.pod_seconds = requested + worth, account.pod_seconds + seconds
            if pod.node == PENDING:
                pending, account.pending_seconds = (
                    pending + prices[0] * worth,
                    account.pending_seconds + seconds,
                )
            elif pod.due == FRESH:
                pod.due = books.now + prices[2]
        evictions = books.evicted * prices[1] / HOUR - account.evictions
        account.requested += requested
        account.pending += pending
        account.evictions += evictions
        paid = (requested, -charge(fleet, cluster, env, seconds), -pending, -evictions)
        for i, dollars in enumerate(paid):
            terms[env, i] += dollars / account.unit
