"""Means and 95% intervals over episodes that may share stretches of one trace."""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtrit

from scaleenv.jit import Floats


class Estimate(NamedTuple):
    mean: float
    margin: float  # half the 95% interval; infinite when there is too little to tell

    def excludes_zero(self) -> bool:
        return abs(self.mean) > self.margin


def independent_episodes(overlap: Floats) -> float:
    """How many separate episodes these are worth, if two correlate as much as they overlap."""
    return len(overlap) ** 2 / float(overlap.sum())


def estimate(values: Any, worth: float, risk: float = 0.05) -> Estimate:
    """Student's interval, with `worth` independent episodes in place of their number."""
    mean = float(np.mean(values))
    if worth < 2:
        return Estimate(mean, math.inf)
    # Correlated values also scatter less around their own mean, which `worth - 1` makes up for.
    return Estimate(
        mean, float(stdtrit(worth - 1, 1 - risk / 2) * math.sqrt(np.var(values) / (worth - 1)))
    )
