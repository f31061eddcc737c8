"""The pods that node pools have to serve: one batch, or a day of them."""

from collections.abc import Sequence

import numpy as np

from ..jit import Floats, Ints, Records, record
from ..scenario.pods import PodClass
from ..scenario.provision import Day, OneBatch
from ..scenario.units import DAY
from .patterns import generate

STAY = record(pod_class=np.int64, arrives=np.float64, leaves=np.float64)
_MIXES = 2000
_LIFETIMES_BEFORE = 6  # for which pods have been coming when a day begins


def draw_batch(batch: OneBatch, classes: Sequence[PodClass], rng: np.random.Generator) -> Records:
    if batch.counts:
        counts = np.array([batch.counts.get(pod.name, 0) for pod in classes])
    else:
        chosen = rng.choice(len(classes), min(batch.classes, len(classes)), replace=False)
        weights, counts = np.array([classes[i].weight for i in chosen]), np.zeros(len(classes), int)
        total = rng.integers(batch.fewest, batch.most + 1)
        counts[chosen] = rng.multinomial(total, weights / weights.sum())
    return _stays(np.repeat(np.arange(len(classes)), counts), 0.0, np.inf)


def draw_day(
    day: Day,
    classes: Sequence[PodClass],
    interval: float,
    steps: int,
    rng: np.random.Generator,
    time_of_day: float | None = None,
) -> tuple[Records, float]:
    """The pods in order of arrival, and the time of day at the start. Some are there already."""
    usual = np.array([pod.lifetime or day.lifetime for pod in classes])
    chances = np.array([pod.weight for pod in classes]) / sum(pod.weight for pod in classes)
    before = int(min(_LIFETIMES_BEFORE * (chances @ usual), 2 * DAY) / interval)
    times = np.arange(-before, steps) * interval
    time_of_day = rng.uniform(0, DAY) if time_of_day is None else time_of_day
    wave = generate(day.wave(), times + time_of_day, interval, rng)
    arrives = np.repeat(
        times, rng.poisson(wave * day.running * interval / (chances @ usual) / day.group)
    )
    own, spread = rng.choice(len(classes), len(arrives), p=chances), day.lifetime_spread
    leaves = arrives + usual[own] * rng.lognormal(-(spread**2) / 2, spread, len(own))
    sizes = rng.geometric(1 / day.group, len(own)) * (leaves > 0)
    return np.repeat(_stays(own, arrives, leaves), sizes), time_of_day


def usual_mix(arrivals: OneBatch | Day, classes: Sequence[PodClass]) -> Floats:
    """[class]: the pods that there are at a time, on average over all episodes."""
    weights = np.array([pod.weight for pod in classes], float)
    if isinstance(arrivals, Day):
        staying = weights * [pod.lifetime or arrivals.lifetime for pod in classes]
        return arrivals.running * staying / staying.sum()
    if arrivals.counts:
        return np.array([arrivals.counts.get(pod.name, 0) for pod in classes], float)
    # A class's share depends on which others are drawn, so it is a mean over many such draws.
    places = np.tile(np.arange(len(classes)), (_MIXES, 1))
    drawn = weights * (np.random.default_rng(0).permuted(places, axis=1) < arrivals.classes)
    return (arrivals.fewest + arrivals.most) / 2 * (drawn.T / drawn.sum(axis=1)).mean(axis=1)


def most_at_once(stays: Records) -> int:
    gone = np.searchsorted(np.sort(stays["leaves"]), stays["arrives"], side="right")
    return int((np.arange(1, len(stays) + 1) - gone).max(initial=1))


def _stays(classes: Ints, arrives: object, leaves: object) -> Records:
    stays = np.zeros(len(classes), STAY)
    stays["pod_class"], stays["arrives"], stays["leaves"] = classes, arrives, leaves
    return stays
