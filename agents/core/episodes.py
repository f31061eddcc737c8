"""Playing one agent through a numbered set of episodes."""

import inspect
from dataclasses import dataclass
from typing import Any

import gymnasium
import numpy as np
import pandas as pd

from scaleenv import InputError, Scenario
from scaleenv.envs.batch import Batch
from scaleenv.errors import suggest
from scaleenv.workloads.streams import Split

from .interface import Agent, Recipe, batch_of, env_id, wrap

# Far apart, and far from any seed that a person types.
VALIDATION_SEED, TUNING_SEED, TRAINING_SEED, SEARCH_SEED = 2**40, 2**41, 2**42, 2**44


@dataclass(frozen=True)
class Played:
    metrics: pd.DataFrame  # a row for each episode
    rows: list[tuple[Batch, int]]  # where each episode's history lies

    @property
    def missed(self) -> pd.Series:
        """The percentage of each episode's requests that were late or dropped."""
        return self.metrics["late_pct"] + self.metrics["dropped_pct"]

    def mean(self, metric: str) -> float:
        if metric not in self.metrics:
            raise InputError(
                f"objective {metric!r}: no such metric; {suggest(metric, self.metrics)}"
            )
        return float(self.metrics[metric].mean())


def check_objective(objective: str | None, batch: Batch) -> None:
    """`batch` has been reset."""
    known = [*batch.metrics(0), "return"]
    if objective is not None and objective not in known:
        raise InputError(f"objective {objective!r}: no such metric; {suggest(objective, known)}")


def play(
    recipe: Recipe, scenario: Scenario, split: Split, seed: int, episodes: int, record: bool = False
) -> Played:
    """Episode i is what `reset(seed=seed + i)` gives, whichever agent plays it."""
    played = []
    for first in [seed] if recipe.batched else range(seed, seed + episodes):
        env = make_env(recipe, episodes, scenario=scenario, split=split, record=record)
        batch, loop = batch_of(env), _side_by_side if recipe.batched else _alone
        returns = loop(Driver(recipe.build(env), batch), env, first)
        played += [(batch, row, total) for row, total in enumerate(returns)]
    metrics = [batch.metrics(row) | {"return": total} for batch, row, total in played]
    return Played(pd.DataFrame(metrics), [(batch, row) for batch, row, _ in played])


def make_env(recipe: Recipe, size: int, **keywords: Any) -> Any:
    """A batch of this size, or one environment if the agent can play no more."""
    name, keywords["overrides"] = env_id(keywords["scenario"].task), dict(recipe.env_options)
    if recipe.batched:
        return gymnasium.make_vec(name, size, **keywords)
    return wrap(_Returns(gymnasium.make(name, **keywords)), recipe.wrappers)


class _Returns(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Under the agent's wrappers, which may change rewards or repeat steps."""

    plain_return = 0.0

    def step(self, action: Any) -> Any:
        result = self.env.step(action)
        self.plain_return += float(result[1])
        return result


class Driver:
    """Calls `predict` as SB3's own evaluation does, and adds the masks where they are wanted."""

    def __init__(self, agent: Agent, batch: Batch) -> None:
        self.agent, self.batch, self.state = agent, batch, None
        self.starting = np.ones(batch.size, bool)
        accepted = inspect.signature(agent.predict).parameters
        self.masked = "action_masks" in accepted and not isinstance(
            batch.action_space, gymnasium.spaces.Box
        )

    def act(self, observations: Any) -> Any:
        masks = {"action_masks": self.batch.action_masks()} if self.masked else {}
        actions, self.state = self.agent.predict(
            observations, state=self.state, episode_start=self.starting, deterministic=True, **masks
        )
        self.starting = np.zeros_like(self.starting)
        return actions


def _side_by_side(driver: Driver, env: Any, seed: int) -> list[float]:
    # Past Gymnasium's adapter, which would restart the rows that finish first.
    batch, returns = driver.batch, np.zeros(driver.batch.size)
    batch.observes = getattr(driver.agent, "observes", True)
    env.reset(seed=seed)
    while batch.running.any():
        running = batch.running.copy()
        batch.step(driver.act(batch.observations.copy()))
        returns += batch.rewards * running
    return returns.tolist()


def _alone(driver: Driver, env: Any, seed: int) -> list[float]:
    observation, _ = env.reset(seed=seed)
    while driver.batch.running[0]:  # to its own end, whatever a wrapper says
        action = np.reshape(driver.act(np.asarray(observation)[None]), env.action_space.shape)
        observation, *_ = env.step(action[()])
    return [env.get_wrapper_attr("plain_return")]
