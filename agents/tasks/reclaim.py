"""The reclaiming task: its baselines and its metrics."""

from ..baselines import core_oracle, reclaimers
from ..baselines.base import RandomAgent
from .base import Task

TASK = Task(
    env_id="scaleenv/Reclaim-v0",
    headline="cost_index",
    columns=("reclaimed_core_hours", "late_pct", "dropped_pct"),
    baselines={
        "static": reclaimers.StaticAgent,
        "canonical": reclaimers.CanonicalAgent,
        "rama": reclaimers.RamaAgent,
        "vpa": reclaimers.VpaAgent,
        "random": RandomAgent,
        "oracle": core_oracle.CoreOracle,
    },
    default_agents=("static", "canonical", "canonical-tuned", "rama", "vpa", "oracle"),
    rivals=("canonical", "canonical-tuned", "rama", "oracle"),
    agent_keys=("action", "reserve"),
    actions=("relative", "cores", "continuous"),
    continuous_action="continuous",
    higher_is_better=("reclaimed_core_hours",),
    glossary={
        "cost_index": "Core-seconds kept for the pools, plus late_weight times those of late or "
        "dropped requests, over those that all requests would take on an idle node.",
        "kept_core_hours": "Cores in the latency-critical pools, over an episode.",
        "reclaimed_core_hours": "Cores left to best-effort work, over an episode.",
        "late_pct": "Requests answered after the SLO.",
        "dropped_pct": "Requests turned away, because they would have waited past the timeout.",
        "resizes": "Changes of a pool's size.",
        "masked_actions": "Changes that the regulator or the bounds blocked altogether.",
        "return": "The sum of the rewards.",
    },
)
