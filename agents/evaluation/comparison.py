"""Several agents on the same test episodes."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import gymnasium
import pandas as pd

from scaleenv import InputError, Scenario, load_scenario
from scaleenv.scenario import ScenarioSource

from ..baselines.base import TUNED
from ..core.comparison import Comparison
from ..core.episodes import check_objective
from ..core.interface import Recipe, batch_of
from ..core.seeds import seeds_in
from ..core.statistics import independent_episodes
from ..core.terminal import say
from ..tasks import TASKS, sign
from .goals import meeting_goal
from .recipes import resolve

MAX_EPISODES = 2000


def evaluate(
    scenario: ScenarioSource,
    agents: Mapping[str, Any] | Sequence[str],
    episodes: int | None = None,
    *,
    seed: int = 0,
    overrides: Mapping[str, Any] | None = None,
    objective: str | None = None,
    allow_code: bool = False,
    max_late: float | None = None,
) -> pd.DataFrame:
    """A row for each agent and test episode, and a column for each metric.

    `agents` maps labels to anything with `predict`, or to names that `make_agent` takes.
    There are 20 episodes by default, and one of a whole Tianchi data set.
    `max_late` is a percentage, which autoscalers are set to meet on the training split.
    """
    loaded = load_scenario(scenario, overrides)
    return compare(loaded, agents, episodes, seed, objective, allow_code, max_late=max_late).frame()


def compare(
    scenario: Scenario,
    agents: Mapping[str, Any] | Sequence[str],
    episodes: int | None,
    seed: int,
    objective: str | None = None,
    allow_code: bool = False,
    for_report: bool = False,
    max_late: float | None = None,
) -> Comparison:
    labelled, task = _labelled(agents), TASKS[scenario.task]
    episodes = task.usual_episodes(scenario) if episodes is None else episodes
    if not 1 <= episodes <= MAX_EPISODES:
        raise InputError(f"episodes: should be 1 to {MAX_EPISODES:,}, not {episodes}")
    if seed < 0:
        raise InputError(f"seed: should be 0 or more, not {seed}")
    if max_late is not None and scenario.task != "autoscale":
        raise InputError(
            f"--max-late: is for the autoscale task, or a verdict, not {scenario.task}"
        )
    worth, notes = _survey(scenario, episodes, seed, objective)
    metric = objective or task.headline
    comparison = Comparison(scenario, metric, sign(metric), seed, episodes, worth, notes)
    if for_report:
        for note in notes:
            say(note)

    def recipe_of(agent: Any, world: Scenario) -> Recipe:
        own = resolve(agent, world, objective=objective, allow_code=allow_code, verbose=for_report)
        return (
            own if max_late is None or own.role == "bound" else meeting_goal(own, world, max_late)
        )

    # Tuning is slow, so a misspelt name is found first.
    for label in sorted(labelled, key=lambda label: TUNED in str(labelled[label])):
        comparison.recipes[label] = recipe_of(labelled[label], scenario)
        _refuse_other_worlds(label, comparison.recipes[label], task.agent_keys)
    for label in labelled:
        comparison.results[label] = comparison.play(comparison.recipes[label], record=for_report)

    best, guard = comparison.best_baseline(), getattr(scenario, "guard", None)
    if for_report and best and guard and guard.kind != "none":
        free = load_scenario(scenario, {"guard.kind": "none"})
        comparison.unguarded[f"{best} (no guard)"] = comparison.play(
            recipe_of(labelled[best], free), free
        )
    return comparison


def _survey(
    scenario: Scenario, episodes: int, seed: int, objective: str | None
) -> tuple[float, list[str]]:
    """What the test episodes are worth, and what a report should say of them."""
    env = gymnasium.make_vec(TASKS[scenario.task].env_id, episodes, scenario=scenario, split="test")
    env.reset(seed=seed)
    check_objective(objective, batch_of(env))
    worth = independent_episodes(batch_of(env).overlap())
    return worth, batch_of(env).notes + _overlap_notes(episodes, worth)


def _labelled(agents: Mapping[str, Any] | Sequence[str]) -> dict[str, Any]:
    if isinstance(agents, str):
        agents = [name.strip() for name in agents.split(",")]
    if not isinstance(agents, Collection):
        raise InputError(
            f"agents: expected a list, or labels as in {{'mine': model}}, not {agents}"
        )
    labelled = dict(agents) if isinstance(agents, Mapping) else {str(name): name for name in agents}
    if len(labelled) < len(agents):
        raise InputError("agents: one is named twice")
    if not labelled or "" in labelled:
        raise InputError("agents: expected names separated by commas, such as hpa,runs/mine")
    expanded: dict[str, Any] = {}
    for label, agent in labelled.items():  # a folder of `train --seeds` stands for its runs
        runs = seeds_in(agent).items()
        own = {f"{str(label).rstrip('/')}/seed-{seed}": run for seed, run in runs}
        expanded |= own or {label: agent}
    return expanded


def _refuse_other_worlds(label: str, recipe: Recipe, allowed: Sequence[str]) -> None:
    for key in recipe.env_options.keys() - set(allowed):
        raise InputError(
            f"agent {label} asks for {key!r}, which would give it another world than the others; "
            f"an agent may choose only {', '.join(allowed)}"
        )


def _overlap_notes(episodes: int, worth: float) -> list[str]:
    if worth > 0.95 * episodes:
        return []
    result = "too few for an interval" if worth < 2 else "and the intervals allow for that"
    return [
        f"the {episodes} test episodes overlap in the trace: "
        f"they are worth {worth:.1f} separate ones, {result}"
    ]
