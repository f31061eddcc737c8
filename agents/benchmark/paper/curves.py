"""Learning curves: `curves.csv`, and `curves.pdf` and `.svg` with a band over training seeds."""

import math
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib import rc_context
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from ...core.statistics import estimate
from ...evaluation.exports import write_csv
from ...tasks import sign
from ...tasks.charts.canvas import STYLE, colour, label

FILES = CSV, PDF, SVG = "curves.csv", "curves.pdf", "curves.svg"
_COLUMNS, _PER_PAGE = 3, 12
_PRINT: Any = {"pdf.fonttype": 42, "font.size": 8}  # publishers refuse Type 3 fonts


class Point(NamedTuple):
    scenario: str
    method: str
    seed: int
    steps: int
    metric: str
    value: float  # on the validation episodes


def write_curves(points: Iterable[Point], folder: Path) -> None:
    frame = pd.DataFrame(list(points), columns=Point._fields)
    write_csv([frame.copy()], folder / CSV)
    panels = list(frame.groupby(["scenario", "metric"], sort=False))
    methods = list(frame["method"].unique())
    with (
        rc_context(STYLE | _PRINT),
        warnings.catch_warnings(),
        PdfPages(folder / PDF, metadata={"CreationDate": None}) as pdf,
    ):
        warnings.filterwarnings("ignore", "Glyph .* missing")
        for first in range(0, len(panels), _PER_PAGE):
            pdf.savefig(_page(panels[first : first + _PER_PAGE], methods))
        _page(panels, methods).savefig(folder / SVG, metadata={"Date": None})


def band(points: pd.DataFrame) -> pd.DataFrame:
    """One method's mean and 95% margin over its seeds, at the steps that all of them reached."""
    table = points.pivot_table(index="steps", columns="seed", values="value").dropna()
    estimates = [estimate(row, len(row)) for row in table.to_numpy()]
    return pd.DataFrame(estimates, index=table.index, columns=["mean", "margin"])


def _page(panels: list[Any], methods: list[str]) -> Figure:
    columns, rows = min(len(panels), _COLUMNS), math.ceil(len(panels) / _COLUMNS)
    figure = Figure(figsize=(max(2.6 * columns, 3.6), 2.1 * rows + 0.3), layout="constrained")
    for number, ((scenario, metric), points) in enumerate(panels, start=1):
        axes = figure.add_subplot(rows, columns, number)
        for method, own in points.groupby("method", sort=False):
            line, seeds, shade = band(own), own["seed"].nunique(), colour(methods.index(method))
            name = f"{label(method)} ({seeds} seed{'s' * (seeds > 1)})"
            axes.plot(line.index, line["mean"], ".-", color=shade, label=name)
            if np.isfinite(line["margin"]).all():
                edges = line["mean"] - line["margin"], line["mean"] + line["margin"]
                axes.fill_between(line.index, *edges, color=shade, alpha=0.2, linewidth=0)
        better = "lower" if sign(metric) > 0 else "higher"
        axes.set(title=label(scenario), xlabel="steps", ylabel=f"{metric} ({better} is better)")
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.ticklabel_format(axis="y", useOffset=False)
        axes.legend()
    figure.supxlabel("Validation episodes; bands are 95% intervals over seeds.", fontsize=7)
    return figure
