"""Katalyst's canonical policy: what each container uses or waits for, summed."""

from collections.abc import Sequence

import numpy as np
from pydantic import Field

from ...jit import Floats, Records
from ...scenario.base import Section

FALLBACK_CORES = 4.0  # for a container with neither metrics nor a request


class CanonicalOptions(Section):
    """Katalyst has only the first. The others are there for tuning."""

    multiplier: float = Field(1.25, ge=0, le=100)
    load_1m: float = Field(1.0, ge=0, le=100)
    load_5m: float = Field(1.0, ge=0, le=100)
    extra: float = Field(0.0, ge=-1024, le=1024)


class Canonical:
    def __init__(
        self, options: Sequence[CanonicalOptions], specs: Records, interval: float, size: int
    ) -> None:
        self.pods, self.request = (
            specs["pods"],
            np.where(specs["cpu"], specs["cpu"], FALLBACK_CORES),
        )
        self.multiplier, self.load_1m, self.load_5m, self.extra = np.array(
            [(own.multiplier, own.load_1m, own.load_5m, own.extra) for own in options]
        ).T

    def decide(self, readings: Records) -> Floats:
        """[row, pool]: raw requirements. A pool's pods share its load equally."""
        loads = np.maximum(self.load_1m * readings["load_1m"], self.load_5m * readings["load_5m"])
        measured = np.maximum(self.multiplier * readings["usage"], loads)
        unknown = np.where(readings["missing"], self.pods, readings["starting"])
        return measured * (1 - unknown / self.pods) + unknown * self.request + self.extra
