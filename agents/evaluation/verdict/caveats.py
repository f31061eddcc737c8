"""Why a verdict may not hold on the real cluster."""

from collections.abc import Iterator, Sequence
from typing import Any

from scaleenv.formats.importer.writing import some_names
from scaleenv.formats.traces.trace import spell_duration
from scaleenv.scenario.units import DAY
from scaleenv.workloads.demand import Demand

from ..parts import invented, measured
from .replay import ReplicaCheck
from .trials import TUNED, Trials

_ENOUGH_SPAN, _ENOUGH_EPISODES = 2 * DAY, 5
_POOR_FIT = 0.2
_OVERLOADED = 5.0  # percent of the requests


def caveats(trials: Trials, checks: Sequence[ReplicaCheck]) -> Iterator[str]:
    yield from (check.describe() for check in checks if check.disagrees)
    yield from _of_the_load(trials)
    yield from _of_the_model(trials)
    if trials.policies and not trials.tuned:
        yield f"A retuned HPA may do as well as a policy; add {TUNED} to --agents to see."


def caveats_of_a_change(trials: Trials) -> Iterator[str]:
    """A saving may rest on CPU that the pods cannot have."""
    services = trials.scenario.services
    if bursting := [service.name for service in services if service.limit > service.cpu]:
        yield (
            f"Pods of {some_names(bursting)} are priced by their CPU request, but use up to their "
            "limit here, which needs spare CPU on their nodes; set cpu_limit to what they can "
            "count on."
        )


def _of_the_load(trials: Trials) -> Iterator[str]:
    whole: Any = trials.comparison.scenario
    scenario, worth = trials.scenario, trials.comparison.worth
    if made_up := invented(scenario):
        yield (
            f"The load of {some_names(made_up)} is invented, so this is not about your traffic; "
            "pass --trace SERVICE=FILE."
        )
    if left_out := [name for name in invented(whole) if name not in made_up]:
        yield (
            f"This covers only {some_names(measured(whole))}. The table of agents also has "
            f"{some_names(left_out)}, whose load is invented."
        )
    demand = Demand(scenario.loads(), "test", scenario.interval, scenario.steps)
    if demand.replays and demand.span < _ENOUGH_SPAN:
        yield (
            f"The test split is short: {spell_duration(demand.span)}, worth {worth:.1f} separate "
            "episodes. It may miss your peaks; export a week or more."
        )
    elif worth < _ENOUGH_EPISODES:
        yield f"The test is short: it is worth {worth:.1f} separate episodes; raise --episodes."
    elif demand.replays and (seen := worth * demand.steps * demand.interval / demand.span) < 0.5:
        yield (
            f"The episodes cover about {seen:.0%} of the test split, and may miss its peaks; "
            "raise --episodes."
        )


def _of_the_model(trials: Trials) -> Iterator[str]:
    services = trials.scenario.services
    if guessed := [service.name for service in services if not service.calibration]:
        yield (
            f"The model is uncalibrated for {some_names(guessed)}: the CPU and time that a request "
            "takes were not measured, and every figure rests on them; run `scaleenv calibrate`."
        )
    for service in services:
        if (fit := service.calibration) and max(fit.cpu_error, fit.latency_error or 0) > _POOR_FIT:
            latency = f" and latency by {fit.latency_error:.0%}" if fit.latency_error else ""
            yield f"Calibrated, {service.name} still misses CPU by {fit.cpu_error:.0%}{latency}."
    if partial := [s.name for s in services if s.current and s.current.other_metrics]:
        yield f"The HPA of {some_names(partial)} also watches metrics that are not simulated."
    if by_memory := [s.name for s in services if s.current and s.current.memory_target]:
        yield (
            f"The HPA of {some_names(by_memory)} watches memory, whose use is not measured here; "
            "check idle_memory and busy_memory."
        )
    if (late := trials.current.at(0).late.mean()) > _OVERLOADED:
        yield (
            f"Simulated `current` is late with {late:.0f}% of requests. If your service is not, "
            "then cpu_per_request, slo or the nodes are wrong."
        )
