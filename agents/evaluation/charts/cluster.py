"""Where each stack's money went, and its first episode on one time axis."""

from collections.abc import Iterator

from ..comparison import Comparison
from .canvas import Chart, first_episodes
from .costs import bill_and_losses


def charts(comparison: Comparison) -> Iterator[Chart]:
    yield bill_and_losses(comparison, "late or dropped work")
    yield from first_episodes(comparison, height=6)
