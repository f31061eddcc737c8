"""The built-in controllers that a scenario can name for what its agent does not hold."""

from collections.abc import Mapping
from typing import Any

from ...control.analyser import Analyser, AnalyserOptions
from ...control.hpa.controller import Hpa, HpaOptions
from ...control.options import parse_options
from ...control.placement.profile import PROFILES
from ...control.pools.cluster_autoscaler import ClusterAutoscaler
from ...control.pools.karpenter import Karpenter
from ...control.pools.manager import NodePoolManager
from ...control.pools.rule import NodeRule
from ...control.pools.waste_cost import WasteCost
from ...errors import InputError, suggest
from ...scenario.validation import validate
from ..autoscale.batch import AutoscaleBatch

_AUTOSCALERS: dict[str, Any] = {"hpa": (HpaOptions, Hpa), "reactive": (AnalyserOptions, Analyser)}
_NODE_RULES: dict[str, type[NodeRule]] = {
    "cluster-autoscaler": ClusterAutoscaler,
    "karpenter": Karpenter,
    "waste-cost": WasteCost,
}


class RuleAutoscaler:
    """A rule, behind `predict` like any plugged autoscaler."""

    def __init__(self, spec: str, apps: AutoscaleBatch) -> None:
        self.apps = apps
        if spec == "current":
            self.rule = apps.current_rule()
        else:
            name, options = _split("replicas", spec, _AUTOSCALERS)
            model, rule = _AUTOSCALERS[name]
            own = [validate(model, options, lambda _: "controllers.replicas")] * len(apps.names)
            self.rule = rule(own, apps.services.specs, apps.interval, apps.size)

    def predict(self, observation: Any, **_: Any) -> tuple[Any, None]:
        return self.rule.decide(self.apps.readings), None


def node_rule(spec: str, pools: NodePoolManager) -> NodeRule:
    name, options = _split("nodes", spec, _NODE_RULES)
    own = validate(_NODE_RULES[name].options_type, options, lambda _: "controllers.nodes")
    return _NODE_RULES[name](own, pools, stepwise=False)


def profile_number(spec: str) -> int:
    if spec not in PROFILES:
        raise InputError(f"controllers.placement: no profile {spec!r}; {suggest(spec, PROFILES)}")
    return PROFILES.index(spec)


def _split(role: str, spec: str, known: Mapping[str, Any]) -> tuple[str, dict[str, str]]:
    name, *parts = spec.split(":")
    if name not in known:
        raise InputError(f"controllers.{role}: no built-in {name!r}; {suggest(name, known)}")
    return name, parse_options(spec, parts)
