"""What each agent's score is made of, and its machines over the day."""

from collections.abc import Iterator

from ..comparison import Comparison
from .canvas import Chart, first_episodes
from .costs import stacked_costs


def charts(comparison: Comparison) -> Iterator[Chart]:
    parts = ("machines in use", "CPU over half, and unplaced work")
    yield stacked_costs(comparison, "score", "machines_used", parts)
    yield from first_episodes(comparison, height=5.2)
