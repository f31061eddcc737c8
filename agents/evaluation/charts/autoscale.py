"""Cost against lateness, and timelines."""

from collections.abc import Iterator
from typing import Any, cast

from scaleenv.envs.autoscale.drawing import panel_grid
from scaleenv.scenario.autoscale import AutoscaleScenario

from ...baselines.autoscalers import HpaAgent, headroom
from ..comparison import Comparison
from ..episodes import Played, baseline_recipe
from .canvas import Chart, first_episodes
from .lateness import LatenessPlot

_SHARES_OF_LIMIT = (0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)


def charts(comparison: Comparison) -> Iterator[Chart]:
    yield _cost_against_lateness(comparison)
    rows, _ = panel_grid(len(comparison.scenario.to_dict()["services"]))
    yield from first_episodes(comparison, height=2.4 + 1.2 * rows)


def _cost_against_lateness(comparison: Comparison) -> Chart:
    plot = LatenessPlot("replica_hours", "replica-hours an episode")
    plot.add_curve("HPA, by CPU target", _by_target(comparison, {}))
    if tuned := comparison.recipes.get("hpa-tuned"):
        shared = {key: value for key, value in tuned.options.items() if not key.endswith("target")}
        name = "the same, with hpa-tuned's other options"
        plot.add_curve(name, _by_target(comparison, shared), labelled=False)
    caption = (
        "Down and to the left is better. An agent below a grey curve does what no CPU target "
        "gives that HPA."
    )
    return plot.with_agents(comparison, "Cost against lateness", caption)


def _by_target(comparison: Comparison, options: dict[str, Any]) -> dict[str, Played]:
    def hpa(target: float) -> Played:
        own = options | {"target": target}
        return comparison.play(baseline_recipe("hpa", HpaAgent, own, comparison.scenario))

    most = headroom(cast(AutoscaleScenario, comparison.scenario))
    targets = (max(round(share * most, 2), 0.01) for share in _SHARES_OF_LIMIT)
    return {f"{target:.0%}": hpa(target) for target in targets}
