"""The part of a step after the last decision, as one kernel: each call from Python costs."""

from ...control.guards import GuardState
from ...jit import Bools, Floats, Records, step_kernel
from ...model.monitoring import Monitor, measure, remember
from ...model.services import Services
from ...model.traffic import serve
from .accounts import Accounts, settle
from .observation import observe


@step_kernel
def serve_and_report(
    services: Services,
    monitor: Monitor,
    guard: GuardState,
    accounts: Accounts,
    clocks: Records,
    rates: Floats,
    trends: Records,
    outcomes: Records,
    interval: float,
    mask: Bools,
    observations: Floats,
    terms: Floats,
    rewards: Floats,
) -> None:
    specs, steps = services.specs, rates.shape[2] - 1
    serve(services, clocks, interval, rates, mask)
    measure(monitor, services, clocks, interval, mask)
    remember(monitor, specs, interval, mask)
    observe(specs, monitor.readings, guard, trends, interval, mask, observations)
    settle(accounts, services, monitor, outcomes, interval, steps, mask, terms, rewards)
