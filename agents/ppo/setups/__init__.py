"""How each task is put to a learner: a module for each, named for the task."""

from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

from stable_baselines3.common.vec_env import VecEnv

from scaleenv import Scenario
from scaleenv.envs.batch import Batch

from ..settings import Settings


class Setup:
    """A module's functions take the place of these. Each has the first three."""

    training_env: Callable[[Any, Settings], VecEnv]
    policy_spaces: Callable[[Batch], tuple[Any, Any]]  # what the policy observes and does
    policy_type: Callable[[str], Any]  # for an algorithm: an SB3 policy's class, or its alias

    def world(self, scenario: Scenario) -> Scenario:
        """The scenario that a run is made for, when a user names this one."""
        return scenario

    def validation_scenario(self, scenario: Scenario, settings: Settings) -> Scenario:
        return scenario

    def train_parts(self, scenario: Any, folder: Path, settings: Settings, verbose: bool) -> None:
        """Train the runs inside this run, which come first."""

    def equip(self, batch: Batch, folder: Path) -> None:
        """Plug those runs into an environment."""

    def head_start(
        self, policy: Any, scenario: Any, folder: Path, settings: Settings, verbose: bool
    ) -> bool:
        """Whether it gave the new policy better weights than random ones."""
        return False

    def agent(self, policy: Any, batch: Batch) -> Any:
        """None if the policy's own `predict` does, a row at a time."""


def setup_of(task: str) -> Setup:
    setup, own = Setup(), vars(import_module(f".{task}", __name__))
    names = {*vars(Setup), *Setup.__annotations__}
    vars(setup).update({name: own[name] for name in names & own.keys() if name[0] != "_"})
    return setup
