"""Run folders and trained policies as agents, alone or as one of a cluster's controllers."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from scaleenv import InputError, Scenario, load_scenario
from scaleenv.envs.cluster.placer import placement_spaces
from scaleenv.plugins import import_callable

from ..baselines.base import baseline_recipe
from ..baselines.lstm import folders as lstm
from ..baselines.proactive import ProactiveAgent
from ..core.interface import Agent, Recipe, around, batch_of
from ..core.runs import RECORD, REPLICAS, START, Run, read_run
from ..learning.acting import PolicyAgent, load_policy
from ..learning.algorithms import build_model, build_policy
from ..learning.vec_env import training_env
from ..learning.wrapped import Seen
from ..tasks import TASKS, adapter_of, objective_of, sign
from ..tasks.base import Task


def policy_recipe(
    policy: Any, task: Task, folder: Path | None = None, late_weight: float | None = None
) -> Recipe:
    """A policy that is in memory. `folder` is its run's, if it has one."""

    def build(env: Any) -> Agent:
        plug_inner_run(batch_of(env), folder)
        agent = PolicyAgent(policy, task.adapter(batch_of(env)), {})
        agent.late_weight = late_weight
        return agent

    return Recipe(build)


def wrapped_recipe(policy: Any, references: Sequence[str]) -> Recipe:
    """The same for one that learns through wrappers."""
    wrappers = [*map(import_callable, references)]
    return Recipe(lambda env: PolicyAgent(policy, Seen(env), {}), wrappers=wrappers, batched=False)


def run_recipe(
    folder: Path, scenario: Scenario, allow_code: bool, late_weight: float | None = None
) -> Recipe:
    run = read_run(folder)
    if run.task != scenario.task:
        raise InputError(f"{folder}: was trained for the {run.task} task, not {scenario.task}")
    if run.settings.code and not allow_code:
        raise InputError(
            f"{folder}: needs the code of {', '.join(run.settings.code)}; if you trust it, "
            "pass --allow-code (allow_code=True)"
        )
    if run.best is None:
        raise InputError(f"{folder}: has no checkpoint yet; train it on with --resume")
    weight = _late_weight(folder, run, scenario, late_weight)
    shown = None if weight == getattr(scenario, "late_weight", None) else weight
    if run.settings.algo == lstm.ALGO:
        return baseline_recipe(str(folder), ProactiveAgent, {"model": str(folder)}, scenario)
    options = {k: v for k, v in run.env_options.items() if k in TASKS[run.task].agent_keys}

    wrappers = [*map(import_callable, run.settings.wrappers)]

    def build(env: Any) -> Agent:
        if wrappers:
            spaces = env.observation_space, env.action_space
            own = PolicyAgent(stored_policy(folder, run, spaces, scenario), Seen(env), options)
            return SimpleNamespace(predict=own.predict, env_options=options, wrappers=wrappers)
        plug_inner_run(batch_of(env), folder)
        agent = _agent(folder, run, batch_of(env), options)
        agent.folder = folder
        agent.late_weight = shown
        return agent

    def cautious(caution: float) -> Recipe:
        assert run.late_weights
        assert weight
        asked = float(np.clip(float(f"{weight * 10**caution:.3g}"), *run.late_weights))
        own = run_recipe(folder, scenario, allow_code, asked)
        return replace(own, note=f"late_weight={asked:g}", source=f":late_weight={asked:g}")

    note = f"{run.settings.algo}, seed {run.settings.seed}, "
    if run.best.steps == 0:
        note = f"seed {run.settings.seed}, searched weights that no training has changed"
    else:
        note += f"the checkpoint at {run.best.steps:,} steps"
    if (folder / START / RECORD).exists():
        note += f"; it started from searched weights, which are the agent {folder / START}"
        start, way = read_run(folder / START).best, sign(objective_of(run))
        if start and way * start.score < way * run.best.score:
            note += f" and validated better ({start.score:.2f} against {run.best.score:.2f})"
    if not was_trained_on(folder, run, load_scenario(scenario, options)):
        note += "; trained on another scenario"
    if 0 < run.steps_done < run.settings.steps:
        note += f"; training is unfinished ({run.steps_done:,} of {run.settings.steps:,} steps)"
    if shown is not None:
        note += f"; it acts as if late_weight were {shown:g}"
    method = [run.scenario_identity, run.steps_done, run.settings.model_dump(exclude={"seed"})]
    return Recipe(
        build,
        env_options=options,
        wrappers=wrappers,
        batched=not wrappers,
        note=note,
        method=repr(method + [late_weight] * (late_weight is not None)),
        seed=run.settings.seed,
        cautious=cautious if len(set(run.late_weights or ())) > 1 else None,
    )


def _late_weight(folder: Path, run: Run, scenario: Any, asked: float | None) -> float | None:
    """What the policy is shown: the nearest to the scenario's that it has learned, unless asked."""
    if asked is None:
        return run.late_weights and float(np.clip(scenario.late_weight, *run.late_weights))
    lowest, highest = run.late_weights or (0, 0)
    if lowest == highest:
        raise InputError(f"{folder}: was not trained over a range of late_weight, so it takes none")
    if not lowest <= asked <= highest:
        raise InputError(
            f"{folder}: was trained for late_weight {lowest:g} to {highest:g}, not {asked:g}"
        )
    return asked


def was_trained_on(folder: Path, run: Run, scenario: Scenario) -> bool:
    """A later release may have more keys, so the run's own file is read as it would be today."""
    if run.scenario_identity == scenario.identity():
        return True
    try:
        stored = load_scenario(folder / "scenario.yaml")
        return stored.identity() == scenario.identity() and stored.file_hashes() == run.data_sha256
    except InputError:
        return False


def stored_policy(folder: Path, run: Run, spaces: tuple[Any, Any], scenario: Any = None) -> Any:
    """A user's own algorithm is built for the `scenario`."""
    adapter, settings = adapter_of(run.task, run.settings), run.settings

    def build() -> Any:
        if settings.is_own_code:
            return build_model(settings, training_env(adapter, scenario, settings)).policy
        return build_policy(settings, adapter.policy, spaces)

    return load_policy(folder, run, adapter.layout, build)


def _agent(folder: Path, run: Run, batch: Any, options: dict[str, Any]) -> PolicyAgent:
    adapter = TASKS[run.task].adapter(batch)
    spaces = adapter.observation_space, adapter.action_space
    return PolicyAgent(stored_policy(folder, run, spaces, batch.scenario), adapter, options)


def plug_inner_run(batch: Any, folder: Path | None) -> None:
    if not TASKS[batch.task].inner(batch.scenario):
        return
    if folder is None:
        raise InputError(
            "the model does not set replicas: give its run folder, or leave them out of `control`"
        )
    if folder.name == START and (folder.parent / RECORD).exists():
        folder = folder.parent
    run_installer("replicas", "autoscale", folder / REPLICAS, batch.scenario, False)[0](batch)


def run_installer(
    role: str, task: str, folder: Path, scenario: Any, allow_code: bool
) -> tuple[Callable[[Any], Any], str]:
    """A function that plugs in a run of the role's `task`, or of a cluster, and a note."""
    run = read_run(folder)
    held = run.env_options.get("control", ()) if run.task == "cluster" else ()
    if run.task != task and role not in held:
        raise InputError(f"{folder}: was not trained to control the {role}")
    if role == "replicas":
        recipe = run_recipe(
            folder / REPLICAS if held else folder, scenario.application(), allow_code
        )
        if recipe.wrappers:
            raise InputError(f"{folder}: needs wrappers, so it cannot act inside a cluster")
        return lambda batch: _plug_autoscaler(batch, recipe), recipe.note
    if run.settings.code or run.best is None:
        raise InputError(f"{folder}: only a built-in algorithm's checkpoint can control the {role}")

    def install(batch: Any) -> Any:
        if held:
            return _agent(folder, run, batch, {})
        pools = batch.pools.observation_space, batch.pools.pool_actions
        spaces = placement_spaces(batch.pools) if role == "placement" else pools
        batch.plug(role, stored_policy(folder, run, spaces))

    return install, f"{run.settings.algo}, the checkpoint at {run.best.steps:,} steps"


def _plug_autoscaler(batch: Any, recipe: Recipe) -> None:
    action = recipe.env_options.get("action", "relative")
    batch.apps.set_action(action)
    batch.plug("replicas", recipe.build(around(batch.apps)), action)
