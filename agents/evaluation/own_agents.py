"""A user's `module:factory`, with options and `-tuned` as a built-in baseline has them."""

import inspect
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import gymnasium
import yaml

from scaleenv import InputError, Scenario
from scaleenv.errors import suggest
from scaleenv.plugins import fingerprint, import_callable

from ..baselines.base import Baseline
from ..core.interface import Agent, Recipe, env_id


def own_baseline(reference: str) -> type[Baseline]:
    """With `ranges`, it can be tuned, and counts as a baseline and not as a learner."""
    factory = import_callable(reference)
    ranges = getattr(factory, "ranges", {})

    class Own(Baseline):
        env_options = getattr(factory, "env_options", {})
        search_share = min(0.15 * len(ranges), 1.0)

        @classmethod
        def parse(cls, name: str, options: Mapping[str, Any], scenario: Any) -> Any:
            try:
                inspect.signature(factory).bind(None, **options)
                return {k: yaml.safe_load(v) if type(v) is str else v for k, v in options.items()}
            except (TypeError, yaml.YAMLError) as error:
                known = list(inspect.signature(factory).parameters)[1:]
                hints = (suggest(key, known) for key in options if known and key not in known)
                raise InputError(f"agent {name}: {'; '.join([str(error), *hints])}") from None

        @classmethod
        def recipe(cls, options: Any, scenario: Scenario) -> Recipe:
            # The factory, or else the agent that it returns, may declare what it needs.
            declarer: Any = factory
            if not (hasattr(factory, "env_options") or hasattr(factory, "wrappers")):
                declarer = factory(
                    gymnasium.make(env_id(scenario.task), scenario=scenario), **options
                )
            plain = Recipe(
                lambda env: checked(factory(env, **options), f"what {reference} returns"),
                "baseline" if ranges else "learner",
                batched=False,
            )
            return declared(declarer, plain)

        @staticmethod
        def fingerprints(options: Any) -> list[str]:
            return [reference, fingerprint(reference)]

    if ranges:
        Own.suggest = staticmethod(  # type: ignore[method-assign]
            lambda trial, scenario: {k: _draw(trial, reference, k, v) for k, v in ranges.items()}
        )
    return Own


def _draw(trial: Any, reference: str, option: str, choices: Any) -> Any:
    match choices:
        case list([_, *_]):
            return trial.suggest_categorical(option, choices)
        case (int(low), int(high)) if low <= high:
            return trial.suggest_int(option, low, high)
        case (int() | float() as low, int() | float() as high) if low <= high:
            return float(f"{trial.suggest_float(option, low, high, log=0 < 30 * low < high):.4g}")
    raise InputError(f"{reference}: ranges[{option!r}] should be (low, high) or a list of choices")


def declared(source: Any, recipe: Recipe) -> Recipe:
    options = getattr(source, "env_options", recipe.env_options)
    wrappers = getattr(source, "wrappers", ())
    batched = getattr(source, "batched", recipe.batched) and not wrappers
    return replace(recipe, env_options=options, wrappers=wrappers, batched=batched)


def checked(agent: Any, description: str) -> Agent:
    if isinstance(agent, type):
        raise InputError(f"{description} is a class; give an instance, or name it as module:Class")
    if not callable(getattr(agent, "predict", None)):
        raise InputError(f"{description} is not an agent: it has no predict method")
    return agent
