"""A batch as a Gymnasium vector environment, which resets a row on the step after it ends."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import batch_space

from ..jit import Bools, Floats
from ..scenario import ScenarioSource
from ..workloads.streams import Split
from .batch import Batch
from .single import METADATA, needs_history


class VectorEnv(gymnasium.vector.VectorEnv[Floats, Any, Any]):
    """Row i after `reset(seed=s)` is the single environment after `reset(seed=s + i)`."""

    batch_type: ClassVar[type[Batch]]
    metadata = METADATA | {"autoreset_mode": AutoresetMode.NEXT_STEP}

    def __init__(
        self,
        num_envs: int = 1,
        scenario: ScenarioSource | None = None,
        split: Split = "train",
        overrides: Mapping[str, Any] | None = None,
        render_mode: str | None = None,
        record: bool = False,
        **options: Any,
    ) -> None:
        self.num_envs, self.render_mode = num_envs, render_mode
        record = needs_history(render_mode) or record
        self.batch = self.batch_type.build(num_envs, scenario, split, overrides, record, **options)
        self.single_observation_space = self.batch.observation_space
        self.single_action_space = self.batch.action_space
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[Floats, dict[str, Any]]:
        if isinstance(seed, int | np.integer):
            super().reset(seed=int(seed))
            seed = range(seed, seed + self.num_envs)
        if seed is not None:
            self.batch.seed(seed)
        self.batch.reset((options or {}).get("reset_mask"))
        return self.batch.observations.copy(), {}

    def step(self, actions: Any) -> tuple[Floats, Floats, Bools, Bools, dict[str, Any]]:
        batch = self.batch
        if not batch.updates:
            raise gymnasium.error.ResetNeeded("no episode is running: call reset()")
        stepped = batch.running.copy()
        batch.step(actions)
        if np.count_nonzero(stepped) < self.num_envs:
            batch.reset(~stepped)
        infos: dict[str, Any] = {}
        for name, values in zip(batch.term_names, batch.terms.T.copy(), strict=True):
            infos[name], infos[f"_{name}"] = values, stepped
        over = ~batch.running
        if np.count_nonzero(over):
            episodes = [batch.metrics(row) for row in np.flatnonzero(over).tolist()]
            for name in episodes[0]:
                infos[name], infos[f"_{name}"] = np.zeros(self.num_envs), over
                infos[name][over] = [metrics[name] for metrics in episodes]
        never = np.zeros(self.num_envs, np.bool_)
        terminated, truncated = (over, never) if batch.terminates else (never, over)
        return batch.observations.copy(), batch.rewards.copy(), terminated, truncated, infos

    def action_masks(self) -> Bools:
        return self.batch.action_masks()

    def render(self) -> Any:
        if self.render_mode is None:
            return None
        return self.call("render")

    def call(self, name: str, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """What each single environment would give for a method or attribute of this name."""
        batch = self.batch
        if name == "action_masks":
            return tuple(batch.action_masks(*args, **kwargs))
        if name == "render":
            return tuple(batch.render(row, self.render_mode) for row in range(self.num_envs))
        if name == "view":
            return (batch.view(*args, **kwargs),) * self.num_envs
        if name in ("scenario", "observation_space", "action_space"):
            return (getattr(batch, name),) * self.num_envs
        if name in ("metadata", "render_mode", "spec"):
            return (getattr(self, name),) * self.num_envs
        raise AttributeError(
            f"the rows of a native batch have no {name!r}; "
            "for separate environments, pass vectorization_mode='sync'"
        )

    def get_attr(self, name: str) -> tuple[Any, ...]:
        return self.call(name)

    def set_attr(self, name: str, values: Any) -> None:
        raise AttributeError("the rows of a batch share one frozen scenario: pass `overrides`")
