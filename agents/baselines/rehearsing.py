"""What the oracles share: they plan a whole episode in a few ways, and play the best plan."""

from abc import abstractmethod
from copy import deepcopy
from typing import Any

import numpy as np

from scaleenv.envs.batch import Batch
from scaleenv.jit import Floats

from .base import Baseline

CAUTIONS = (1.0, 3.0)  # on the price of lateness, for the backlog that plans do not see


class Rehearser(Baseline):
    """Each candidate is rehearsed in a copy of the environment, so its cost can be had."""

    role = "bound"

    def __init__(self, batch: Batch, options: Any) -> None:
        super().__init__(batch, options)
        self.plans: Any = np.zeros((batch.size, self.batch.steps, len(self.batch.names)))
        self.planned: list[Any] = [None] * batch.size

    @abstractmethod
    def candidates(self, rows: list[int]) -> list[Any]:
        """Copies of `plans` [row, step, service], with these rows planned anew."""

    @staticmethod
    @abstractmethod
    def follow(batch: Any, plans: Any) -> Any:
        """The actions that the plans call for now."""

    def decide(self) -> Any:
        episodes = self.batch.episodes
        if rows := [row for row, seen in enumerate(self.planned) if seen is not episodes[row]]:
            candidates = self.candidates(rows)
            costs = [self._rehearse(plans, rows) for plans in candidates]
            for row, best in zip(rows, np.argmin(costs, axis=0), strict=True):
                self.plans[row], self.planned[row] = candidates[best][row], episodes[row]
        return self.follow(self.batch, self.plans)

    def _rehearse(self, plans: Any, rows: list[int]) -> Floats:
        copy = deepcopy(self.batch)
        while copy.running[rows].any():
            copy.step(self.follow(copy, plans))
        return np.array([copy.metrics(row)["cost_index"] for row in rows])
