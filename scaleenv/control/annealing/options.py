"""What can be asked of the annealer, and the schedule that its two stages share."""

import math
from collections.abc import Iterator

import numpy as np
from pydantic import Field

from ...formats.tianchi.dataset import DataSet
from ...jit import Ints, inline
from ...scenario.base import Section
from ...workloads.streams import uniform

_COLDEST = 12.0  # a rise of this many temperatures is as good as never taken


class AnnealOptions(Section):
    effort: int = Field(16_000, ge=1)  # iterations for each instance
    iterations: int | None = Field(None, ge=1)  # in all, in place of that
    machines: int | None = Field(None, ge=1)  # to spread the instances over; else it is searched
    heat: float = Field(16.0, gt=0)  # the first temperature, times the square of a machine's cores

    def budget(self, data: DataSet) -> int:
        return self.iterations or self.effort * max(len(data.instances), len(data.jobs))


def neighbourhoods(
    machines: Ints, size: int, places: Ints, rng: np.random.Generator
) -> Iterator[tuple[Ints, Ints]]:
    """Random groups of the machines, each with the items whose `places` are among them.

    A search that stays in one group for a while finds all its data in the processor's cache.
    """
    groups = np.array_split(rng.permutation(machines), max(len(machines) // size, 1))
    group_of = np.full(max(machines.max(), places.max(initial=0)) + 2, -1, np.int16)
    for number, group in enumerate(groups):
        group_of[group] = number
    order = np.argsort(group_of[places], kind="stable")
    edges = np.searchsorted(group_of[places][order], np.arange(len(groups) + 1))
    for group, first, end in zip(groups, edges, edges[1:], strict=False):
        if end > first:
            yield group, order[first:end]


@inline
def pick(among: Ints, key: int, stream: int, trial: int) -> int:
    return among[np.uint64(uniform(key, stream, trial, 0) * len(among))]


@inline
def hopeless(rise: float, temperature: float) -> bool:
    return rise > _COLDEST * temperature


@inline
def accepted(rise: float, temperature: float, key: int, trial: int) -> bool:
    """Metropolis's rule."""
    if hopeless(rise, temperature):
        return False
    return rise <= 0 or uniform(key, 255, trial, 0) < math.exp(-rise / temperature)
