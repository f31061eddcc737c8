"""A named agent in an environment of several scenarios: one of it for each."""

from collections.abc import Callable
from typing import Any

import numpy as np

from scaleenv.envs.batch import Batch
from scaleenv.envs.mixed import MixedBatch

from ..core.episodes import Driver
from ..core.interface import Agent, around


class MixedAgent:
    def __init__(self, batch: MixedBatch, make: Callable[[Any], Agent]) -> None:
        self.batch, self.make = batch, make
        self.drivers = {own: self._driver(own) for own in batch.listed}

    def predict(self, observation: Any, state: Any = None, *_: Any, **__: Any) -> tuple[Any, Any]:
        space: Any = self.batch.action_space
        actions = np.zeros((self.batch.size, *space.shape), space.dtype)
        drivers = {own: self.drivers[own] for own in self.batch.listed}
        for own, here, there in self.batch.parts():
            drivers[own] = self.drivers.get(own) or self._driver(own)
            actions[here] = np.asarray(drivers[own].act(own.observations.copy()))[there]
        self.drivers = drivers  # without those of a sampler's finished episodes
        return (actions if np.ndim(observation) == 2 else actions[0]), state

    def _driver(self, batch: Batch) -> Driver:
        return Driver(self.make(around(batch)), batch)
