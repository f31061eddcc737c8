"""Many random scenarios at once, each replaced by another once its rows have played it."""

from collections.abc import Callable

import numpy as np

from scaleenv.jit import Bools, Floats, Ints

from ..adapters import Adapter
from ..advantages import Advantages
from ..vec_env import BatchVecEnv

_SHORTEST = 200  # steps of a scenario, since making one costs as much
_LOUDEST = 1.0  # times the median group's errors
_PACE, _MOST_SURPRISE = 0.25, 10.0


class Mixture(BatchVecEnv):
    terms_of_each = False

    def __init__(self, draw: Callable[[], Adapter], worlds: int, group: int) -> None:
        super().__init__([draw() for _ in range(worlds)], group)
        self.draw, self.ages, self._played = draw, np.zeros(worlds), np.zeros(self.shape, bool)

    def _ending(self, number: int) -> Bools:
        over = super()._ending(number)
        self.ages[number] += 1
        self._played[number] |= over
        return over | self._is_spent(number)

    def _is_spent(self, number: int) -> bool:
        return bool(self.ages[number] >= _SHORTEST and self._played[number].all())

    def restart(self, number: int, mask: Bools) -> None:
        if self._is_spent(number):
            seeds = [episode.seed for episode in self.adapters[number].batch.episodes]
            self.adapters[number], self.ages[number], self._played[number] = self.draw(), 0, False
            self.adapters[number].batch.seed([seed + (1 << 20) for seed in seeds])
        super().restart(number, mask)


class Tempered(Advantages):
    """Scales down the groups whose errors are so large that they would be all it learns.

    It goes by a group's earlier rollouts. To go by this one would make light of every burst.
    """

    _sizes: Floats | float = 0.0

    def weights(self, advantages: Floats, groups: Ints) -> Floats:
        sizes = np.sqrt(np.bincount(groups, np.mean(advantages**2, axis=0))) + 1e-9
        is_new = self.env.ages < 2 * len(advantages)
        usual = np.where(is_new.repeat(len(sizes) // len(is_new)), sizes, self._sizes)
        self._sizes = usual + _PACE * (sizes - usual)
        usual = np.maximum(usual, sizes / _MOST_SURPRISE)
        return np.minimum(_LOUDEST * np.median(usual) / usual, 1)[groups]
