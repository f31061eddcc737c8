"""The analyser with its LSTM. Torch loads with the first such agent, and not with this module."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from scaleenv.control.proactive import ProactiveAnalyser, ProactiveOptions
from scaleenv.scenario.autoscale import AutoscaleScenario

from .autoscalers import Autoscaler, ReactiveAgent

if TYPE_CHECKING:
    from optuna import Trial

    from .lstm.folders import Trained


class _Options(NamedTuple):
    services: list[ProactiveOptions]
    trained: "Trained"


class ProactiveAgent(Autoscaler):
    """`model` is a run of `--algo proactive`. Without it, one is trained and cached."""

    options_type, search_share = ProactiveOptions, 0.3
    strides = (0.04,)  # its network makes each try five times as slow

    @classmethod
    def parse(cls, name: str, options: Mapping[str, Any], scenario: AutoscaleScenario) -> Any:
        from .lstm.folders import read_trained
        from .lstm.training import cached_lstm

        rules = super().parse(name, {k: v for k, v in options.items() if k != "model"}, scenario)
        own = read_trained(Path(options["model"])) if "model" in options else cached_lstm(scenario)
        return _Options(rules, own)

    def build_controller(self) -> Any:
        batch, network = self.batch, self.options.trained.network
        return ProactiveAnalyser(
            self.options.services, batch.services.specs, batch.interval, batch.size,
            network.predict, network.window,
        )  # fmt: skip

    @classmethod
    def with_caution(cls, options: Any, caution: float, scenario: Any) -> dict[str, Any]:
        return super().with_caution(options.services, caution, scenario)

    @staticmethod
    def fingerprints(options: Any) -> list[str]:
        return [options.trained.sha256]

    @staticmethod
    def note(options: Any) -> str:
        return options.trained.errors.sentence()

    @staticmethod
    def suggest(trial: "Trial", scenario: AutoscaleScenario) -> dict[str, Any]:
        # Rounding first only coarsens the threshold, so the other order covers both.
        threshold = trial.suggest_int("threshold", 5, 40, log=True) / 10
        return ReactiveAgent.suggest(trial, scenario) | {
            "threshold": threshold,
            "round_first": False,
        }
