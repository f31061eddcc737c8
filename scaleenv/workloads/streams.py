"""Randomness as a pure function of (seed, split, episode, stream, step, entity).

Nothing here has a state that an action could advance, so two agents on one seed face the same day.
"""

import hashlib
import math
from typing import Literal, NamedTuple

import numpy as np

from ..jit import inline

Split = Literal["train", "test"]
TRAINING_SHARE = 0.7  # of a time series, from its start

_GOLDEN = 0x9E3779B97F4A7C15  # 2**64 over the golden ratio
_SILVER = 0x6A09E667F3BCC909  # 2**64 times the fraction of the root of 2


class Episode(NamedTuple):
    """Which episode: the `number`-th one after seeding with `seed`."""

    split: Split
    seed: int
    number: int

    def key(self, stream: str) -> int:
        """A 63-bit key for one of this episode's independent streams."""
        name = f"{self.split}/{self.seed}/{self.number}/{stream}"
        return int.from_bytes(hashlib.blake2b(name.encode(), digest_size=8).digest()) >> 1

    def rng(self, stream: str) -> np.random.Generator:
        return np.random.default_rng(self.key(stream))

    def position(self) -> float:
        """In [0, 1), and evenly spread over consecutive seeds as well as consecutive episodes."""
        return (self.seed * _GOLDEN + self.number * _SILVER) % 2**64 / (2**64 + 2**12)


@inline
def _mix(value: np.uint64) -> np.uint64:
    """The finaliser of SplitMix64 (Steele, Lea and Flood, 2014)."""
    value = (value ^ (value >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    value = (value ^ (value >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return value ^ (value >> np.uint64(31))


@inline
def uniform(key: int, stream: int, step: int, entity: int) -> float:
    """A number in [0, 1) that depends on the arguments alone. There are 256 streams."""
    value = _mix(np.uint64(key) + np.uint64(_GOLDEN) * np.uint64((step << 8) + stream))
    value = _mix(value + np.uint64(_GOLDEN) * np.uint64(entity + 1))
    return np.int64(value >> np.uint64(11)) * 2.0**-53


@inline
def normal(key: int, stream: int, step: int, entity: int) -> float:
    radius = math.sqrt(-2.0 * math.log(1.0 - uniform(key, stream, step, 2 * entity)))
    return radius * math.cos(2.0 * math.pi * uniform(key, stream, step, 2 * entity + 1))
