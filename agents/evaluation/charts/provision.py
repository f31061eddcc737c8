"""Where each agent's money went, and its first episode."""

from collections.abc import Iterator

from ..comparison import Comparison
from .canvas import Chart, first_episodes
from .costs import bill_and_losses


def charts(comparison: Comparison) -> Iterator[Chart]:
    one_batch = next(iter(comparison.results.values())).rows[0][0].terminates
    yield bill_and_losses(comparison, "pending time and evictions")
    yield from first_episodes(comparison, height=3.4 if one_batch else 5.2)
