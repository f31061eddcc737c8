"""Parts of an imported application, to be tuned or judged without the rest."""

from collections.abc import Collection, Mapping
from typing import Any

from scaleenv import Scenario, load_scenario
from scaleenv.scenario.autoscale import AutoscaleScenario
from scaleenv.scenario.load import PatternLoad


def is_imported(scenario: Scenario) -> bool:
    """Whether it says how each service is scaled today."""
    return isinstance(scenario, AutoscaleScenario) and all(s.current for s in scenario.services)


def invented(scenario: AutoscaleScenario) -> list[str]:
    loads = zip(scenario.services, scenario.loads(), strict=True)
    return [s.name for s, load in loads if isinstance(load, PatternLoad) and load.mean_rps]


def measured(scenario: AutoscaleScenario) -> list[str]:
    """The services that a user's own load reaches, directly or through calls."""
    rates = scenario.offered([not isinstance(load, PatternLoad) for load in scenario.loads()])
    return [service.name for service, rate in zip(scenario.services, rates, strict=True) if rate]


def call_groups(scenario: AutoscaleScenario) -> list[list[str]]:
    """No service of one group calls one of another."""
    group_of = {service.name: {service.name} for service in scenario.services}
    for service in scenario.services:
        joined = set().union(*(group_of[name] for name in (service.name, *service.calls)))
        group_of |= dict.fromkeys(joined, joined)
    return [list(group) for group in dict.fromkeys(tuple(sorted(g)) for g in group_of.values())]


def only(scenario: AutoscaleScenario, names: Collection[str]) -> Any:
    """The same world with these services, which call no others."""
    if len(names) == len(scenario.services):
        return scenario
    # Rules about other pods could name some that are now absent.
    unbound: dict[str, Any] = {"pod_affinity": (), "interference": {}}
    kept = [s.model_copy(update=unbound) for s in scenario.services if s.name in names]
    part = scenario.model_copy(update={"services": tuple(kept)})
    return load_scenario(part, {"description": ""})


def options_of(names: Collection[str], options: Mapping[str, Any]) -> dict[str, Any]:
    """Those that all services share, and those of the form `name.option`."""
    return {key: v for key, v in options.items() if key.rpartition(".")[0] in ("", *names)}


def own_options(name: str, options: Mapping[str, Any]) -> dict[str, Any]:
    """One service's, without its name before them."""
    own = options_of([name], options)
    return {key.rpartition(".")[2]: own[key] for key in sorted(own, key=lambda key: "." in key)}
