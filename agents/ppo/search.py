"""A start for the placer: weights of a linear score, found by the cross-entropy method."""

from collections.abc import Callable

import numpy as np

from scaleenv.envs.place.batch import PlaceBatch
from scaleenv.envs.place.observation import HEAD, NODE_FEATURES
from scaleenv.jit import Floats, Ints, kernel

from ..evaluation.episodes import SEARCH_SEED
from ..tasks import sign

_FIRST_GUESS = {"fragmentation_change": -1.0, "position": -0.1}  # roughly FGD
_FIRST_SPREAD, _LEAST_SPREAD = 0.4, 0.04
_SHORTEST_EPISODE = 100  # what one counts for, since a reset has its own cost
_ELITE, _PACE = 0.25, 0.7
_WIDTH, _FITS = len(NODE_FEATURES), NODE_FEATURES.index("fits")


def search_weights(
    batch: PlaceBatch,
    objective: str,
    generations: int,
    pods: int,
    seed: int,
    show: Callable[[int], None],
) -> Floats:
    """Each row of the batch is a candidate. Those of a generation all play the same episodes."""
    rng = np.random.default_rng(seed)
    mean = np.array([_FIRST_GUESS.get(name, 0.0) for name in NODE_FEATURES])
    spread = np.full(_WIDTH, _FIRST_SPREAD) * (np.arange(_WIDTH) != _FITS)
    floor = spread * _LEAST_SPREAD / _FIRST_SPREAD
    batch.seed([SEARCH_SEED + (seed << 64)] * batch.size)
    for generation in range(1, generations + 1):
        candidates = mean + spread * rng.standard_normal((batch.size, _WIDTH))
        losses, placed = np.zeros(batch.size), 0
        while placed < pods:
            losses += _play(batch, candidates, objective)
            placed += max(batch.pods.ledgers["pods"][0], _SHORTEST_EPISODE)
        elite = candidates[np.argsort(losses, kind="stable")[: max(int(_ELITE * batch.size), 2)]]
        # Measured from the old mean, the spread stays wide along the way that the mean moves.
        scatter = np.sqrt(np.mean((elite - mean) ** 2, axis=0))
        spread = np.maximum(spread + _PACE / 2 * (scatter - spread), floor)
        mean += _PACE * (elite.mean(axis=0) - mean)
        show(generation)
    return mean / np.linalg.norm(mean)


def _play(batch: PlaceBatch, candidates: Floats, objective: str) -> Floats:
    weights, nodes = candidates.astype(np.float32), np.zeros(batch.size, np.int64)
    returns = np.zeros(batch.size)
    batch.reset()
    while batch.running.any():
        running = batch.running.copy()
        _best_nodes(batch.observations, weights, nodes)
        batch.step(nodes)
        returns += batch.rewards * running
    scores = [
        (batch.metrics(row) | {"return": returns[row]})[objective] for row in range(batch.size)
    ]
    return sign(objective) * np.array(scores)


@kernel
def _best_nodes(observations: Floats, weights: Floats, nodes: Ints) -> None:
    for env in range(len(nodes)):
        best = np.float32(-np.inf)
        for node in range((observations.shape[1] - HEAD) // _WIDTH):
            row = observations[env, HEAD + node * _WIDTH :]
            if row[_FITS] > 0:
                score = np.float32(0)
                for i in range(_WIDTH):
                    score += row[i] * weights[env, i]
                if score > best:
                    best, nodes[env] = score, node
