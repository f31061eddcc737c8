"""The autoscaling task: its baselines and its metrics."""

from collections.abc import Iterator
from typing import cast

import numpy as np

from scaleenv.envs.autoscale.drawing import panel_grid
from scaleenv.scenario.autoscale import AutoscaleScenario

from ..baselines import autoscalers, current, oracle, predictive, proactive, serverless
from ..baselines.autoscalers import HpaAgent, headroom
from ..baselines.base import RandomAgent, baseline_recipe
from ..core.comparison import Comparison
from ..core.episodes import Played
from ..core.interface import CAUTIONS
from ..learning.adapters import Autoscaling
from ..learning.pretraining.worlds import AUTOSCALER
from .base import Task
from .charts.canvas import Chart, first_episodes
from .charts.lateness import LatenessPlot

_SHARES_OF_LIMIT = (0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
_POINTS = 7  # of an agent's curve


def _charts(comparison: Comparison) -> Iterator[Chart]:
    yield _cost_against_lateness(comparison)
    rows, _ = panel_grid(len(comparison.scenario.to_dict()["services"]))
    yield from first_episodes(comparison, height=2.4 + 1.2 * rows)


def _cost_against_lateness(comparison: Comparison) -> Chart:
    plot = LatenessPlot("replica_hours", "replica-hours an episode")
    if not any(name.startswith("hpa") for name in comparison.recipes):
        plot.add_curve("HPA, by CPU target", _by_target(comparison))
    for number, name in enumerate(comparison.results):
        if cautious := comparison.recipes[name].cautious:
            curve = [comparison.play(cautious(c)) for c in np.linspace(*CAUTIONS, _POINTS)]
            plot.add_agents_curve(number, curve, comparison.worth)
    caption = (
        "Down and to the left is better. A line is the same agent, more or less cautious: a policy "
        "at other late_weights, a rule at other targets. Bars are 95% intervals, those of the "
        "replica-hours at equal load."
    )
    return plot.with_agents(comparison, "Cost against lateness", caption)


def _by_target(comparison: Comparison) -> dict[str, Played]:
    def hpa(target: float) -> Played:
        options = {"target": target}
        return comparison.play(baseline_recipe("hpa", HpaAgent, options, comparison.scenario))

    most = headroom(cast(AutoscaleScenario, comparison.scenario))
    targets = (max(round(share * most, 2), 0.01) for share in _SHARES_OF_LIMIT)
    return {f"{target:.0%}": hpa(target) for target in targets}


TASK = Task(
    name="autoscale",
    headline="cost_index",
    columns=("replica_hours", "late_pct", "dropped_pct", "scale_events"),
    baselines={
        "hpa": autoscalers.HpaAgent,
        "scheduled": autoscalers.ScheduledAgent,
        "current": current.CurrentAgent,
        "reactive": autoscalers.ReactiveAgent,
        "proactive": proactive.ProactiveAgent,
        "knative": serverless.KnativeAgent,
        "keda": serverless.KedaAgent,
        "predictive": predictive.PredictiveAgent,
        "static": autoscalers.StaticAgent,
        "random": RandomAgent,
        "oracle": oracle.Oracle,
    },
    adapter=Autoscaling,
    default_agents=("hpa", "hpa-tuned", "reactive", "oracle"),
    rivals=("hpa", "hpa-tuned", "oracle"),
    agent_keys=("action",),
    actions=("relative", "replicas", "ratio"),
    continuous_action="ratio",
    higher_is_better=("efficiency",),
    charts=_charts,
    glossary={
        "cost_index": "Core-seconds of replicas, plus late_weight times those of late or dropped "
        "requests, over a mean episode's work. A mean of 1 is no idle core and nobody late.",
        "load_index": "The episode's work, over a mean episode's.",
        "replica_hours": "Pods that start, serve or drain, over an episode.",
        "late_pct": "Requests answered after the SLO.",
        "dropped_pct": "Requests turned away, because they would have waited past the timeout.",
        "p95_ms": "The episode's 95th percentile of latency.",
        "scale_events": "Changes of a replica count.",
        "efficiency": "Requests a second for each core and GiB in use, over 1 + latency.",
        "masked_actions": "Changes that the bounds or the guard blocked altogether.",
        "return": "The sum of the rewards.",
    },
    pretraining=AUTOSCALER,
)
