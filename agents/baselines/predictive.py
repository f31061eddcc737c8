"""The autoscaler that an engineer would build instead of training one."""

from statistics import NormalDist
from typing import TYPE_CHECKING, Any

from scaleenv.control.predictive import Predictive, PredictiveOptions
from scaleenv.plugins import fingerprint
from scaleenv.scenario.autoscale import AutoscaleScenario
from scaleenv.scenario.units import MINUTE

from .autoscalers import Autoscaler, suggest_fewest
from .ranges import suggest_duration

if TYPE_CHECKING:
    from optuna import Trial


class PredictiveAgent(Autoscaler):
    """A load forecast, a safety quantile, and the queue model solved for the cheapest count."""

    options_type, search_share = PredictiveOptions, 0.6

    def build_controller(self) -> Any:
        batch = self.batch
        return Predictive(
            self.options, batch.services.specs, batch.scenario, batch.demand.mean_rps, batch.size
        )

    @classmethod
    def cautious_options(cls, own: Any, caution: float, scenario: Any) -> dict[str, float]:
        """Its margin for the forecast's error has to follow the price too."""
        weight = scenario.late_weight if own.late_weight is None else own.late_weight
        odds = own.quantile / (1 - own.quantile) * 10**caution
        return {"late_weight": weight * 10**caution, "quantile": min(odds / (1 + odds), 0.999)}

    @staticmethod
    def fingerprints(options: Any) -> list[str]:
        return [fingerprint(own.forecaster) for own in options if own.forecaster]

    @staticmethod
    def suggest(trial: "Trial", scenario: AutoscaleScenario) -> dict[str, Any]:
        deviations = trial.suggest_int("deviations", -20, 70) / 20
        bursts = {"burst": trial.suggest_int("burst", 0, 20) / 20} if scenario.neighbours else {}
        return bursts | {
            "quantile": round(NormalDist().cdf(deviations), 5),
            "band": trial.suggest_int("band", 0, 30) / 10,
            "window": suggest_duration(trial, "window", 30 * MINUTE, scenario),
            "slack": trial.suggest_int("slack", 1, 200, log=True) / 100,
            "catch_up": trial.suggest_int("catch_up", 0, 50) / 10,
            "min": suggest_fewest(trial, scenario),
        }
