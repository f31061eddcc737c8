"""Rule-based autoscalers, and the ranges that `-tuned` searches for each."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from pydantic import Field

from scaleenv.control.analyser import Analyser, AnalyserOptions
from scaleenv.control.hpa.controller import Hpa, HpaOptions
from scaleenv.control.hpa.scheduled import ScheduledHpa, ScheduledOptions
from scaleenv.envs.autoscale.batch import AutoscaleBatch
from scaleenv.scenario.autoscale import AutoscaleScenario
from scaleenv.scenario.base import Section
from scaleenv.scenario.units import MINUTE

from .ranges import suggest_duration
from .service_rule import ServiceRule

if TYPE_CHECKING:
    from optuna import Trial

_SLOTS = (1, 2, 5, 10, 15, 30, 60, 120)  # minutes


class Autoscaler(ServiceRule):
    """Names replica counts outright."""

    env_options: ClassVar[Mapping[str, Any]] = {"action": "replicas"}
    controller_type: ClassVar[Any]
    targets: ClassVar[tuple[str, ...]] = ("target",)  # options by which lower is more cautious

    def __init__(self, batch: AutoscaleBatch, options: Any) -> None:
        super().__init__(batch, options)
        self.controller = self.build_controller()

    def build_controller(self) -> Any:
        batch = self.batch
        return self.controller_type(self.options, batch.services.specs, batch.interval, batch.size)

    def decide(self) -> Any:
        return self.controller.decide(self.batch.readings)

    @classmethod
    def with_caution(cls, options: Any, caution: float, scenario: Any) -> dict[str, Any]:
        names = [f"{name}." for name in cls.parts(scenario)] if len(options) > 1 else [""]
        return {
            name + key: float(f"{value:.3g}")
            for name, own in zip(names, options, strict=True)
            for key, value in cls.cautious_options(own, caution, scenario).items()
        }

    @classmethod
    def cautious_options(cls, own: Any, caution: float, scenario: Any) -> dict[str, float]:
        given = {key: getattr(own, key) for key in cls.targets}
        return {key: max(value / 1.5**caution, 0.01) for key, value in given.items() if value}


def headroom(scenario: AutoscaleScenario) -> float:
    """The most that usage can be, as a share of the request."""
    return max(service.limit / service.cpu for service in scenario.services)


def suggest_target(trial: "Trial", scenario: AutoscaleScenario) -> float:
    lowest = max(round(10 * min(headroom(scenario), 1)), 1)
    return trial.suggest_int("target", lowest, max(round(95 * headroom(scenario)), lowest)) / 100


def suggest_replicas(trial: "Trial", name: str, scenario: AutoscaleScenario) -> int:
    most = max(service.replicas.max for service in scenario.services)
    return trial.suggest_int(name, 1, most, log=True)


def suggest_fewest(trial: "Trial", scenario: AutoscaleScenario) -> int:
    """A minimum count, from the lowest that a service allows."""
    lowest = min(service.replicas.min for service in scenario.services)
    most = max(service.replicas.max for service in scenario.services)
    return lowest - 1 + trial.suggest_int("min", 1, most - lowest + 1, log=True)


class HpaAgent(Autoscaler):
    """Kubernetes' Horizontal Pod Autoscaler, syncing once a step."""

    options_type: ClassVar[type[Section]] = HpaOptions
    targets: ClassVar[tuple[str, ...]] = ("target", "rps_target")
    controller_type = Hpa

    @staticmethod
    def suggest(trial: "Trial", scenario: AutoscaleScenario) -> dict[str, Any]:
        options = {
            "target": suggest_target(trial, scenario),
            "window": suggest_duration(trial, "window", 60 * MINUTE, scenario),
            "min": suggest_replicas(trial, "min", scenario),
            "tolerance": trial.suggest_int("tolerance", 0, 20) / 100,
        }
        if trial.suggest_categorical("behavior", (False, True)):
            options["up_window"] = suggest_duration(trial, "up_window", 2 * MINUTE, scenario)
            options["up_percent"] = trial.suggest_int("up_percent", 10, 1000, log=True)
            options["down_percent"] = trial.suggest_int("down_percent", 1, 100, log=True)
        return options


class ScheduledAgent(HpaAgent):
    """An HPA with floors by the time of day and week."""

    options_type, search_share = ScheduledOptions, 1.5
    targets = (*HpaAgent.targets, "floor_target")

    def build_controller(self) -> Any:
        batch = self.batch
        return ScheduledHpa(self.options, batch.services.specs, batch.scenario, batch.size)

    @staticmethod
    def suggest(trial: "Trial", scenario: AutoscaleScenario) -> dict[str, Any]:
        return HpaAgent.suggest(trial, scenario) | {
            "slot": f"{_SLOTS[trial.suggest_int('slot', 0, len(_SLOTS) - 1)]}m",
            "days": trial.suggest_categorical("days", ("all", "weekend", "each")),
            "quantile": trial.suggest_int("quantile", 0, 10) / 10,
            "floor_target": trial.suggest_int("floor_target", 30, 300, log=True) / 100,
        }


class ReactiveAgent(Autoscaler):
    """The MAPE-K analyser's ratio rule, with its cooldown."""

    options_type, controller_type, search_share = AnalyserOptions, Analyser, 0.4

    @staticmethod
    def suggest(trial: "Trial", scenario: AutoscaleScenario) -> dict[str, Any]:
        return {
            "target": suggest_target(trial, scenario),
            "cooldown": suggest_duration(trial, "cooldown", 30 * MINUTE, scenario),
            "conflict": trial.suggest_categorical("conflict", ("everyone", "anyone")),
        }


class StaticOptions(Section):
    replicas: int | None = Field(None, ge=0)


class _Static:
    def __init__(
        self, options: list[StaticOptions], specs: Any, interval: float, size: int
    ) -> None:
        self.fixed = np.array([own.replicas is not None for own in options])
        wanted = [own.replicas or 0 for own in options]
        self.counts = np.clip(wanted, specs["min_replicas"], specs["max_replicas"])

    def decide(self, readings: Any) -> Any:
        return np.where(self.fixed, self.counts, readings["replicas"])


class StaticAgent(Autoscaler):
    """A fixed count: `replicas`, or else the one that the episode began with."""

    options_type, controller_type, search_share = StaticOptions, _Static, 0.3
    targets = ()

    @staticmethod
    def suggest(trial: "Trial", scenario: AutoscaleScenario) -> dict[str, Any]:
        return {"replicas": suggest_replicas(trial, "replicas", scenario)}
