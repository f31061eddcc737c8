"""An agent, and the environment whose tables the live cluster is written into."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import gymnasium

from scaleenv import InputError, Scenario, load_scenario
from scaleenv.scenario.autoscale import AutoscaleScenario
from scaleenv.scenario.cluster import ClusterScenario
from scaleenv.scenario.loading import RUN_RECORD
from scaleenv.workloads.replay import without_traces

from ...core.interface import Recipe
from ...core.runs import read_run
from ...evaluation.recipes import resolve, without_late_weight
from ...tasks import TASKS


def load_agent(
    task: str,
    agent: str,
    scenario: str | None,
    overrides: Mapping[str, Any],
    allow_code: bool = False,
    needs_traces: bool = False,
) -> tuple[Recipe, Any]:
    """Without a `scenario`, a run has the one that it was trained on."""
    world, folder = load_world(task, agent, scenario, overrides, allow_code), _folder(agent)
    if task == "autoscale" and (folder / RUN_RECORD).is_file() and not needs_traces:
        means = read_run(folder).mean_rps
        is_its_own = scenario is None or Path(scenario).parent.resolve() == folder.resolve()
        world = without_traces(world, means * (is_its_own and len(means) == len(world.services)))
    recipe = resolve(agent, world, allow_code=allow_code, verbose=True)
    if recipe.role == "bound":
        raise InputError(f"agent {agent}: {TASKS[task].bound}, so it runs only in the simulator")
    if recipe.wrappers:
        raise InputError(f"agent {agent}: needs wrappers, which only a simulated step goes through")
    return recipe, load_scenario(world, recipe.env_options)


def load_world(
    task: str, agent: str, scenario: str | None, overrides: Mapping[str, Any], allow_code: bool
) -> Any:
    if scenario is None and not (_folder(agent) / RUN_RECORD).is_file():
        raise InputError(f"{agent}: not a run folder; any other agent needs --scenario")
    source = scenario or _folder(agent) / "scenario.yaml"
    # Loading imports nothing. No reward is paid, so serving needs none of its code.
    has_services = isinstance(load_scenario(source, overrides, allow_code=True), AutoscaleScenario)
    unpaid: dict[str, Any] = {"reward": {}} if has_services else {}
    world = load_scenario(source, {**overrides, **unpaid}, allow_code=allow_code)
    if isinstance(world, ClusterScenario) and task == "autoscale":
        world = world.application()  # the real cluster has its own node autoscaler
    if world.task != task:
        raise InputError(f"{source}: is for the {world.task} task, not {task}")
    return world


def _folder(agent: str) -> Path:
    return Path(without_late_weight(agent)[0])


def make_env(scenario: Scenario) -> Any:
    return gymnasium.make(TASKS[scenario.task].env_id, scenario=scenario)
