"""Training a policy into a run folder."""

import math
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from stable_baselines3.common.logger import Logger, TensorBoardOutputFormat

from scaleenv import InputError, Scenario, load_scenario
from scaleenv.plugins import reference_of
from scaleenv.scenario import ScenarioSource

from .baselines.base import TUNED
from .baselines.lstm import folders as lstm
from .baselines.lstm.training import train_lstm
from .baselines.searched import search
from .core import runs
from .core.determinism import lean_torch
from .core.episodes import TRAINING_SEED, check_objective
from .core.files import make_folder, replacing
from .core.interface import Recipe, batch_of, make_batch
from .core.settings import Settings, has_several_services, load_settings
from .core.terminal import progress_bar, say
from .evaluation.policies import (
    plug_inner_run,
    policy_recipe,
    stored_policy,
    was_trained_on,
    wrapped_recipe,
)
from .evaluation.recipes import resolve
from .learning.acting import PolicyAgent
from .learning.algorithms import CONTINUOUS, build_model
from .learning.checkpoints import Checkpoints, restore, save_weights
from .learning.cluster import ReplicasInCluster
from .learning.vec_env import training_env
from .tasks import TASKS, adapter_of, objective_of, sign

_FIRST_TURN = 0.6  # of the steps of a cluster's autoscaler
# Beside a rule that keeps much room, it would learn to count on that room.
_FIRST_RULE = "cluster-autoscaler:expander=price:threshold=0.8:unneeded=2m:delay_after_add=30s"


def train(
    scenario: ScenarioSource,
    out: str | Path,
    *,
    overrides: Mapping[str, Any] | None = None,
    algo: str | Callable[..., Any] | None = None,
    seed: int | None = None,
    steps: int | None = None,
    objective: str | None = None,
    randomize: bool | None = None,
    wrappers: Sequence[str | Callable[[Any], Any]] | None = None,
    config: str | Path | None = None,
    resume: bool = False,
    overwrite: bool = False,
    device: str = "cpu",
    baselines: bool = True,
    verbose: bool = False,
) -> Path:
    """Train on the scenario's training split, as `scaleenv train` does. Returns the run folder.

    Without `baselines`, TensorBoard draws none, which saves their tuning and changes nothing else.
    """
    algo = reference_of(algo) if callable(algo) else algo
    flags: dict[str, Any] = {"algo": algo, "seed": seed, "steps": steps, "objective": objective}
    flags |= {"randomize": randomize, "wrappers": wrappers}
    asked, folder = load_scenario(scenario, overrides), Path(out)
    world, settings, run = _plan(asked, folder, config, flags, resume, overwrite)
    if settings.algo == lstm.ALGO:
        train_lstm(world, folder, settings, verbose)
        return folder

    task = TASKS[world.task]
    env = training_env(task.adapter, _sampled(world, settings, settings.nodes), settings)
    env.batch.reset()
    check_objective(settings.objective, env.batch)
    for note in env.batch.notes if verbose else ():
        say(note)
    with lean_torch():
        model = build_model(settings, env, _checked_device(device))
        run = run or _new_run(folder, world, settings, model)
        if run.steps_done < settings.steps:
            _learn(model, world, _log(model, world, folder, run, baselines, verbose), verbose)
        elif verbose:
            say(f"{folder}: has its {run.steps_done:,} steps already; a larger --steps trains on")
    return folder


def _log(
    model: Any, world: Scenario, folder: Path, run: runs.Run, baselines: bool, verbose: bool
) -> Checkpoints:
    settings, task, objective = run.settings, TASKS[world.task], objective_of(run)
    log = Checkpoints(folder, run, objective, sign(objective))
    log.scenario = _sampled(world, settings, settings.validation_nodes or settings.nodes)
    log.headline, log.recipe_of = task.headline, lambda policy: policy_recipe(policy, task, folder)
    if settings.wrappers:
        log.recipe_of = lambda policy: wrapped_recipe(policy, settings.wrappers)
    log.learner = lambda: log.recipe_of(model.policy)
    log.rivals = {
        name: resolve(name, log.scenario, objective=settings.objective, verbose=verbose)
        for name in task.rivals
        # Tuning for each service would take longer than the training.
        if baselines and not (name.endswith(TUNED) and has_several_services(world))
    }
    return log


def _learn(model: Any, world: Scenario, log: Checkpoints, verbose: bool) -> None:
    folder, run, settings = log.folder, log.run, log.run.settings
    # Seeds next to each other would share all rows but one, and a resumed run would repeat itself.
    model.env.seed(TRAINING_SEED + (settings.seed << 64) + (run.steps_done << 20))
    events = str(folder / runs.TENSORBOARD)
    model.set_logger(Logger(events, [TensorBoardOutputFormat(events)]))
    in_turns = not settings.wrappers and TASKS[run.task].inner(world)
    searches = not run.steps_done and settings.search and settings.search.generations
    try:
        if in_turns and not run.steps_done:
            _train_replicas(world, log, _FIRST_TURN if searches else 1.0, None, verbose)
        if searches:
            _start_from_search(model, world, log, verbose)
        if run.steps_done:
            restore(model, folder, run, adapter_of(run.task, settings).layout)
        if in_turns:
            _train_replicas(world, log, 1.0, model.policy, verbose)
            for adapter in model.env.adapters:
                plug_inner_run(adapter.batch, folder)
        if run.steps_done:
            _score_best_again(model, log)
        elif searches and (folder / runs.START / runs.RECORD).exists():
            score = log.play(log.learner()).mean(log.objective)
            scored = run.model_copy(update={"best": runs.Validation(steps=0, score=score)})
            runs.write_run(folder / runs.START, scored)
        with progress_bar(f"training {settings.algo}", settings.steps, verbose) as log.show:
            model.learn(settings.steps - run.steps_done, log, reset_num_timesteps=False)
    except (KeyboardInterrupt, SystemError):  # Numba may turn the first into the second
        if verbose:
            saved = runs.read_run(folder).steps_done
            say(f"{folder}: stopped with {saved:,} steps saved; --resume goes on from there")
        raise
    finally:
        model.logger.close()
    if verbose and (best := log.run.best):
        say(
            f"{folder}: keeps the checkpoint at {best.steps:,} steps, whose validation "
            f"{log.objective} is {best.score:.3f}"
        )


def _train_replicas(
    cluster: Any, outer: Checkpoints, share: float, provisioner: Any, verbose: bool
) -> None:
    """Up to a share of their steps, beside that policy or else a rule."""
    folder, given = outer.folder / runs.REPLICAS, outer.run.settings
    steps = math.ceil(share * given.steps * given.replica_steps)
    flags = {"seed": given.seed, "steps": steps, "randomize": False}
    application: Any = TASKS[cluster.task].inner(cluster)
    world, settings, run = _plan(application, folder, None, flags, True, False)
    if run and run.steps_done >= steps:
        return
    if provisioner is None:
        rule = {"controllers.nodes": _FIRST_RULE} if "nodes" in cluster.control else {}
        cluster = load_scenario(cluster, {"control": "replicas"} | rule)
    env = training_env(ReplicasInCluster, cluster, settings)
    env.adapters = [ReplicasInCluster(env.batch, provisioner)]
    model = build_model(settings, env)
    log = _log(
        model, cluster, folder, run or _new_run(folder, world, settings, model), False, False
    )
    log.recipe_of = lambda policy: Recipe(
        lambda env: PolicyAgent(policy, ReplicasInCluster(batch_of(env), provisioner), {})
    )
    _learn(model, cluster, log, verbose)


def _new_run(folder: Path, world: Scenario, settings: Settings, model: Any) -> runs.Run:
    layout, keys = adapter_of(world.task, settings).layout, TASKS[world.task].agent_keys
    run = runs.describe_run(world, settings, model.policy, layout, keys)
    runs.create_run(folder, run, world)
    return run


def _plan(
    scenario: Scenario,
    folder: Path,
    config: str | Path | None,
    flags: Mapping[str, Any],
    resume: bool,
    overwrite: bool,
) -> tuple[Scenario, Settings, runs.Run | None]:
    """What to train on, how, and the run to go on with. Only its `steps` may change."""
    if resume and overwrite:
        raise InputError("--resume and --overwrite contradict each other")
    run = runs.read_run(folder) if resume and (folder / runs.RECORD).exists() else None
    if run is None:
        runs.refuse_used_folder(folder, overwrite)
    elif run.settings.wrappers and not (flags.get("wrappers") or config):
        raise InputError(
            f"{folder}: needs the code of its wrappers; if you trust it, give them again"
        )
    elif run.settings.is_own_code and not (flags["algo"] or config):
        raise InputError(
            f"{folder}: needs the code of {run.settings.algo}; if you trust it, name it with --algo"
        )
    world = TASKS[scenario.task].for_training(scenario)
    task, settings = (
        TASKS[world.task],
        load_settings(world, config, flags, run.settings if run else None),
    )
    family = [load_scenario(name) for name in settings.scenarios]
    if family and (family[0] != scenario or {own.task for own in family} != {scenario.task}):
        raise InputError(
            "scenarios: should be of one task, and begin with the scenario that is given, with no "
            "overrides; put those in scenario files"
        )
    if settings.algo in CONTINUOUS and task.continuous_action:
        world = load_scenario(world, {"action": task.continuous_action})
    if getattr(world, "action", "") == "direct" and not settings.code:
        raise InputError("action: our policy chooses among candidates; `direct` needs your own")
    if settings.search and not task.searched:
        raise InputError(f"search: the {task.name} task has no weights to search")
    for key, begun in run.settings if run else ():
        if key != "steps" and (now := getattr(settings, key)) != begun:
            raise InputError(f"{folder}: was begun with {key} {begun}, not {now}")
    if run and not was_trained_on(folder, run, world):
        raise InputError(
            f"{folder}: was begun on another scenario or other data; "
            f"give the same again, or {folder / runs.SCENARIO}"
        )
    return world, settings, run and run.model_copy(update={"settings": settings})


def _sampled(scenario: Scenario, settings: Settings, nodes: int | None) -> Scenario:
    """A user's own network may be tied to the number of nodes, so it gets them all."""
    task = TASKS[scenario.task]
    whole = not nodes or (settings.is_own_code and task.adapter.row_per_node)
    return scenario if whole else task.sampled(scenario, nodes or 0)


def _score_best_again(model: Any, log: Checkpoints) -> None:
    """Another release may measure it otherwise, and a cluster's other learner may have moved on."""
    run, policy = log.run, model.policy
    spaces = policy.observation_space, policy.action_space
    best = stored_policy(log.folder, run, spaces, model.env.scenario)
    score = log.play(log.recipe_of(best)).mean(log.objective)
    scored = run.best and run.best.model_copy(update={"score": score})
    layout = adapter_of(run.task, run.settings).layout
    weights = runs.late_weights(log.scenario, run.settings, layout)
    log.run = run.model_copy(update={"best": scored, "layout": layout, "late_weights": weights})
    if run.layout != layout:
        save_weights(log.folder, best)
        with replacing(log.folder / runs.CHECKPOINT) as partial:
            model.save(partial)
    runs.write_run(log.folder, log.run)


def _start_from_search(model: Any, world: Scenario, log: Checkpoints, verbose: bool) -> None:
    """The start is kept as a run of its own."""
    run, task, start = log.run, TASKS[log.run.task], log.folder / runs.START
    scorer: Any = getattr(model.policy, "mlp_extractor", None)
    budget, kind = run.settings.search, task.searched
    if not (budget and kind and hasattr(scorer, "start_from")):
        return
    if (start / runs.RECORD).exists():
        spaces = model.observation_space, model.action_space
        stored = stored_policy(start, runs.read_run(start), spaces, model.env.scenario)
        return model.policy.load_state_dict(stored.state_dict())
    adapter = task.adapter(
        make_batch(_sampled(world, run.settings, budget.nodes), budget.population)
    )
    plug_inner_run(adapter.batch, log.folder)

    def loss(metrics: Mapping[str, float]) -> float:
        return log.sign * metrics[log.objective]

    budget = budget.model_copy(update={"seed": budget.seed + run.settings.seed})
    weights = search(kind.form, adapter.batch, budget, loss, adapter.from_choices, verbose)
    scorer.start_from(weights, getattr(adapter.batch, "profile", 0))
    make_folder(start)
    save_weights(start, model.policy)
    runs.write_run(start, run)


def _checked_device(device: str) -> str:
    try:
        torch.zeros(1, device=device)
    except (RuntimeError, AssertionError) as error:
        raise InputError(f"device {device}: {str(error).splitlines()[0]}") from None
    return device
