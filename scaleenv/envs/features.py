"""Small functions that observations are made with, and taken apart with."""

from collections.abc import Sequence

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


def labelled(observation: Floats, head: Sequence[str], row: Sequence[str]) -> dict[str, Floats]:
    """The named parts of an observation, or of a stack of them: a head, then any number of rows."""
    first, body = np.split(np.asarray(observation), [len(head)], axis=-1)
    rows = body.reshape(*body.shape[:-1], -1, len(row))
    parts = {name: first[..., i] for i, name in enumerate(head)}
    return parts | {name: rows[..., i] for i, name in enumerate(row)}
