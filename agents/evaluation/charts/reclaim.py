"""Reclaimed cores against lateness, and timelines."""

from collections.abc import Iterator

from scaleenv.envs.reclaim.drawing import panel_count

from ...baselines.reclaimers import CanonicalAgent
from ..comparison import Comparison
from ..episodes import Played, baseline_recipe
from .canvas import Chart, first_episodes
from .lateness import LatenessPlot

_MULTIPLIERS = (1.0, 1.1, 1.25, 1.5, 2.0)


def charts(comparison: Comparison) -> Iterator[Chart]:
    yield _reclaimed_against_lateness(comparison)
    panels = panel_count(len(comparison.scenario.to_dict()["services"]))
    yield from first_episodes(comparison, height=2.8 + 1.6 * panels)


def _reclaimed_against_lateness(comparison: Comparison) -> Chart:
    plot = LatenessPlot("reclaimed_core_hours", "core-hours reclaimed an episode")
    curve = {f"{multiplier:g}": _canonical(comparison, multiplier) for multiplier in _MULTIPLIERS}
    plot.add_curve("canonical, by multiplier", curve)
    caption = (
        "Down and to the right is better. The grey curve is the canonical policy with other "
        "multipliers of usage."
    )
    return plot.with_agents(comparison, "Reclaimed cores against lateness", caption)


def _canonical(comparison: Comparison, multiplier: float) -> Played:
    options, scenario = {"multiplier": multiplier}, comparison.scenario
    return comparison.play(baseline_recipe("canonical", CanonicalAgent, options, scenario))
