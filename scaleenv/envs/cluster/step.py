"""The services' side of a step of the whole cluster, and what it cost."""

import numpy as np

from ...jit import Bools, Floats, Ints, Records, record, step_kernel
from ...model.fleet import Fleet
from ...model.node_life import charge
from ...model.replicas import resize, restack
from ...model.services import Services

TERMS = ("reward_work", "reward_bill", "reward_late")

# In dollars, but for the last two.
ACCOUNT = record(work=np.float64, late=np.float64, pending=np.int64, replicas=np.int64)


@step_kernel
def set_replicas(
    services: Services, clocks: Records, interval: float, targets: Ints, mask: Bools
) -> None:
    for env, clock in enumerate(clocks):
        if mask[env]:
            resize(services, env, clock, interval, targets[env])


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
        work = late = 0.0
        for service, used in enumerate(services.usage[env]):
            harder = services.actual[env, service].work / services.specs[service].work
            own = used.outside * request_prices[service] * harder
            work, late = work + own, late + prices[0] * own * (used.late + used.dropped)
            account.replicas += services.deployments[env, service].replicas
        account.work, account.late = account.work + work, account.late + late
        account.pending += fleet.pods.ledgers[env].waiting
        for i, dollars in enumerate((work, -charge(fleet, env, fleet.interval), -late)):
            terms[env, i] = dollars / prices[1]
        rewards[env] = terms[env, 0] + terms[env, 1] + terms[env, 2]
