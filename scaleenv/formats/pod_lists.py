"""What a file of pods comes to, whatever its format."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..scenario.pods import PodClass


@dataclass(frozen=True)
class PodList:
    classes: tuple[PodClass, ...]  # each weighted by its number of pods
    places: tuple[str, ...]  # where each class is first found, for messages
    rows: NDArray[np.intp] | None = None  # each pod's class, where pods are listed one by one
    arrivals: NDArray[np.float64] | None = None
    lifetimes: NDArray[np.float64] | None = None
