"""What training and evaluation need to know of a task."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from scaleenv import Scenario

from ..baselines.base import Baseline
from ..baselines.searched import Searched
from ..core.comparison import Comparison
from ..core.interface import env_id
from ..learning.adapters import Adapter
from ..learning.pretraining.worlds import Pretraining
from .charts.canvas import Chart


@dataclass(frozen=True)
class Task:
    name: str  # as scenarios give it
    headline: str
    columns: tuple[str, ...]  # shown beside the headline in the terminal
    baselines: Mapping[str, type[Baseline]]
    adapter: type[Adapter]  # how it is put to a learner
    default_agents: tuple[str, ...]
    rivals: tuple[str, ...]  # drawn beside the learner in TensorBoard
    agent_keys: tuple[str, ...]  # scenario keys that are an agent's choice, and not the world's
    higher_is_better: tuple[str, ...]
    charts: Callable[[Comparison], Iterable[Chart]]
    glossary: Mapping[str, str]  # the metrics, for the report's reader
    actions: tuple[str, ...] = ()  # what the scenario key `action` takes
    continuous_action: str | None = None  # the one among them for SAC and its like
    bound: str = "knows the future"  # what the table says of an agent that is no fair rival
    tuning_episodes: int = 48
    trials_together: int = 1  # more, where a trial is long enough to be worth another process
    sampled: Callable[[Any, int], Scenario] = lambda scenario, nodes: scenario  # on at most those
    tuning_nodes: int = 0
    # The scenario that a run is made for, when a user names this one.
    for_training: Callable[[Any], Scenario] = lambda scenario: scenario
    # That of a run inside the run, which is trained first and then holds the replicas.
    inner: Callable[[Any], Scenario | None] = lambda scenario: None
    searched: type[Searched] | None = None  # what a training may start from
    pretraining: Pretraining | None = None
    usual_episodes: Callable[[Scenario], int] = lambda scenario: 20  # of an evaluation

    @property
    def env_id(self) -> str:
        return env_id(self.name)
