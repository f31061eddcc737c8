"""`-tuned`: a baseline's options, searched with Optuna on the training split and then cached."""

import json
import math
import warnings
from collections.abc import Mapping
from typing import Any

from scaleenv import InputError, Scenario, load_scenario
from scaleenv.plugins import fingerprint

from ..baselines.base import Baseline, baseline_recipe
from ..core.episodes import TUNING_SEED, play
from ..core.identity import cached
from ..core.terminal import progress_bar
from ..tasks import TASKS, sign
from . import parts
from .losses import Losses

TRIALS = 200
EPISODES = 48  # at most; a task with slow episodes takes fewer
_EFFORT_ON_INVENTED = 0.25  # of the trials and episodes, for an import's services with no trace


def tune(
    name: str,
    kind: type[Baseline],
    fixed: Mapping[str, Any],
    scenario: Scenario,
    objective: str | None,
    verbose: bool,
    effort: float = 1.0,
) -> dict[str, Any]:
    """The best options found. Those in `fixed` stay as they are."""
    if kind.suggest is Baseline.suggest:
        raise InputError(f"agent {name}: it has no options to tune")
    parsed = kind.parse(name, fixed, scenario)
    if scenario.task == "autoscale" and falls_apart(scenario):
        return _tune_apart(name, kind, fixed, scenario, objective, verbose)
    objective = objective or TASKS[scenario.task].headline
    task = TASKS[scenario.task]
    scenario = task.sampled(load_scenario(scenario, kind.env_options), task.tuning_nodes)
    inputs: list[Any] = [
        kind.__module__,
        kind.__name__,
        fixed,
        scenario.identity(),
        objective,
        TRIALS,
    ]
    inputs += [_episodes(scenario, effort), *map(fingerprint, scenario.code())]
    inputs += kind.fingerprints(parsed)
    return cached(inputs, lambda: _search(name, kind, fixed, scenario, objective, verbose, effort))


def falls_apart(scenario: Any) -> bool:
    """Whether it is an import of services that do not all call each other."""
    return parts.is_imported(scenario) and len(parts.call_groups(scenario)) > 1


def _tune_apart(
    name: str,
    kind: type[Baseline],
    fixed: Mapping[str, Any],
    scenario: Any,
    objective: str | None,
    verbose: bool,
) -> dict[str, Any]:
    """Together, each move of one service's option would simulate all the others again."""
    best, own_load, groups = dict(fixed), parts.measured(scenario), parts.call_groups(scenario)
    with progress_bar(f"tuning {name} for each service", len(groups), verbose) as show:
        for done, group in enumerate(groups, start=1):
            part = parts.only(scenario, group)
            if any(service.replicas.min < service.replicas.max for service in part.services):
                effort = 1.0 if set(group) & set(own_load) else _EFFORT_ON_INVENTED
                given = parts.options_of(group, fixed)
                found = tune(name, kind, given, part, objective, False, effort)
                for one in group:
                    best |= {f"{one}.{k}": v for k, v in parts.own_options(one, found).items()}
            show(done)
    return best


def tuning_note(options: Mapping[str, Any]) -> str:
    return "tuned on the training split: " + ", ".join(f"{k}={v}" for k, v in options.items())


def _episodes(scenario: Scenario, effort: float) -> int:
    return math.ceil(effort * min(EPISODES, TASKS[scenario.task].tuning_episodes))


def _search(
    name: str,
    kind: type[Baseline],
    fixed: Mapping[str, Any],
    scenario: Scenario,
    objective: str,
    verbose: bool,
    effort: float,
) -> dict[str, Any]:
    import optuna

    from .refining import refine

    def key_of(options: Mapping[str, Any]) -> str:
        free = {key: value for key, value in options.items() if key.split(".")[-1] not in fixed}
        return json.dumps({**free, **fixed})

    def loss(key: str) -> float:
        recipe = baseline_recipe(name, kind, json.loads(key), scenario)
        played = play(recipe, scenario, "train", TUNING_SEED, _episodes(scenario, effort))
        return sign(objective) * played.mean(objective)

    def suggest(trial: Any) -> dict[str, Any]:
        return kind.suggest(trial, scenario)

    losses, together = Losses(loss), TASKS[scenario.task].trials_together
    losses(key_of({}))  # tuning never does worse than the defaults
    pieces = kind.parts(scenario)
    refined = len(pieces) > 1 or kind.refines_one_part
    # Options that the parts share are then only a place to start from.
    trials = math.ceil(effort * TRIALS * kind.search_share * (0.5 if refined else 1))
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    with warnings.catch_warnings(action="ignore", category=optuna.exceptions.ExperimentalWarning):
        sampler = optuna.samplers.TPESampler(
            seed=0, n_startup_trials=trials // 5, multivariate=True, group=True
        )
    study = optuna.create_study(sampler=sampler)
    with losses.on_every_core(together > 1):
        with progress_bar(f"tuning {name}", trials, verbose) as show:
            for done in range(0, trials, together):
                asked = [study.ask() for _ in range(min(together, trials - done))]
                keys = [key_of(suggest(trial)) for trial in asked]
                for i, trial in enumerate(asked):
                    losses.expect(keys[i:])
                    study.tell(trial, losses(keys[i]))
                show(done + len(asked))
        if refined:
            with progress_bar(f"refining {name}", 100, verbose) as show:
                for share in refine(study, pieces, kind.strides, suggest, key_of, losses):
                    show(round(100 * share))
                show(100)
    return dict(json.loads(min(losses.tried, key=losses.tried.__getitem__)))
