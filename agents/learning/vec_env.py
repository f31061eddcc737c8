"""Native batches as an SB3 `VecEnv`, which resets a row in the step that ends it."""

import math
import time
from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain
from typing import Any

import gymnasium
import numpy as np
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

from scaleenv import InputError, Scenario, load_scenario
from scaleenv.envs.batch import Batch
from scaleenv.envs.single import METADATA
from scaleenv.jit import Bools, Floats, Ints
from scaleenv.plugins import import_callable

from ..core import interface
from ..core.interface import Wrappers, wrap
from ..core.settings import Settings
from .adapters import Adapter
from .wrapped import Wrapped


def make_vec_env(
    env_id: str, n_envs: int = 1, seed: int | None = None, wrappers: Wrappers = (), **options: Any
) -> "BatchVecEnv":
    """`n_envs` environments in one native batch. `options` are those of `gymnasium.make`.

    `wrappers` each take one environment, so with them every environment is stepped apart.
    """
    adapters: list[Adapter]
    if wrappers:
        adapters = [
            Wrapped(wrap(gymnasium.make(env_id, **options), wrappers)) for _ in range(n_envs)
        ]
    else:
        adapters = [Adapter(interface.batch_of(gymnasium.make_vec(env_id, n_envs, **options)))]
    vec_env = BatchVecEnv(adapters, render_mode=options.get("render_mode"))
    if seed is not None:
        vec_env.seed(seed)
    return vec_env


def training_env(adapter: type[Adapter], scenario: Scenario, settings: Settings) -> "BatchVecEnv":
    """`settings.envs` rows for the policy, rounded up to whole groups of environments."""
    same = {key: getattr(scenario, key) for key in ("action", "control") if hasattr(scenario, key)}
    family = [scenario, *(load_scenario(name, same) for name in settings.scenarios[1:])]
    if settings.randomize:
        family = [load_scenario(own, {"randomize": True}) for own in family]
    if settings.wrappers:
        name, wrappers = interface.env_id(scenario.task), [*map(import_callable, settings.wrappers)]
        wrapped = make_vec_env(
            name, settings.envs, None, wrappers, scenario=family if family[1:] else family[0]
        )
        if wrapped.has_attr("obs_rms"):
            raise InputError(
                "wrappers: a run cannot keep NormalizeObservation's statistics; leave it out, as "
                "observations are in [-1, 1] already"
            )
        return wrapped
    groups = math.ceil(settings.envs / adapter.learners_in(scenario) / settings.twins / len(family))
    adapters = [adapter(interface.make_batch(own, groups * settings.twins)) for own in family]
    shapes = [(own.learners, own.observation_space, own.action_space) for own in adapters]
    if shapes.count(shapes[0]) < len(shapes):
        raise InputError("scenarios: should all have the same spaces, and as many services")
    env = BatchVecEnv(adapters, settings.twins)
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
        self.adapters[number].reset(mask)
        for row in np.flatnonzero(mask).tolist():
            self.reset_infos[(number * batch.size + row) * self.adapters[0].learners] = batch.drawn(
                row
            )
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
        wrapped = adapter.step(self._actions[number])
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
        infos[0] |= wrapped or {}
        for row in np.flatnonzero(over).tolist():
            cut = adapter.is_cut(row)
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
        if method_name == "action_masks":  # at once, since MaskablePPO asks at every step
            return list(self.action_masks()[list(self._get_indices(indices))])
        return [method(*args, **kwargs) for method in self.get_attr(method_name, indices)]

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        """What each row would answer as a single environment."""
        if attr_name == "action_masks":
            return [lambda i=i: self.action_masks()[i] for i in self._get_indices(indices)]
        return [self._attribute(attr_name, *place) for place in self._places(indices)]

    def _attribute(self, name: str, adapter: Adapter, row: int) -> Any:
        batch = adapter.batch
        if name in ("observation_space", "action_space", "render_mode"):
            return getattr(self, name)
        if isinstance(adapter, Wrapped):
            return adapter.env.get_wrapper_attr(name)
        own = {"scenario": batch.scenario_of(row), "view": batch.view, "metadata": METADATA}
        own["render"] = partial(batch.render, row, self.render_mode)
        if name not in own:
            raise AttributeError(f"the rows of a native batch have no {name!r}")
        return own[name]

    def _places(self, indices: VecEnvIndices) -> list[tuple[Adapter, int]]:
        rows = (range(self.num_envs)[i] for i in self._get_indices(indices))
        places = (divmod(row // self.adapters[0].learners, self.shape[1]) for row in rows)
        return [(self.adapters[number], row) for number, row in places]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        raise AttributeError("the rows of a batch share one frozen scenario: pass `overrides`")

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        return [wrapper_class.__name__ == "Monitor" for _ in self._get_indices(indices)]

    def get_images(self) -> Sequence[Any]:
        return [own.batch.render(row, "rgb_array") for own, row in self._places(None)]

    def close(self) -> None:
        """A batch holds nothing but memory."""
