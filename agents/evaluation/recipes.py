"""From an agent's name, or the agent itself, to a recipe for building it."""

import sys
from collections.abc import Mapping
from dataclasses import replace
from functools import wraps
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import gymnasium

from scaleenv import InputError, Scenario, load_scenario
from scaleenv.control.options import parse_options
from scaleenv.errors import suggest
from scaleenv.plugins import import_callable, reference_of

from ..baselines.base import TUNED, Baseline, baseline_recipe
from ..core.interface import Agent, Recipe, batch_of
from ..learning.pretraining.shipped import POLICIES, PRETRAINED, shipped_folder, shipped_note
from ..tasks import TASKS


def make_agent(
    name: str | Path,
    env: Any,
    *,
    objective: str | None = None,
    allow_code: bool = False,
    **options: Any,
) -> Agent:
    """An agent for `env`: a baseline (`hpa:target=0.6`), `pretrained`, a run or `module:factory`.

    `allow_code` lets a run folder import the modules that it names. Other keywords are a
    baseline's options, which may then be functions.
    """
    for key, value in options.items():
        name = f"{name}:{key}={reference_of(value) if callable(value) else value}"
    scenario = batch_of(env).scenario
    recipe = resolve(name, scenario, objective=objective, allow_code=allow_code)
    needed = load_scenario(scenario, recipe.env_options)
    if needed != scenario:
        wanted = ", ".join(f"{key}={value!r}" for key, value in recipe.env_options.items())
        raise InputError(f"agent {name} needs another environment: pass {wanted} when you make it")
    return recipe.build(env)


def resolve(
    agent: Any,
    scenario: Scenario,
    *,
    objective: str | None = None,
    allow_code: bool = False,
    verbose: bool = False,
) -> Recipe:
    if not isinstance(agent, str | Path):
        return _from_object(agent, scenario)
    recipe = _from_name(agent, scenario, objective, allow_code, verbose)
    return replace(recipe, source=recipe.source or str(agent))


def _from_name(
    agent: str | Path, scenario: Scenario, objective: str | None, allow_code: bool, verbose: bool
) -> Recipe:
    name, baselines = str(agent), TASKS[scenario.task].baselines
    if scenario.task == "cluster":
        from .stacks import stack_recipe

        if stack := stack_recipe(name, scenario, objective, allow_code, verbose):
            return stack
    head, *parts = name.split(":")
    if isinstance(agent, str) and head.removesuffix(TUNED) in baselines:
        baseline, options = baselines[head.removesuffix(TUNED)], parse_options(name, parts)
        if not head.endswith(TUNED):
            return baseline_recipe(name, baseline, options, scenario)
        from .tuning import tune, tuning_note

        options = tune(name, baseline, options, scenario, objective, verbose)
        note = tuning_note(options)
        recipe = baseline_recipe(name, baseline, options, scenario)
        return replace(recipe, note="; ".join(filter(None, (note, recipe.note))))
    name, late_weight = without_late_weight(name)
    if isinstance(agent, str) and (shipped := shipped_folder(name, scenario.task)):
        from .policies import run_recipe

        recipe = run_recipe(shipped, scenario, False, late_weight)
        return replace(recipe, note=shipped_note(recipe.note), method="")
    # A shell leaves ~ as it is after a comma.
    folder = Path(name).expanduser() if name.startswith("~/") else Path(name)
    if folder.is_file():
        raise InputError(f"agent {name}: is a file; give the run folder that holds it")
    if folder.exists():
        from .policies import run_recipe

        return run_recipe(folder, scenario, allow_code, late_weight)
    if len(parts) == 1 and "=" not in parts[0]:
        return _from_factory(name, scenario)
    if "/" in name:
        raise InputError(f"agent {name}: no such run folder")
    hint = suggest(head, baseline_names(scenario.task) + shipped_names(scenario.task))
    raise InputError(f"agent {name}: no such baseline or run folder; {hint}")


def without_late_weight(name: str) -> tuple[str, float | None]:
    """A policy's one option, as in `runs/web:late_weight=100`."""
    policy, found, weight = name.partition(":late_weight=")
    try:
        return policy, float(weight) if found else None
    except ValueError:
        raise InputError(f"agent {name}: late_weight should be a number, not {weight!r}") from None


def baseline_names(task: str) -> list[str]:
    names = []
    for name, baseline in TASKS[task].baselines.items():
        names += [name, name + TUNED] if baseline.suggest is not Baseline.suggest else [name]
    return names


def shipped_names(task: str) -> list[str]:
    return [PRETRAINED] if task in (*POLICIES, "cluster") else []


def _from_factory(name: str, scenario: Scenario) -> Recipe:
    """The factory, or else the agent that it returns, may declare what it needs."""
    factory = import_callable(name)
    declarer: Any = factory
    if not (hasattr(factory, "env_options") or hasattr(factory, "wrappers")):
        declarer = factory(gymnasium.make(TASKS[scenario.task].env_id, scenario=scenario))

    def build(env: Any) -> Agent:
        return _checked(factory(env), f"what {name} returns")

    return _declared(declarer, Recipe(build, batched=False))


def _from_object(agent: Any, scenario: Scenario) -> Recipe:
    if isinstance(agent, Baseline):  # it is tied to the environment that it was made for
        kind = type(agent)
        return Recipe(lambda env: kind(batch_of(env), agent.options), kind.role, kind.env_options)
    _checked(agent, repr(agent))
    sb3 = sys.modules.get("stable_baselines3.common.base_class")
    if sb3 and isinstance(agent, sb3.BaseAlgorithm):
        return _from_model(agent, scenario)
    if hasattr(agent, "any_size"):  # a trained policy, which may have been made for another size
        return _from_policy(agent, scenario)
    return _declared(agent, Recipe(lambda env: agent, batched=False))


def _from_policy(holder: Any, scenario: Scenario) -> Recipe:
    from .policies import policy_recipe

    folder, shown = getattr(holder, "folder", None), getattr(holder, "late_weight", None)
    return _declared(holder, policy_recipe(holder.policy, TASKS[scenario.task], folder, shown))


def _from_model(model: Any, scenario: Scenario) -> Recipe:
    is_ours = hasattr(model, "any_size") or hasattr(model.policy, "form")
    if is_ours and model.get_vec_normalize_env() is None and not hasattr(model, "wrappers"):
        return _from_policy(model, scenario)
    agent = _normalizing(model)
    recipe = _declared(model, Recipe(lambda env: agent, env_options=_action_of(model, scenario)))
    env_id, options = TASKS[scenario.task].env_id, dict(recipe.env_options)
    env = gymnasium.make(env_id, scenario=scenario, overrides=options)
    for wrapper in recipe.wrappers:
        env = wrapper(env)
    if model.observation_space.shape != env.observation_space.shape:
        raise InputError(
            f"the model observes shape {model.observation_space.shape}, and this scenario gives "
            f"{env.observation_space.shape}; if it learns through wrappers, name them in "
            "model.wrappers, as functions from an environment to a wrapped one"
        )
    return recipe


def _normalizing(model: Any) -> Any:
    """SB3's `predict` leaves it to the caller to scale observations as `VecNormalize` did."""
    normalizer = model.get_vec_normalize_env()
    if normalizer is None:
        return model

    @wraps(model.predict)  # so that its signature still says whether it takes masks
    def predict(observation: Any, **keywords: Any) -> Any:
        return model.predict(normalizer.normalize_obs(observation), **keywords)

    return SimpleNamespace(predict=predict)


def _action_of(model: Any, scenario: Scenario) -> Mapping[str, Any]:
    """The `action` option under which the environment has the model's action space."""
    task = TASKS[scenario.task]
    for options in ({}, *({"action": mode} for mode in task.actions)):
        env = gymnasium.make(task.env_id, scenario=scenario, overrides=options)
        if env.action_space == model.action_space:
            return options
    raise InputError(
        f"the model acts in {model.action_space}, which this scenario does not offer; "
        "a run of `scaleenv train` acts at any size if you give its folder in place of the model"
    )


def _declared(source: Any, recipe: Recipe) -> Recipe:
    options, wrappers = (
        getattr(source, "env_options", recipe.env_options),
        getattr(source, "wrappers", ()),
    )
    return replace(
        recipe, env_options=options, wrappers=wrappers, batched=recipe.batched and not wrappers
    )


def _checked(agent: Any, description: str) -> Agent:
    if isinstance(agent, type):
        raise InputError(f"{description} is a class; give an instance, or name it as module:Class")
    if not callable(getattr(agent, "predict", None)):
        raise InputError(f"{description} is not an agent: it has no predict method")
    return agent
