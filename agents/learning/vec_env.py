"""Native batches as an SB3 `VecEnv`, which resets a row in the step that ends it."""

import math
import time
from collections.abc import Callable, Sequence
from itertools import chain
from typing import Any

import gymnasium
import numpy as np
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

from scaleenv import Scenario, load_scenario
from scaleenv.envs.batch import Batch
from scaleenv.jit import Bools, Floats, Ints

from ..core import interface
from ..core.settings import Settings
from .adapters import Adapter


def make_vec_env(
    env_id: str, n_envs: int = 1, seed: int | None = None, **options: Any
) -> "BatchVecEnv":
    """`n_envs` environments in one native batch. `options` are those of `gymnasium.make`."""
    envs = gymnasium.make_vec(env_id, n_envs, **options)
    vec_env = BatchVecEnv([Adapter(interface.batch_of(envs))], render_mode=envs.render_mode)
    if seed is not None:
        vec_env.seed(seed)
    return vec_env


def training_env(adapter: type[Adapter], scenario: Scenario, settings: Settings) -> "BatchVecEnv":
    """`settings.envs` rows for the policy, rounded up to whole groups of environments."""
    if settings.randomize:
        scenario = load_scenario(scenario, {"randomize": True})
    groups = math.ceil(settings.envs / adapter.learners_in(scenario) / settings.twins)
    batch = interface.make_batch(scenario, groups * settings.twins)
    env = BatchVecEnv([adapter(batch)], settings.twins)
    env.terms_of_each = settings.is_own_code
    return env


class BatchVecEnv(VecEnv):
    """It reports each `episode` as SB3's `Monitor` does, so it needs no such wrapper.

    Its rows are [batch, environment, learner]. The batches have one size and the same spaces, and
    each `group` environments in a row play the same episodes.
    """

    # Or only their mean, in the first `info`: a dictionary for each costs more than the simulator.
    terms_of_each = True

    def __init__(
        self, adapters: list[Adapter], group: int = 1, render_mode: str | None = None
    ) -> None:
        self.adapters, self.group, self.render_mode = adapters, group, render_mode
        first, self.shape = adapters[0], (len(adapters), adapters[0].batch.size)
        rows = math.prod(self.shape) * first.learners
        super().__init__(rows, first.observation_space, first.action_space)
        self._returns, self._lengths = np.zeros(self.shape), np.zeros(self.shape, int)
        self._began = time.time()
        # Is given a batch's number and its rows that end, before they are reset.
        self.on_end: Callable[[int, Bools], None] | None = None

    @property
    def batch(self) -> Batch:
        return self.adapters[0].batch

    @property
    def scenario(self) -> Any:
        return self.batch.scenario

    def reset(self) -> Any:
        for number, adapter in enumerate(self.adapters):
            rows = np.arange(self.shape[1]) // self.group + number * self.shape[1]
            adapter.batch.seed([self._seeds[row] for row in rows])
            self.restart(number, np.ones(self.shape[1], bool))
        self._reset_seeds()
        return self.observations()

    def restart(self, number: int, mask: Bools) -> None:
        """One that lags behind its group skips to the group's episode."""
        batch = self.adapters[number].batch
        for row in np.flatnonzero(mask).tolist() if self.group > 1 else ():
            own, first = batch.episodes[row], row - row % self.group
            newest = max(other.number for other in batch.episodes[first : first + self.group])
            batch.episodes[row] = own._replace(number=max(own.number, newest - 1))
        batch.reset(mask)
        self._returns[number, mask], self._lengths[number, mask] = 0.0, 0

    def observations(self) -> Floats:
        return np.concatenate([own.observations(own.batch.observations) for own in self.adapters])

    def clocks(self) -> Floats:
        """[row]: simulated time, in the units that a discount is for."""
        own = zip((adapter.batch.clock() for adapter in self.adapters), self._lengths, strict=True)
        return self._by_row([steps if clock is None else clock for clock, steps in own])

    def potentials(self) -> Floats:
        return self._by_row([adapter.potentials() for adapter in self.adapters])

    def moments(self) -> Ints:
        """[row]: the same number for those of a group that have come as far in one episode."""
        batches = [adapter.batch for adapter in self.adapters]
        ends = self._by_row([[batch.terminates] * batch.size for batch in batches])
        episodes = self._by_row([[own.number for own in batch.episodes] for batch in batches])
        times = np.where(ends, self._by_row(self._lengths), self.clocks()).astype(np.int64)
        return (episodes << 24) + times

    def _by_row(self, values: Any) -> Any:
        return np.repeat(values, self.adapters[0].learners)

    def step_async(self, actions: Any) -> None:
        self._actions = np.split(np.asarray(actions), len(self.adapters))

    def step_wait(self) -> VecEnvStepReturn:
        rewards, over, infos = zip(*map(self._step, range(len(self.adapters))), strict=True)
        paid = np.ravel(rewards).astype(np.float32)
        return self.observations(), paid, self._by_row(over), list(chain(*infos))

    def _step(self, number: int) -> tuple[Floats, Bools, list[dict[str, Any]]]:
        adapter = self.adapters[number]
        batch, learners = adapter.batch, adapter.learners
        batch.step(adapter.actions(self._actions[number]))
        self._returns[number] += batch.rewards
        self._lengths[number] += 1
        rewards, over = np.array(adapter.rewards()).ravel(), self._ending(number)
        # An environment's first learner carries its `info`.
        infos: list[dict[str, Any]] = [{} for _ in range(len(rewards))]
        names = batch.term_names
        if self.terms_of_each:
            infos[::learners] = [dict(zip(names, own, strict=True)) for own in batch.terms.tolist()]
        else:
            infos[0] = dict(zip(names, batch.terms.mean(axis=0).tolist(), strict=True))
        for row in np.flatnonzero(over).tolist():
            cut = bool(batch.running[row]) or not batch.terminates
            lasts = adapter.observations(batch.observations[[row]])
            for place, last in enumerate(lasts, start=row * learners):
                infos[place] |= {"terminal_observation": last, "TimeLimit.truncated": cut}
            summary = {"r": self._returns[number, row], "l": self._lengths[number, row]}
            summary["t"] = time.time() - self._began
            infos[row * learners] |= batch.metrics(row) | {"episode": summary}
        if over.any():
            if self.on_end:
                self.on_end(number, over)
            self.restart(number, over)
        return rewards, over, infos

    def _ending(self, number: int) -> Bools:
        return ~self.adapters[number].batch.running

    def action_masks(self) -> Bools:
        return np.concatenate([adapter.masks() for adapter in self.adapters])

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        if method_name != "action_masks":
            raise AttributeError(f"the rows of a batch have no method {method_name!r}")
        masks = self.action_masks()
        return [masks[row] for row in self._get_indices(indices)]

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        raise AttributeError("the rows of a batch share one frozen scenario: pass `overrides`")

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        return [wrapper_class.__name__ == "Monitor" for _ in self._get_indices(indices)]

    def get_images(self) -> Sequence[Any]:
        return [self.batch.render(row, "rgb_array") for row in range(self.batch.size)]

    def close(self) -> None:
        """A batch holds nothing but memory."""
