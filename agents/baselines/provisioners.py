"""Rule-based node autoscalers, and the ranges that `-tuned` searches for each."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar

from scaleenv.control.pools.cluster_autoscaler import EXPANDERS, ClusterAutoscaler
from scaleenv.control.pools.karpenter import Karpenter
from scaleenv.control.pools.node_claims import CONSOLIDATIONS
from scaleenv.control.pools.rule import NodeRule
from scaleenv.control.pools.waste_cost import WasteCost
from scaleenv.scenario.units import MINUTE

from .base import Baseline
from .ranges import suggest_duration

if TYPE_CHECKING:
    from optuna import Trial

_MOST_HEADROOM = 32


class Provisioner(Baseline):
    """Says for each slot whether it should have a node."""

    env_options: ClassVar[Mapping[str, Any]] = {"action": "nodes"}
    search_share, observes = 0.4, False
    rule_type: ClassVar[type[NodeRule]]

    def __init__(self, batch: Any, options: Any) -> None:
        super().__init__(batch, options)
        self.rule = self.rule_type(options, batch.pools, batch.terminates)

    def decide(self) -> Any:
        batch = self.batch
        return self.rule.decide(batch.pools.trial, batch.running).astype("int8")


def _suggest_headroom(trial: "Trial") -> int:
    return trial.suggest_int("headroom", 1, _MOST_HEADROOM + 1, log=True) - 1


class WasteCostAgent(Provisioner):
    rule_type, options_type = WasteCost, WasteCost.options_type

    @staticmethod
    def suggest(trial: "Trial", scenario: Any) -> dict[str, Any]:
        return {
            "least_cost": round(trial.suggest_float("least_cost", 0.05, 20, log=True), 2),
            "form": trial.suggest_categorical("form", ("current", "early")),
            "delay_after_add": suggest_duration(trial, "delay_after_add", 30 * MINUTE, scenario),
            "headroom": _suggest_headroom(trial),
        }


class ClusterAutoscalerAgent(Provisioner):
    rule_type, options_type = ClusterAutoscaler, ClusterAutoscaler.options_type

    @staticmethod
    def suggest(trial: "Trial", scenario: Any) -> dict[str, Any]:
        return {
            "expander": trial.suggest_categorical("expander", EXPANDERS),
            "threshold": trial.suggest_int("threshold", 30, 100, step=5) / 100,
            "unneeded": suggest_duration(trial, "unneeded", 30 * MINUTE, scenario),
            "delay_after_add": suggest_duration(trial, "delay_after_add", 30 * MINUTE, scenario),
            "headroom": _suggest_headroom(trial),
        }


class KarpenterAgent(Provisioner):
    rule_type, options_type = Karpenter, Karpenter.options_type

    @staticmethod
    def suggest(trial: "Trial", scenario: Any) -> dict[str, Any]:
        return {
            "consolidation": trial.suggest_categorical("consolidation", CONSOLIDATIONS),
            "consolidate_after": suggest_duration(trial, "after", 30 * MINUTE, scenario),
            "budget": trial.suggest_int("budget", 5, 100, log=True),
            "headroom": _suggest_headroom(trial),
        }
