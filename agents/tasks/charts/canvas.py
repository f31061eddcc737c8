"""What all of the report's pictures share."""

import base64
import io
import warnings
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from ...core.comparison import Comparison

if TYPE_CHECKING:
    from matplotlib.figure import Figure

STYLE: Any = {
    "text.parse_math": False,  # a name may hold dollar signs
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "scaleenv",  # or each file's ids are random
}
_LONGEST_LABEL = 40


class Chart(NamedTuple):
    title: str
    caption: str
    png: str  # in base 64
    svg: str


def new_figure(height: float) -> "Figure":
    from matplotlib.figure import Figure

    return Figure(figsize=(10.5, height), dpi=100, layout="constrained")


def chart(title: str, caption: str, figure: "Figure") -> Chart:
    image, drawing = io.BytesIO(), io.StringIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the page has the name in full
        figure.savefig(image, format="png", metadata={"Software": None})
        figure.set_layout_engine("none")  # it has just been laid out
        figure.savefig(drawing, format="svg", metadata={"Date": None})
    return Chart(title, caption, base64.b64encode(image.getvalue()).decode(), drawing.getvalue())


def colour(number: int) -> Any:
    return f"C{number}"


def label(name: str) -> str:
    """Short enough to leave room for the chart. Legends skip what starts with an underscore."""
    return " " + (name if len(name) <= _LONGEST_LABEL else "…" + name[1 - _LONGEST_LABEL :])


def first_episodes(comparison: Comparison, height: float) -> Iterator[Chart]:
    """Each agent's first test episode, as its environment draws it."""
    for name, played in comparison.results.items():
        figure, (batch, row) = new_figure(height), played.rows[0]
        batch.draw(row, figure)
        score = played.metrics[comparison.metric].iloc[0]
        yield chart(f"First test episode: {name}", f"{comparison.metric} {score:.3f}", figure)
