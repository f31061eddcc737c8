"""Many random scenarios at once, each replaced by another once its rows have played it."""

from collections.abc import Callable

import numpy as np

from scaleenv.jit import Bools, Floats, Ints

from ..adapters import Adapter
from ..advantages import Advantages
from ..vec_env import BatchVecEnv

_SHORTEST = 200  # steps of a scenario, since making one costs as much
_LOUDEST = 2.0  # times the median group's errors, in a rollout


class Mixture(BatchVecEnv):
    terms_of_each = False

    def __init__(self, draw: Callable[[], Adapter], worlds: int, group: int) -> None:
        super().__init__([draw() for _ in range(worlds)], group)
        self.draw, self._ages, self._played = draw, np.zeros(worlds), np.zeros(self.shape, bool)

    def _ending(self, number: int) -> Bools:
        over = super()._ending(number)
        self._ages[number] += 1
        self._played[number] |= over
        return over | self._is_spent(number)

    def _is_spent(self, number: int) -> bool:
        return bool(self._ages[number] >= _SHORTEST and self._played[number].all())

    def restart(self, number: int, mask: Bools) -> None:
        if self._is_spent(number):
            seeds = [episode.seed for episode in self.adapters[number].batch.episodes]
            self.adapters[number], self._ages[number], self._played[number] = self.draw(), 0, False
            self.adapters[number].batch.seed([seed + (1 << 20) for seed in seeds])
        super().restart(number, mask)


class Tempered(Advantages):
    """Scales down the few groups whose errors are so large that they would be all it learns."""

    def adjusted(self, advantages: Floats, groups: Ints) -> Floats:
        sizes = np.sqrt(np.bincount(groups, np.mean(advantages**2, axis=0))) + 1e-9
        return advantages * np.minimum(_LOUDEST * np.median(sizes) / sizes, 1)[groups]
