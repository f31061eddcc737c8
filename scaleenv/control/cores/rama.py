"""Katalyst's Rama policy: a proportional controller for each indicator, and the largest wins."""

import math
from collections.abc import Sequence

import numpy as np
from pydantic import Field

from ...jit import Floats, Record, Records, inline, kernel, record
from ...scenario.base import Section

INDICATORS = ("sched_wait", "usage_ratio", "cpi")
_LARGEST_RISE, _LARGEST_FALL = 10.0, 2.0
_LEAST = 1e-9  # stands in for a reading of 0, which has no logarithm

# `above` and `below` are the dead band, as shares of the target. A target of 0 switches it off.
GAINS = record(
    target=np.float64, up=np.float64, down=np.float64, above=np.float64, below=np.float64
)


class RamaOptions(Section):
    """The defaults are Katalyst's for a shared pool, which leave CPI out."""

    sched_wait: float = Field(460.0, ge=0)
    sched_wait_up: float = Field(5.0, ge=0)
    sched_wait_down: float = Field(0.9, ge=0)
    sched_wait_above: float = Field(0.05, ge=0)
    sched_wait_below: float = Field(0.2, ge=0, le=1)
    usage_ratio: float = Field(0.8, ge=0, le=1)
    usage_ratio_up: float = Field(10.0, ge=0)
    usage_ratio_down: float = Field(2.0, ge=0)
    usage_ratio_above: float = Field(0.01, ge=0)
    usage_ratio_below: float = Field(0.06, ge=0, le=1)
    cpi: float = Field(0.0, ge=0)
    cpi_up: float = Field(10.0, ge=0)
    cpi_down: float = Field(2.0, ge=0)
    cpi_above: float = Field(0.0, ge=0)
    cpi_below: float = Field(0.02, ge=0, le=1)

    def gains(self, indicator: str) -> tuple[float, ...]:
        parts = ("", "_up", "_down", "_above", "_below")
        return tuple(getattr(self, indicator + part) for part in parts)


class Rama:
    def __init__(
        self, options: Sequence[RamaOptions], specs: Records, interval: float, size: int
    ) -> None:
        self.gains = np.array([[own.gains(name) for name in INDICATORS] for own in options], GAINS)
        self.totals = np.zeros((size, *self.gains.shape))
        self.sizes = np.zeros((size, len(specs)))

    def decide(self, readings: Records) -> Floats:
        """[row, pool]: raw requirements. Call it once a step."""
        raw = np.empty(self.sizes.shape)
        _decide(self.gains, readings, self.sizes, self.totals, raw)
        return raw


@kernel
def _decide(gains: Records, readings: Records, sizes: Floats, totals: Floats, raw: Floats) -> None:
    for env in range(len(raw)):
        for pool in range(len(gains)):
            reading, own = readings[env, pool], totals[env, pool]
            if reading.time == 0.0 or reading.size != sizes[env, pool]:
                own[0] = own[1] = own[2] = 0.0
            sizes[env, pool], largest = reading.size, -math.inf
            indicators = (reading.sched_wait, reading.usage / reading.size, reading.cpi)
            for i in range(len(INDICATORS)):
                if gains[pool, i].target > 0.0 and not reading.missing:
                    total = own[i] + _change(gains[pool, i], indicators[i])
                    own[i] = min(max(total, -_LARGEST_FALL), _LARGEST_RISE)
                    largest = max(largest, own[i])
            raw[env, pool] = reading.size + (largest if largest > -math.inf else 0.0)


@inline
def _change(gains: Record, current: float) -> float:
    ratio = max(current / gains.target, _LEAST)
    if ratio > 1.0 + gains.above:
        return gains.up * math.log(ratio)
    return gains.down * math.log(ratio) if ratio < 1.0 - gains.below else 0.0
