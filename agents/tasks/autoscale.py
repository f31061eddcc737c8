"""The autoscaling task: its baselines and its metrics."""

from ..baselines import autoscalers, current, oracle, predictive, proactive, serverless
from ..baselines.base import RandomAgent
from .base import Task

TASK = Task(
    env_id="scaleenv/Autoscale-v0",
    headline="cost_index",
    columns=("replica_hours", "late_pct", "dropped_pct"),
    baselines={
        "hpa": autoscalers.HpaAgent,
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
    default_agents=("hpa", "hpa-tuned", "reactive", "oracle"),
    rivals=("hpa", "hpa-tuned", "oracle"),
    agent_keys=("action",),
    actions=("relative", "replicas", "ratio"),
    continuous_action="ratio",
    higher_is_better=("efficiency",),
    glossary={
        "cost_index": "Core-seconds of replicas, plus late_weight times those of late or "
        "dropped requests, over those of all requests. 1 is no idle core and nobody late.",
        "replica_hours": "Pods that start, serve or drain, over an episode.",
        "late_pct": "Requests answered after the SLO.",
        "dropped_pct": "Requests turned away, because they would have waited past the timeout.",
        "p95_ms": "The episode's 95th percentile of latency.",
        "scale_events": "Changes of a replica count.",
        "efficiency": "Requests a second for each core and GiB in use, over 1 + latency.",
        "masked_actions": "Changes that the bounds or the guard blocked altogether.",
        "return": "The sum of the rewards.",
    },
)
