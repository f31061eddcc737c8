"""Cost against lateness, and timelines."""

from collections.abc import Iterator
from typing import Any

from matplotlib.ticker import FormatStrFormatter

from scaleenv.envs.autoscale.drawing import panel_grid

from ...baselines.autoscalers import HpaAgent
from ..comparison import Comparison
from ..episodes import Played, baseline_recipe
from .canvas import Chart, chart, colour, first_episodes, label, new_figure

_TARGETS = (0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
_FEWEST_MISSED = 0.001  # percent: the foot of the logarithmic axis


def charts(comparison: Comparison) -> Iterator[Chart]:
    yield _cost_against_lateness(comparison)
    rows, _ = panel_grid(len(comparison.scenario.to_dict()["services"]))
    yield from first_episodes(comparison, height=2.4 + 1.2 * rows)


def _cost_against_lateness(comparison: Comparison) -> Chart:
    figure = new_figure(4.8)
    axes = figure.subplots()
    curves: dict[str, tuple[str, Any]] = {"HPA, by CPU target": ("-", {})}
    if tuned := comparison.recipes.get("hpa-tuned"):
        shared = {key: value for key, value in tuned.options.items() if not key.endswith("target")}
        curves["the same, with hpa-tuned's other options"] = (":", shared)
    for name, (style, options) in curves.items():
        points = [_point(_hpa(comparison, {**options, "target": t})) for t in _TARGETS]
        axes.plot(*zip(*points, strict=True), style, marker=".", color="#888888", label=label(name))
        for target, point in zip(_TARGETS, points, strict=True) if style == "-" else ():
            place: Any = {"xytext": (4, 4), "textcoords": "offset points"}
            axes.annotate(f"{target:.0%}", point, color="#666666", fontsize=8, **place)
    for number, (name, played) in enumerate((comparison.results | comparison.unguarded).items()):
        axes.plot(*_point(played), "o", markersize=8, color=colour(number), label=label(name))
    axes.set(xlabel="replica-hours an episode", ylabel="late or dropped requests", yscale="log")
    axes.yaxis.set_major_formatter(FormatStrFormatter("%g%%"))
    axes.yaxis.set_minor_formatter("")
    figure.legend(loc="outside right upper")
    caption = (
        "Down and to the left is better. An agent below a grey curve does what no CPU target "
        f"gives that HPA. Shares under {_FEWEST_MISSED}% are drawn at {_FEWEST_MISSED}%."
    )
    return chart("Cost against lateness", caption, figure)


def _hpa(comparison: Comparison, options: dict[str, Any]) -> Played:
    return comparison.play(baseline_recipe("hpa", HpaAgent, options, comparison.scenario))


def _point(played: Played) -> tuple[float, float]:
    missed = played.mean("late_pct") + played.mean("dropped_pct")
    return played.mean("replica_hours"), max(missed, _FEWEST_MISSED)
