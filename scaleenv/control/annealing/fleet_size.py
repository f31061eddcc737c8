"""How many machines the instances are spread over: as many as save more than they cost."""

from collections import deque

import numpy as np

from ...formats.tianchi.dataset import UNIT, DataSet
from ...jit import Bools, Floats, Ints
from ...model.cluster import CPU
from ...model.colocation.score import KNEE, alpha_terms

_PACE = 0.004  # the share by which a sweep may change the number
_MEMORY = 40  # sweeps
# As the jobs come to need all the room under the knee, that room repays part of a machine.
_CROWDED, _REPAID = (0.7, 1.05), (0.0, 0.6)


class FleetSize:
    """The largest machines open first, and of one size, those that are used already."""

    def __init__(self, data: DataSet, fixed: int | None) -> None:
        self.data, self.fixed, self.cores = data, fixed, data.capacity[:, CPU] / UNIT
        self.order = np.lexsort((-data.tenants(data.homes), -self.cores))
        total = np.bincount(data.app_of, minlength=len(data.apps)) @ data.demand[:, CPU] / UNIT
        enough = np.searchsorted(KNEE * self.cores[self.order].cumsum(), np.quantile(total, 0.8))
        self.count = float(min(fixed or enough + 1, len(self.order)))
        self.lately: deque[int] = deque([round(self.count)], maxlen=_MEMORY)

    def is_open(self) -> Bools:
        is_open = np.zeros(len(self.order), np.bool_)
        is_open[self.order[: round(self.count)]] = True
        return is_open

    def usual_cores(self) -> float:
        return float(np.quantile(self.cores[self.is_open()], 0.25))

    def adjust(self, shares: Floats, tenants: Ints) -> None:
        """Another machine like the last would thin out its peers' load, and their instances."""
        if self.fixed:
            return
        is_open, (base, each) = self.is_open(), alpha_terms(self.data.rules)
        peers = is_open & (self.cores == self.cores[is_open].min())
        own, crowd = np.minimum(shares[peers], 2), each * tenants[peers, None]
        over = np.maximum(own - KNEE, 0)
        saving = ((base + crowd) * own * np.exp(over) * (over > 0) + crowd * np.expm1(over)).mean()
        room = self.cores[is_open] @ np.maximum(KNEE - shares[is_open], 0).mean(axis=1)
        price = 1 - np.interp(self.data.jobs.mean_cores() / (room + 1e-9), _CROWDED, _REPAID)
        count = self.count * (1 + _PACE * np.clip(saving - price, -1, 1))
        self.count = float(np.clip(count, 1, len(self.order)))
        self.lately.append(round(self.count))

    def settle(self) -> None:
        """Of two numbers that it wavers between, it keeps longer to the better."""
        self.count = float(np.mean(self.lately))
