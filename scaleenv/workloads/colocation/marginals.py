"""From correlated scores to values with a given distribution."""

from collections.abc import Mapping

import numpy as np

from ...jit import Floats


def ranks(scores: Floats, weights: Floats) -> Floats:
    """Each score's place in (0, 1) among them all, where each counts its weight."""
    order, places = np.argsort(scores), np.empty(len(scores))
    places[order] = (weights[order].cumsum() - weights[order] / 2) / weights.sum()
    return places


def between(places: Floats, quantiles: Mapping[float, float]) -> Floats:
    """Positive values through these quantiles, with straight lines between their logarithms."""
    return np.exp(np.interp(places, list(quantiles), np.log(list(quantiles.values()))))


def among(places: Floats, weights: Mapping[float, float]) -> Floats:
    """Rising values, each as often as its weight says."""
    edges = np.cumsum(list(weights.values()))
    return np.array(list(weights))[np.searchsorted(edges, places * edges[-1])]


def akin(to: Floats, correlation: float | Floats, rng: np.random.Generator) -> Floats:
    """Standard normal scores with this correlation to others."""
    return correlation * to + np.sqrt(1 - np.square(correlation)) * rng.standard_normal(to.shape)
