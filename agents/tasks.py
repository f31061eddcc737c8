"""What training and evaluation need to know of each task."""

from collections.abc import Mapping
from dataclasses import dataclass

from .baselines import autoscalers, oracle
from .baselines.base import Baseline, RandomAgent


@dataclass(frozen=True)
class Task:
    env_id: str
    headline: str
    columns: tuple[str, ...]  # shown beside the headline in the terminal
    baselines: Mapping[str, type[Baseline]]
    default_agents: tuple[str, ...]
    rivals: tuple[str, ...]  # drawn beside the learner in TensorBoard
    agent_keys: tuple[str, ...]  # scenario keys that are an agent's choice, and not the world's


TASKS = {
    "autoscale": Task(
        env_id="scaleenv/Autoscale-v0",
        headline="cost_index",
        columns=("replica_hours", "late_pct", "dropped_pct"),
        baselines={
            "hpa": autoscalers.HpaAgent,
            "reactive": autoscalers.ReactiveAgent,
            "static": autoscalers.StaticAgent,
            "random": RandomAgent,
            "oracle": oracle.Oracle,
        },
        default_agents=("hpa", "hpa-tuned", "reactive", "oracle"),
        rivals=("hpa", "hpa-tuned", "oracle"),
        agent_keys=("action",),
    ),
}

_HIGHER_IS_BETTER = ("return", "efficiency")


def sign(metric: str) -> int:
    """Multiply a metric by this, and lower is better."""
    return -1 if metric in _HIGHER_IS_BETTER else 1
