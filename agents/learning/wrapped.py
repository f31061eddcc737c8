"""Learning through a user's Gymnasium wrappers, which take one environment at a time."""

from typing import Any

import numpy as np

from scaleenv.jit import Bools, Floats

from ..core.interface import batch_of
from ..core.runs import Layout
from .adapters import Adapter


class Seen(Adapter):
    """What the wrappers show has no features that we know, so it gets a plain network."""

    layout = Layout()

    def __init__(self, env: Any) -> None:
        super().__init__(batch_of(env))
        self.env = env
        self.observation_space, self.action_space = env.observation_space, env.action_space


class Wrapped(Seen):
    """Steps its batch of one through the wrappers."""

    def reset(self, mask: Bools) -> None:
        self.last = self.env.reset()[0]

    def step(self, actions: Any) -> dict[str, Any]:
        self.last, self.paid, terminated, truncated, info = self.env.step(actions[0])
        if terminated or truncated:  # which a wrapper may say before the batch does
            self.batch.running[0], self.ends_for_good = False, terminated
        return info

    def is_cut(self, row: int) -> bool:
        return not self.ends_for_good

    def observations(self, observations: Floats) -> Floats:
        return np.asarray(self.last)[None]

    def rewards(self) -> Floats:
        return np.array([self.paid])

    def masks(self) -> Bools:
        return self.env.get_wrapper_attr("action_masks")()[None]
