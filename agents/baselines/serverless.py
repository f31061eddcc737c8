"""The autoscalers that go to zero and back, and the ranges that `-tuned` searches for each."""

from typing import TYPE_CHECKING, Any

from scaleenv.control.keda import Keda, KedaOptions
from scaleenv.control.knative import Knative, KnativeOptions
from scaleenv.scenario.autoscale import AutoscaleScenario
from scaleenv.scenario.units import MINUTE, format_duration

from .autoscalers import Autoscaler, suggest_fewest
from .ranges import suggest_duration, suggest_period

if TYPE_CHECKING:
    from optuna import Trial


class KnativeAgent(Autoscaler):
    """Knative's pod autoscaler: a stable and a panic window over concurrency or requests."""

    options_type, controller_type, search_share = KnativeOptions, Knative, 0.6
    targets = ("utilization",)

    @staticmethod
    def suggest(trial: "Trial", scenario: AutoscaleScenario) -> dict[str, Any]:
        window = suggest_period(trial, "window", 30 * MINUTE, scenario)
        return {
            "metric": trial.suggest_categorical("metric", ("concurrency", "rps")),
            # Concurrency counts those who wait, so a good target for it can pass 1.
            "utilization": trial.suggest_int("utilization", 15, 150) / 100,
            "window": window,
            "panic_threshold": trial.suggest_int("panic_threshold", 11, 100, log=True) / 10,
            "delay": suggest_duration(trial, "delay", 60 * MINUTE, scenario),
            "min": suggest_fewest(trial, scenario),
        }


class KedaAgent(Autoscaler):
    """KEDA: activation and cooldown around an HPA on a metric of the whole service."""

    options_type, controller_type, search_share = KedaOptions, Keda, 0.6
    targets = ("target", "threshold")

    @staticmethod
    def suggest(trial: "Trial", scenario: AutoscaleScenario) -> dict[str, Any]:
        options = {
            "target": trial.suggest_int("target", 10, 100) / 100,
            "window": suggest_duration(trial, "window", 60 * MINUTE, scenario),
            "min": suggest_fewest(trial, scenario),
            "tolerance": trial.suggest_int("tolerance", 0, 20) / 100,
            "down_percent": trial.suggest_int("down_percent", 1, 100, log=True),
        }
        if any(service.replicas.min == 0 for service in scenario.services):
            options["cooldown"] = suggest_duration(trial, "cooldown", 60 * MINUTE, scenario)
            options["polling"] = format_duration(scenario.interval)
        return options
