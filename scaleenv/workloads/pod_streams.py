"""An episode's nodes, and the pods that come to them."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..errors import InputError
from ..formats.pod_lists import PodList
from ..jit import Floats, Ints
from ..scenario.place import Churn, Fill, Replay
from ..scenario.pods import PodClass
from ..scenario.provision import Day

MAX_PODS = 5_000_000


class Stream(NamedTuple):
    classes: Ints
    arrivals: Floats
    lifetimes: Floats | float
    end: float
    patience: float


def draw_nodes(kinds: Ints, count: int, rng: np.random.Generator) -> Ints:
    """`count` of the sorted `kinds`, shuffled. Evenly spaced picks keep the cluster's make-up."""
    picks = (np.arange(count) * len(kinds) + rng.integers(len(kinds))) // count
    return rng.permutation(kinds[picks])


def outliving(ages: Floats, pool: Floats, rng: np.random.Generator) -> Floats:
    """For each age, one of the `pool`'s lifetimes that is longer; twice the age, if none is."""
    pool = np.sort(pool)
    first = np.searchsorted(pool, ages, side="right")
    picks = rng.integers(np.minimum(first, len(pool) - 1), len(pool))
    return np.where(first < len(pool), pool[picks], 2 * ages)


def lifetime_pool(
    arrivals: Churn | Day, classes: Sequence[PodClass], rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Each class's usual lifetime, and a sample of the factors on it."""
    usual, spread = [pod.lifetime or arrivals.lifetime for pod in classes], arrivals.lifetime_spread
    return np.array(usual), rng.lognormal(-(spread**2) / 2, spread, 1000)


class PodStreams:
    """`demand` is what each class adds to the load; nothing, if it can never be placed."""

    def __init__(self, pods: PodList, arrivals: Fill | Churn | Replay, demand: Ints) -> None:
        self.pods, self.arrivals, self.demand = pods, arrivals, demand
        weights = np.array([pod.weight for pod in pods.classes], float)
        self.chances = weights / weights.sum()

    def draw(self, capacity: int, rng: np.random.Generator) -> Stream:
        if isinstance(self.arrivals, Fill):
            classes = self._fill(self.arrivals.load * capacity, rng)
            return Stream(classes, np.arange(len(classes), dtype=float), math.inf, len(classes), 0)
        if isinstance(self.arrivals, Churn):
            return self._churn(self.arrivals, capacity, rng)
        rows, times, lifetimes = self.pods.rows, self.pods.arrivals, self.pods.lifetimes
        assert not (rows is None or times is None or lifetimes is None)
        return Stream(rows, times, lifetimes, times[-1], self.arrivals.patience)

    def after(self, now: float, asked: int, capacity: int, rng: np.random.Generator) -> Stream:
        """Pods like those that are still to come. A recording's are drawn from all of it."""
        if isinstance(self.arrivals, Fill):
            classes = self._fill(max(self.arrivals.load * capacity - asked, 0), rng)
            times = now + 1 + np.arange(len(classes))
            return Stream(classes, times, math.inf, now + 1 + len(classes), 0)
        whole = self.draw(capacity, rng)
        picks = np.flatnonzero(whole.arrivals > now)
        times = whole.arrivals[picks]
        if isinstance(self.arrivals, Replay):
            picks = rng.integers(len(whole.classes), size=len(picks))
            times = np.sort(rng.uniform(now, whole.end, len(picks)))
        return Stream(whole.classes[picks], times, np.asarray(whole.lifetimes)[picks], *whole[3:])

    def lifetimes(self, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """Each class's usual one, and a sample of the factors on it."""
        if not isinstance(churn := self.arrivals, Churn):
            return np.ones(len(self.demand)), np.asarray(self.pods.lifetimes)
        return lifetime_pool(churn, self.pods.classes, rng)

    def _fill(self, wanted: float, rng: np.random.Generator) -> Ints:
        """A file's pods once each, in random order, then more like them; up to the `wanted`."""
        listed = self.pods.rows
        classes = np.zeros(0, np.intp) if listed is None else rng.permutation(listed)
        while (missing := wanted - self.demand[classes].sum()) >= 0:
            more = self._sample(1.1 * missing / (self.chances @ self.demand) + 20, rng)
            classes = np.concatenate([classes, more])
        return classes[: np.searchsorted(self.demand[classes].cumsum(), wanted, side="right")]

    def _churn(self, churn: Churn, capacity: int, rng: np.random.Generator) -> Stream:
        usual = np.array([pod.lifetime or churn.lifetime for pod in self.pods.classes])
        expected = churn.load * capacity / (self.chances @ (self.demand * usual)) * churn.episode
        classes = self._sample(rng.poisson(min(expected, 2 * MAX_PODS)), rng)
        arrivals = np.sort(rng.uniform(0, churn.episode, len(classes)))
        spread = churn.lifetime_spread
        lifetimes = usual[classes] * rng.lognormal(-(spread**2) / 2, spread, len(classes))
        return Stream(classes, arrivals, lifetimes, churn.episode, churn.patience)

    def _sample(self, count: float, rng: np.random.Generator) -> Ints:
        if count > MAX_PODS:
            raise InputError(
                f"arrivals: this load takes over {MAX_PODS:,} pods an episode; "
                "lower it, or use larger pods or fewer nodes"
            )
        return np.searchsorted(self.chances.cumsum()[:-1], rng.random(int(count)), side="right")
