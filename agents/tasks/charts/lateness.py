"""What agents trade against late requests, beside curves of a rule at other settings."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...core.comparison import Comparison
from ...core.episodes import Played
from ...core.statistics import estimate
from .canvas import Chart, chart, colour, label, new_figure

_FEWEST_MISSED = 0.001  # percent: the foot of the logarithmic axis
_LONGEST_BAR = 10  # downward, as a factor: an interval may reach zero, and the axis cannot


class LatenessPlot:
    def __init__(self, metric: str, axis_title: str) -> None:
        self.metric, self.figure = metric, new_figure(4.8)
        self.axes = self.figure.subplots()
        self.axes.set(xlabel=axis_title, ylabel="late or dropped requests", yscale="log")
        self.axes.yaxis.set_major_formatter("{x:g}%")
        self.axes.yaxis.set_minor_formatter("")

    def add_curve(self, name: str, settings: dict[str, Played]) -> None:
        """The keys of `settings` are written beside their points."""
        points = list(map(self._point, settings.values()))
        self.axes.plot(*zip(*points, strict=True), marker=".", color="#888888", label=label(name))
        place: Any = {"xytext": (4, 4), "textcoords": "offset points"}
        for text, point in zip(settings, points, strict=True):
            self.axes.annotate(text, point, color="#666666", fontsize=8, **place)

    def add_agents_curve(self, number: int, curve: Sequence[Played], worth: float) -> None:
        xs, ys = np.transpose([self._point(played) for played in curve])
        self.axes.plot(xs, ys, marker=".", color=colour(number))
        if worth >= 2:
            across = [estimate(self._at_equal_load(played), worth).margin for played in curve]
            up = np.array([estimate(played.missed, worth).margin for played in curve])
            down = np.minimum(up, ys * (1 - 1 / _LONGEST_BAR))
            self.axes.errorbar(xs, ys, [down, up], across, "none", color=colour(number), alpha=0.3)

    def _at_equal_load(self, played: Played) -> Any:
        """All agents meet the same busy and quiet episodes, so that is no doubt between them."""
        own, load = played.metrics[self.metric], played.metrics["load_index"]
        return own - load * own.mean() / (load.mean() or 1.0)

    def with_agents(self, comparison: Comparison, title: str, caption: str) -> Chart:
        everyone = comparison.results | comparison.unguarded
        for number, (name, played) in enumerate(everyone.items()):
            marker = "o" if number < 10 else "s"  # the colours repeat
            look: Any = {"markersize": 8, "color": colour(number), "label": label(name)}
            self.axes.plot(*self._point(played), marker, **look)
        lowest, highest = self.axes.get_ylim()
        if highest < 100 * lowest:  # powers of ten alone could leave one label, or none
            multiples = range(1, 10) if highest < 5 * lowest else (1, 2, 5)
            from matplotlib.ticker import LogLocator

            self.axes.yaxis.set_major_locator(LogLocator(subs=tuple(multiples)))
        self.figure.legend(loc="outside right upper")
        floor = f"Shares under {_FEWEST_MISSED}% are drawn at {_FEWEST_MISSED}%."
        return chart(title, f"{caption} {floor}", self.figure)

    def _point(self, played: Played) -> tuple[float, float]:
        return played.mean(self.metric), max(played.missed.mean(), _FEWEST_MISSED)
