"""A user's own function as a source of load."""

import numpy as np

from ..errors import InputError
from ..jit import Floats
from ..plugins import import_callable
from ..scenario.load import FunctionLoad
from ..scenario.units import DAY
from .streams import Episode

_SAMPLES = 48  # episodes, spread over the day, that the function's mean is taken from


class CustomLoad:
    def __init__(self, load: FunctionLoad, interval: float, steps: int) -> None:
        self.name, self.function, self.scale = load.function, import_callable(load.function), 1.0
        times = np.arange(steps + 1) * interval
        means = [
            self.rates(times + i * DAY / _SAMPLES, Episode("train", 0, i).rng("mean load")).mean()
            for i in range(_SAMPLES)
        ]
        self.mean_rps, self.notes = float(np.mean(means)), []
        if load.mean_rps and self.mean_rps:
            self.scale, self.mean_rps = load.mean_rps / self.mean_rps, load.mean_rps
            self.notes.append(
                f"{self.name}: scaled by {self.scale:.4g}, "
                f"to the scenario's mean_rps of {load.mean_rps:g}"
            )

    def rates(self, times: Floats, rng: np.random.Generator) -> Floats:
        rates = np.asarray(self.function(times.copy(), rng))
        if rates.shape != times.shape or rates.dtype.kind not in "biuf":
            raise InputError(
                f"load {self.name}: should return a rate for each of the {len(times)} times, "
                f"not {rates.dtype} of shape {rates.shape}"
            )
        for wrong in rates[~((rates >= 0) & (rates <= 1e15))]:
            raise InputError(
                f"load {self.name}: a rate should be finite and >= 0, up to 1e15, not {wrong}"
            )
        return rates * self.scale
