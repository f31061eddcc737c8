"""The whole cluster's task. Its baselines are stacks of the other tasks' agents."""

from collections.abc import Iterator

from scaleenv import InputError, Scenario
from scaleenv.scenario.cluster import ClusterScenario

from ..baselines.base import RandomAgent
from ..baselines.searched import SearchedInCluster
from ..core.comparison import Comparison
from ..learning.cluster import NodesAndProfile
from . import autoscale
from .base import Task
from .charts.canvas import Chart, first_episodes
from .charts.costs import bill_and_losses
from .provision import NODE_METRICS

_STACKS = ("hpa+kube-scheduler+cluster-autoscaler", "hpa+pack+karpenter")
_OF_SERVICES = ("replica_hours", "late_pct", "dropped_pct", "p95_ms", "scale_events", "load_index")


def _charts(comparison: Comparison) -> Iterator[Chart]:
    yield bill_and_losses(comparison, "late or dropped work")
    yield from first_episodes(comparison, height=6)


def _for_training(scenario: ClusterScenario) -> Scenario:
    if set(scenario.control) != {"replicas"}:
        return scenario
    if scenario.reward.function:
        raise InputError("reward: replicas alone train without pools, so add `nodes` to `control`")
    return scenario.application()


TASK = Task(
    name="cluster",
    headline="cost_index",
    columns=("bill_usd", "late_pct", "pending_pct"),
    baselines={"random": RandomAgent},
    adapter=NodesAndProfile,
    default_agents=_STACKS,
    rivals=_STACKS,
    agent_keys=("action", "control"),
    actions=("relative", "replicas"),
    higher_is_better=(),
    charts=_charts,
    glossary={
        "cost_index": "The bill, plus late_weight times the price of late or dropped work, over "
        "the price of a mean episode's work.",
        **{name: autoscale.TASK.glossary[name] for name in _OF_SERVICES},
        **NODE_METRICS,
    },
    tuning_episodes=16,
    trials_together=4,
    for_training=_for_training,
    # One reward for everything would not tell ten services which of them earned it.
    inner=lambda own: own.application() if "replicas" in own.control else None,
    searched=SearchedInCluster,
)
