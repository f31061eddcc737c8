"""The services' side of a step of the whole cluster, and what it cost."""

import numpy as np

from ...control.pools.trial import Trial, add_node, await_booting, undo, want_pending
from ...jit import Bools, Floats, Ints, Records, record, step_kernel
from ...model.fleet import Fleet
from ...model.node_life import charge, free_slot, launch
from ...model.pods import delete_terminated
from ...model.replicas import resize, restack
from ...model.services import Services
from ..features import write

TERMS: tuple[str, ...] = ("reward_work", "reward_bill", "reward_late")
TERMS += ("requests", "late_requests", "dropped_requests", "dollars", "pending_pods", "cost")

# In dollars, but for the last two.
ACCOUNT = record(work=np.float64, late=np.float64, pending=np.int64, replicas=np.int64)


@step_kernel
def add_until_served(trial: Trial, actions: Ints, added: Bools) -> None:
    """After an action that added a node, add more of its pool while they would take pods."""
    fleet = trial.fleet
    for env, action in enumerate(actions):
        while added[env] and 0 < action <= len(fleet.pools):
            want_pending(trial, env)
            await_booting(trial, env)
            node = free_slot(fleet, env, action - 1)
            added[env] = node >= 0 and add_node(trial, env, fleet.order, node) > 0
            undo(trial, env, 0)
            if added[env]:
                launch(fleet, env, node)


@step_kernel
def set_replicas(
    services: Services, fleet: Fleet, clocks: Records, targets: Ints, mask: Bools
) -> None:
    for env, clock in enumerate(clocks):
        if mask[env]:
            resize(services, env, clock, fleet.interval, targets[env])
            for service in range(targets.shape[1]):
                fleet.asked[env, service] = 0


@step_kernel
def start_bound_pods(services: Services, clocks: Records, mask: Bools) -> None:
    for env, clock in enumerate(clocks):
        if mask[env]:
            restack(services, env, clock)


@step_kernel
def pay(
    accounts: Records,
    services: Services,
    fleet: Fleet,
    request_prices: Floats,
    prices: tuple[float, float],
    mask: Bools,
    terms: Floats,
    rewards: Floats,
) -> None:
    """`prices` are late_weight and the reward's unit."""
    for env, account in enumerate(accounts):
        if not mask[env]:
            continue
        work = late = missed = requests = late_requests = dropped = 0.0
        for service, used in enumerate(services.usage[env]):
            harder = services.actual[env, service].work / services.specs[service].work
            own = used.outside * request_prices[service] * harder
            work, late = work + own, late + prices[0] * own * (used.late + used.dropped)
            missed += own * (used.late + used.dropped)
            requests += used.outside
            late_requests += used.outside * used.late
            dropped += used.outside * used.dropped
            account.replicas += services.deployments[env, service].replicas
        account.work, account.late = account.work + work, account.late + late
        pending, bill = fleet.pods.ledgers[env].waiting, charge(fleet, env, fleet.interval)
        account.pending += pending
        for i, dollars in enumerate((work, -bill, -late)):
            terms[env, i] = dollars / prices[1]
        own_terms = (requests, late_requests, dropped, bill, float(pending), missed / prices[1])
        write(terms[env], 3, own_terms)
        # Or the nodes' controller would count their room as taken.
        delete_terminated(fleet.pods, env)
        rewards[env] = terms[env, 0] + terms[env, 1] + terms[env, 2]
