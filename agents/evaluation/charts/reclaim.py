"""Reclaimed cores against lateness, and timelines."""

from collections.abc import Iterator
from typing import Any

from matplotlib.ticker import FormatStrFormatter

from scaleenv.envs.reclaim.drawing import panel_count

from ...baselines.reclaimers import CanonicalAgent
from ..comparison import Comparison
from ..episodes import Played, baseline_recipe
from .canvas import Chart, chart, colour, first_episodes, label, new_figure

_MULTIPLIERS = (1.0, 1.1, 1.25, 1.5, 2.0)
_FEWEST_MISSED = 0.001  # percent: the foot of the logarithmic axis


def charts(comparison: Comparison) -> Iterator[Chart]:
    yield _reclaimed_against_lateness(comparison)
    panels = panel_count(len(comparison.scenario.to_dict()["services"]))
    yield from first_episodes(comparison, height=2.8 + 1.6 * panels)


def _reclaimed_against_lateness(comparison: Comparison) -> Chart:
    figure = new_figure(4.8)
    axes = figure.subplots()
    points = [_point(_canonical(comparison, multiplier)) for multiplier in _MULTIPLIERS]
    curve = label("canonical, by multiplier")
    axes.plot(*zip(*points, strict=True), marker=".", color="#888888", label=curve)
    place: Any = {"xytext": (5, -10), "textcoords": "offset points"}
    for multiplier, point in zip(_MULTIPLIERS, points, strict=True):
        axes.annotate(f"{multiplier:g}", point, color="#666666", fontsize=8, **place)
    for number, (name, played) in enumerate(comparison.results.items()):
        marker = "o" if number < 10 else "s"  # the colours repeat
        axes.plot(*_point(played), marker, markersize=8, color=colour(number), label=label(name))
    axes.set(xlabel="core-hours reclaimed an episode", ylabel="late or dropped requests")
    axes.set_yscale("log")
    axes.yaxis.set_major_formatter(FormatStrFormatter("%g%%"))
    axes.yaxis.set_minor_formatter("")
    figure.legend(loc="outside right upper")
    caption = (
        "Down and to the right is better. The grey curve is the canonical policy with other "
        f"multipliers of usage. Shares under {_FEWEST_MISSED}% are drawn at {_FEWEST_MISSED}%."
    )
    return chart("Reclaimed cores against lateness", caption, figure)


def _canonical(comparison: Comparison, multiplier: float) -> Played:
    options, scenario = {"multiplier": multiplier}, comparison.scenario
    return comparison.play(baseline_recipe("canonical", CanonicalAgent, options, scenario))


def _point(played: Played) -> tuple[float, float]:
    missed = played.mean("late_pct") + played.mean("dropped_pct")
    return played.mean("reclaimed_core_hours"), max(missed, _FEWEST_MISSED)
