"""What an agent is, and how to get from an environment to the batch under it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce
from types import SimpleNamespace
from typing import Any, Literal, Protocol

import gymnasium

from scaleenv import InputError, Scenario
from scaleenv.envs.batch import Batch

# The least and the most. One more is ten times the late_weight, or a target a third lower.
CAUTIONS = (-1.0, 2.0)

Wrappers = Sequence[Callable[[Any], Any]]


class Agent(Protocol):
    """Stable-Baselines3's `predict`. One that also takes `action_masks` is given them."""

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = True,
    ) -> tuple[Any, Any]: ...


@dataclass(frozen=True)
class Recipe:
    """How to build an agent, and the environment that it needs."""

    build: Callable[[Any], Agent]
    role: Literal["baseline", "bound", "learner"] = "learner"
    env_options: Mapping[str, Any] = field(default_factory=dict)
    wrappers: Wrappers = ()
    batched: bool = True  # whether it is known to play many episodes side by side
    options: Mapping[str, Any] = field(default_factory=dict)  # a baseline's, as given or tuned
    note: str = ""
    method: str = ""  # equal for runs that differ in their training seed alone
    seed: int = 0
    source: str = ""  # the name that `resolve` makes it from; in a stack, its autoscaler's
    # The same agent, more cautious for a number above 0 and less for one below. See CAUTIONS.
    cautious: Callable[[float], "Recipe"] | None = None


def env_id(task: str) -> str:
    return f"scaleenv/{task.title()}-v0"


def wrap(env: Any, wrappers: Wrappers) -> Any:
    return reduce(lambda inner, wrapper: wrapper(inner), wrappers, env)


def make_batch(scenario: Scenario, size: int) -> Any:
    """Of the training split."""
    return batch_of(gymnasium.make_vec(env_id(scenario.task), size, scenario=scenario))


def batch_of(env: Any) -> Batch:
    """The batch under a Gymnasium environment, vector environment or SB3 `VecEnv`."""
    inner = env.unwrapped
    if len(getattr(inner, "envs", ())) == 1:
        inner = inner.envs[0].unwrapped
    if not isinstance(getattr(inner, "batch", None), Batch):
        raise InputError(
            f"{env} is not one scaleenv environment or batch: "
            "use gymnasium.make, gymnasium.make_vec or scaleenv_agents.make_vec_env"
        )
    return inner.batch


def around(batch: Batch) -> Any:
    """The least that a recipe can take for an environment."""
    return SimpleNamespace(unwrapped=SimpleNamespace(batch=batch))
