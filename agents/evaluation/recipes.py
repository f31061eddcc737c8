"""From an agent's name, or the agent itself, to a recipe for building it."""

import re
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
from scaleenv.envs.mixed import MixedBatch
from scaleenv.errors import suggest
from scaleenv.plugins import import_callable, reference_of

from ..baselines.base import TUNED, Baseline, baseline_recipe
from ..core.interface import Agent, Recipe, batch_of, wrap
from ..learning.pretraining.shipped import POLICIES, PRETRAINED, shipped_folder, shipped_note
from ..tasks import TASKS
from .mixed import MixedAgent
from .own_agents import checked, declared, own_baseline

_FACTORY = re.compile(rf"([A-Za-z_][\w.]*:[A-Za-z_]\w*)({TUNED})?(?=:|$)")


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
    if isinstance(batch := batch_of(env), MixedBatch):
        keys: Any = {"objective": objective, "allow_code": allow_code}
        return MixedAgent(batch, lambda own: make_agent(name, own, **keys))
    scenario = batch.scenario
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
    baseline = baselines.get(head.removesuffix(TUNED))
    if not baseline and (reference := factory_in(name)):
        baseline, head = own_baseline(reference), parts.pop(0)
    if isinstance(agent, str) and baseline:
        options = parse_options(name, parts)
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
        import_callable(name)  # which says what is wrong with it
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


def factory_in(name: str) -> str | None:
    """The `module:factory` that a name begins with, if any."""
    found = _FACTORY.match(name)
    return found[1] if found and not Path(name[:255]).exists() else None


def _from_object(agent: Any, scenario: Scenario) -> Recipe:
    if isinstance(agent, Baseline):  # it is tied to the environment that it was made for
        return agent.recipe(agent.options, scenario)
    checked(agent, repr(agent))
    sb3 = sys.modules.get("stable_baselines3.common.base_class")
    if sb3 and isinstance(agent, sb3.BaseAlgorithm):
        return _from_model(agent, scenario)
    if hasattr(agent, "any_size"):  # a trained policy, which may have been made for another size
        return _from_policy(agent, scenario)
    return declared(agent, Recipe(lambda env: agent, batched=False))


def _from_policy(holder: Any, scenario: Scenario) -> Recipe:
    from .policies import policy_recipe

    folder, shown = getattr(holder, "folder", None), getattr(holder, "late_weight", None)
    return declared(holder, policy_recipe(holder.policy, TASKS[scenario.task], folder, shown))


def _from_model(model: Any, scenario: Scenario) -> Recipe:
    is_ours = hasattr(model, "any_size") or hasattr(model.policy, "form")
    if is_ours and model.get_vec_normalize_env() is None and not hasattr(model, "wrappers"):
        return _from_policy(model, scenario)
    agent = _normalizing(model)
    recipe = declared(model, Recipe(lambda env: agent, env_options=_action_of(model, scenario)))
    env_id, options = TASKS[scenario.task].env_id, dict(recipe.env_options)
    env = wrap(gymnasium.make(env_id, scenario=scenario, overrides=options), recipe.wrappers)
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
