"""How each task is put to a learner: a module for each, named for the task."""

from importlib import import_module
from typing import Any, Protocol, cast

from stable_baselines3.common.vec_env import VecEnv

from scaleenv import Scenario
from scaleenv.envs.batch import Batch

from ..settings import Settings


class Setup(Protocol):
    def training_env(self, scenario: Any, settings: Settings) -> VecEnv: ...

    def policy_spaces(self, batch: Batch) -> tuple[Any, Any]:
        """What the policy observes and does, when it acts in this batch."""

    def policy_type(self, algo: str) -> Any:
        """An SB3 policy's class, or its alias."""

    def validation_scenario(self, scenario: Any, settings: Settings) -> Scenario: ...

    def head_start(self, policy: Any, scenario: Any, settings: Settings, verbose: bool) -> bool:
        """Whether it gave the new policy better weights than random ones."""


def setup_of(task: str) -> Setup:
    return cast(Setup, import_module(f".{task}", __name__))
