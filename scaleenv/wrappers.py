"""Gymnasium wrappers: a load forecast in the observation, and the reward's terms as a vector."""

import math
from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box
from gymnasium.utils import RecordConstructorArgs
from gymnasium.vector import VectorEnv, VectorObservationWrapper, VectorWrapper
from gymnasium.vector.utils import batch_space

from .control.forecast import Forecaster, LoadForecast
from .envs.autoscale.batch import AutoscaleBatch
from .errors import InputError
from .jit import Floats
from .plugins import reference_of
from .scenario.units import parse_duration

__all__ = ["ForecastObservation", "RewardTerms", "VectorForecastObservation", "VectorRewardTerms"]


class ForecastObservation(gymnasium.ObservationWrapper[Any, Any, Any], RecordConstructorArgs):
    """Appends, for each service, its forecast load against what its replicas can serve.

    The feature is (load - capacity) / (load + capacity). `ahead` is a duration, and by default each
    service's start-up time. `forecaster` is a function or `module:function`; see docs/extending.md.
    """

    def __init__(
        self,
        env: gymnasium.Env[Any, Any],
        forecaster: Forecaster | str | None = None,
        ahead: str | float | None = None,
    ) -> None:
        RecordConstructorArgs.__init__(self, forecaster=forecaster, ahead=ahead)
        super().__init__(env)
        self._feature = _Feature(env, forecaster, ahead)
        self.observation_space = self._feature.widen(env.observation_space)

    def observation(self, observation: Floats) -> Floats:
        return np.concatenate([observation, self._feature.update()[0]])


class VectorForecastObservation(VectorObservationWrapper):
    """`ForecastObservation` for `gymnasium.make_vec`."""

    def __init__(
        self,
        env: VectorEnv[Any, Any, Any],
        forecaster: Forecaster | str | None = None,
        ahead: str | float | None = None,
    ) -> None:
        super().__init__(env)
        self._feature = _Feature(env, forecaster, ahead)
        self.single_observation_space = self._feature.widen(env.single_observation_space)
        self.observation_space = batch_space(self.single_observation_space, env.num_envs)

    def observations(self, observations: Floats) -> Floats:
        return np.concatenate([observations, self._feature.update()], axis=1)


class RewardTerms(gymnasium.Wrapper[Any, Any, Any, Any], RecordConstructorArgs):
    """The reward as MO-Gymnasium has it: a vector of the terms that `names` lists."""

    def __init__(self, env: Any) -> None:
        RecordConstructorArgs.__init__(self)
        super().__init__(env)
        self.names, self.reward_space = env.unwrapped.batch.reward_names, env.unwrapped.reward_space

    def step(self, action: Any) -> Any:
        observation, _, *ending, info = self.env.step(action)
        return observation, np.array([info[x] for x in self.names], np.float32), *ending, info


class VectorRewardTerms(VectorWrapper):
    """`RewardTerms` for `gymnasium.make_vec`: rewards are [environment, term]."""

    def __init__(self, env: Any) -> None:
        super().__init__(env)
        self.names, self.reward_space = env.unwrapped.batch.reward_names, env.unwrapped.reward_space

    def step(self, actions: Any) -> Any:
        observations, _, *ending, infos = self.env.step(actions)
        return observations, np.array([infos[x] for x in self.names], np.float32).T, *ending, infos


class _Feature:
    def __init__(self, env: Any, forecaster: Forecaster | str | None, ahead: object) -> None:
        batch = getattr(env.unwrapped, "batch", None)
        if not isinstance(batch, AutoscaleBatch):
            raise InputError(f"a forecast needs scaleenv/Autoscale-v0 with one scenario, not {env}")
        self.batch, specs = batch, batch.services.specs
        try:
            seconds = specs["startup"] if ahead is None else [parse_duration(ahead)] * len(specs)
            reference = None if forecaster is None else reference_of(forecaster)
        except ValueError as error:
            raise InputError(f"forecast: {error}") from None
        self.ahead = tuple(math.ceil(span / batch.interval) + 1 for span in seconds)
        self.forecast = LoadForecast(batch.scenario, batch.size, [reference] * len(specs))

    def widen(self, space: Any) -> Box:
        ones = np.ones(len(self.ahead), np.float32)
        return Box(np.concatenate([space.low, -ones]), np.concatenate([space.high, ones]))

    def update(self) -> Floats:
        self.forecast.add(self.batch.readings)
        load = self.forecast(self.ahead)
        capacity = self.batch.readings["replicas"] * self.batch.services.specs["replica_rps"]
        return ((load - capacity) / (load + capacity + 1e-9)).astype(np.float32)
