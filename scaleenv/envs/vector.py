"""A batch as a Gymnasium vector environment, which resets a row on the step after it ends."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Self

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import batch_space

from ..errors import InputError
from ..jit import Bools, Floats
from ..workloads.streams import Split
from .batch import Batch
from .mixed import Scenarios, build_batch
from .single import METADATA, check_options, forked, needs_history, reward_space


class VectorEnv(gymnasium.vector.VectorEnv[Floats, Any, Any]):
    """Row i after `reset(seed=s)` is the single environment after `reset(seed=s + i)`."""

    batch_type: ClassVar[type[Batch]]
    metadata = METADATA | {"autoreset_mode": AutoresetMode.NEXT_STEP}

    def __init__(
        self,
        num_envs: int = 1,
        scenario: Scenarios | None = None,
        split: Split = "train",
        overrides: Mapping[str, Any] | None = None,
        render_mode: str | None = None,
        record: bool = False,
        max_episode_steps: int | None = None,
        **options: Any,
    ) -> None:
        self.num_envs, self.render_mode = num_envs, render_mode
        record = needs_history(render_mode) or record
        given = (num_envs, scenario, split, overrides, record)
        self.batch = build_batch(self.batch_type, *given, **options)
        if max_episode_steps is not None and max_episode_steps < 1:
            raise InputError(f"max_episode_steps: should be 1 or more, not {max_episode_steps}")
        self.batch.max_steps = max_episode_steps
        self.reward_space, self.reward_dim = reward_space(self.batch), len(self.batch.reward_names)
        self.single_observation_space = self.batch.observation_space
        self.single_action_space = self.batch.action_space
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: Mapping[str, Any] | None = None,
    ) -> tuple[Floats, dict[str, Any]]:
        options = check_options(options, "reset_mask", "scenario")
        mask = self.batch.checked_mask(options.get("reset_mask"))
        if "scenario" in options:
            self.batch.choose(options["scenario"], mask)
        if isinstance(seed, int | np.integer):
            super().reset(seed=int(seed))
            seed = range(seed, seed + self.num_envs)
        if seed is not None:
            self.batch.seed(seed, mask)
        self.batch.reset(mask)
        return self.batch.observations.copy(), self._with_drawn({}, mask)

    def step(self, actions: Any) -> tuple[Floats, Floats, Bools, Bools, dict[str, Any]]:
        batch = self.batch
        if not batch.updates:
            raise gymnasium.error.ResetNeeded("no episode is running: call reset()")
        stepped = batch.running.copy()
        batch.step(actions)
        infos: dict[str, Any] = {}
        if np.count_nonzero(stepped) < self.num_envs:
            batch.reset(~stepped)
            self._with_drawn(infos, ~stepped)
        for name, values in zip(batch.term_names, batch.terms.T.copy(), strict=True):
            infos[name], infos[f"_{name}"] = values, stepped
        over = ~batch.running
        if np.count_nonzero(over):
            episodes = [batch.metrics(row) for row in np.flatnonzero(over).tolist()]
            for name in episodes[0]:
                infos[name], infos[f"_{name}"] = np.zeros(self.num_envs), over
                infos[name][over] = [metrics[name] for metrics in episodes]
        truncated = batch.cut.copy() if batch.terminates else over
        return batch.observations.copy(), batch.rewards.copy(), over ^ truncated, truncated, infos

    def _with_drawn(self, infos: dict[str, Any], mask: Bools) -> dict[str, Any]:
        for row in np.flatnonzero(mask).tolist():
            for key, value in self.batch.drawn(row).items():  # a scenario may be a dictionary
                if key not in infos:
                    empty = np.full(self.num_envs, 0 if isinstance(value, int) else None)
                    infos |= {key: empty, f"_{key}": mask}
                infos[key][row] = value
        return infos

    def fork(self, seed: int) -> Self:
        """A copy of the present, whose future is drawn anew. Row i is forked with `seed + i`."""
        return self.fork_with(seed, None)[0]

    def fork_with(self, seed: int, agent: Any) -> tuple[Self, Any]:
        return forked(self, seed, agent)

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
        if name == "scenario":
            return tuple(map(batch.scenario_of, range(self.num_envs)))
        if name in ("observation_space", "action_space"):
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
