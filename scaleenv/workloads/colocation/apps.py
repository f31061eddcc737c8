"""Apps with their replicas, daily curves and interference limits."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.special import ndtri

from ...formats.tianchi.dataset import RESOURCES, SLOTS, UNIT
from ...jit import Floats, Ints
from .marginals import akin, among, between, ranks

CORES_OF_AN_APP = 18.7  # over its instances and the day, on average

_REPLICAS = {
    0: 1,
    0.292: 1.5,
    0.615: 2.5,
    0.765: 4.5,
    0.9: 12,
    0.95: 26,
    0.97: 43,
    0.99: 105,
    0.995: 153,
    0.999: 370,
    1: 610,
}
# The rest are over instances, and not over apps.
_MEAN_CPU = {
    0: 0.5,
    0.1: 0.5,
    0.25: 0.587,
    0.5: 1.4,
    0.75: 3.16,
    0.9: 5.97,
    0.95: 9,
    0.99: 12,
    0.997: 14,
    1: 36,
}
_VARIATION = {
    0: 1e-9,
    0.116: 1e-9,
    0.117: 0.01,
    0.25: 0.093,
    0.5: 0.295,
    0.9: 0.56,
    0.99: 0.95,
    1: 1.5,
}
_MEMORY = {1.0: 2, 2.0: 2, 4.0: 2, 6.0: 2, 8.0: 73, 12.0: 3, 16.0: 13.6, 32.0: 2, 60.0: 0.4}
_DISK = {40.0: 77, 60.0: 785, 80.0: 36, 100.0: 72, 150.0: 6, 200.0: 18, 300.0: 4, 500.0: 1.5}
_WITH_P, _STEADY_MEMORY = 0.021, 0.56
_OWN_LIMITS, _CROSS_LIMITS = {0.0: 10, 1.0: 3, 2.0: 87}, {0.0: 546, 1.0: 166, 2.0: 272, 3.0: 16}
_RULE_DENSITY, _RULE_LEANING = 2.76e-4, 0.85  # rules pick apps by this power of their replicas
_LEAST_CPU = 0.5
# The whole cluster's CPU over its mean, by slot.
_DAY = {
    0: 1.12,
    5: 1.01,
    10: 1.0,
    15: 0.84,
    20: 0.77,
    31: 0.9,
    42: 1.2,
    46: 1.22,
    52: 1.11,
    58: 1.17,
    66: 1.15,
    76: 0.96,
    82: 0.99,
    87: 0.94,
    97: 0.7,
}


class Apps(NamedTuple):
    replicas: Ints
    demand: Ints  # [app, resource, slot]
    limits: Ints


def generate_apps(count: int, largest: Floats, rng: np.random.Generator) -> Apps:
    """None asks for over half of `largest`, a machine's CPU and memory."""
    places = (np.arange(count) + 0.5) / count
    replicas, popularity = np.rint(between(places, _REPLICAS)), ndtri(places)
    # Apps with many replicas are large, but the very largest have few.
    scatter = 1 - 0.22 * np.maximum(popularity, 0)
    size = 0.6 * np.minimum(popularity, 1.8) + scatter * rng.standard_normal(count)
    mean = between(ranks(size, replicas), _MEAN_CPU)
    # The smallest apps idle, the largest are pinned, and those between vary most.
    unrest = 0.3 * popularity - np.abs(np.log(mean / 2)) + 0.35 * rng.standard_normal(count)
    variation = between(ranks(unrest, replicas), _VARIATION)
    in_step = np.clip(0.18 + 0.16 * popularity + 0.3 * rng.standard_normal(count), -0.7, 0.9)
    demand = np.zeros((count, len(RESOURCES), SLOTS))
    demand[:, 0] = _cpu_curves(mean, variation, in_step, rng)
    demand[:, 1] = _memory_curves(among(ranks(akin(size, 0.45, rng), replicas), _MEMORY), rng)
    demand[:, :2] = np.minimum(demand[:, :2], largest[:, None] / 2)
    demand[:, 2] = among(ranks(akin(size, 0.25, rng), replicas), _DISK)[:, None]
    demand[ranks(rng.random(count), replicas) < _WITH_P, 3::2] = 1
    amounts = np.rint(demand * UNIT).astype(np.int64)
    return Apps(replicas.astype(np.int64), amounts, _limits(replicas, rng))


def _standardised(curves: Floats) -> Floats:
    return (curves - curves.mean(axis=-1, keepdims=True)) / curves.std(axis=-1, keepdims=True)


def _wandering(count: int, rng: np.random.Generator) -> Floats:
    """Slow swells, and ripples of an hour or so."""
    swells, ripples = (
        _standardised(gaussian_filter1d(rng.standard_normal((count, SLOTS)), width))
        for width in (5.0, 0.9)
    )
    return _standardised(swells + 0.8 * ripples)


def _cpu_curves(
    mean: Floats, variation: Floats, in_step: Floats, rng: np.random.Generator
) -> Floats:
    day = _standardised(np.interp(np.arange(SLOTS), list(_DAY), list(_DAY.values())))
    own = np.sqrt(1 - in_step**2)[:, None] * _wandering(len(mean), rng)
    varying = mean - _LEAST_CPU
    spread = np.minimum(variation * mean / np.maximum(varying, 1e-9), 1.5)
    swings = _standardised(np.tanh(0.6 * (in_step[:, None] * day + own)))
    shape = np.maximum(1 + spread[:, None] * swings, 0)
    return _LEAST_CPU + varying[:, None] * shape / shape.mean(axis=1, keepdims=True)


def _memory_curves(peak: Floats, rng: np.random.Generator) -> Floats:
    depth = np.minimum(rng.exponential(0.08, len(peak)), 0.9) * (
        rng.random(len(peak)) > _STEADY_MEMORY
    )
    dips = _wandering(len(peak), rng)
    dips = (dips - dips.min(axis=1, keepdims=True)) / np.ptp(dips, axis=1, keepdims=True)
    return peak[:, None] * (1 - depth[:, None] * dips)


def _limits(replicas: Floats, rng: np.random.Generator) -> Ints:
    apps, leaning = np.arange(len(replicas)), replicas**_RULE_LEANING
    own = among(ranks(rng.random(len(apps)), replicas), _OWN_LIMITS)
    pairs = rng.choice(apps, (round(_RULE_DENSITY * len(apps) ** 2), 2), p=leaning / leaning.sum())
    pairs = np.unique(pairs[pairs[:, 0] != pairs[:, 1]], axis=0)
    cross = np.column_stack([pairs, among(rng.random(len(pairs)), _CROSS_LIMITS)])
    return np.vstack([np.column_stack([apps, apps, own]), cross]).astype(np.int64)
