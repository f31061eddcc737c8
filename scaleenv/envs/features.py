"""Small functions that observations are made with."""

import numpy as np

from ..jit import Floats, inline


@inline
def squash(value: float) -> float:
    """Into (-1, 1); near 0 it changes nothing."""
    return value / (1.0 + abs(value))


@inline
def elapsed(seconds: float, half: float) -> float:
    """0 at once, a half after `half` seconds, and 1 for never."""
    return 1.0 - half / (half + seconds)


@inline
def write(observation: Floats, at: int, values: tuple[float, ...]) -> None:
    for i, value in enumerate(values):
        observation[np.uint64(at + i)] = value  # unsigned, which spares a check for wrapping
