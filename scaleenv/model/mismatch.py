"""A world that differs from its description: the physics use these figures, and no agent does."""

from typing import NamedTuple

from ..jit import Records
from ..scenario.autoscale import Mismatch
from ..workloads.streams import Episode
from .specs import derive

LATE_WEIGHT_FACTORS = (0.1, 100.0)
_MOST_OFF = 2.2


class Factors(NamedTuple):
    startup: float
    cpu_per_request: float
    load: float


def draw_factors(mismatch: Mismatch, episode: Episode) -> Factors:
    rng = episode.rng("mismatch")
    return Factors(*(rng.uniform(*getattr(mismatch, name)) for name in Factors._fields))


def randomized(episode: Episode, mismatch: Mismatch | None) -> tuple[Factors, float]:
    """The factors, unless a mismatch sets them, and one on `late_weight`. Most are near 1."""
    *powers, goal = episode.rng("randomize").uniform(-1, 1, 4) ** 3
    factors = Factors(*(_MOST_OFF**power for power in powers))
    weight = LATE_WEIGHT_FACTORS[int(goal > 0)] ** abs(goal)
    return draw_factors(mismatch, episode) if mismatch else factors, weight


def actual_specs(specs: Records, calls: Records, factors: Factors) -> Records:
    actual = specs.copy()
    actual["startup"] *= factors.startup
    actual["cpu_per_request"] *= factors.cpu_per_request
    derive(actual, calls)
    return actual
