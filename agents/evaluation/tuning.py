"""`-tuned`: a baseline's options, searched with Optuna on the training split and then cached."""

import hashlib
import inspect
import json
import os
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from scaleenv import InputError, Scenario, load_scenario
from scaleenv.caches import cache_folder
from scaleenv.jit import SOURCES_HASH

from ..baselines.base import Baseline
from ..files import make_folder, write_text
from ..tasks import TASKS, sign
from ..terminal import progress_bar
from .episodes import TUNING_SEED, baseline_recipe, play

TRIALS = 200
EPISODES = 48


def tune(
    name: str,
    kind: type[Baseline],
    fixed: Mapping[str, Any],
    scenario: Scenario,
    objective: str | None,
    verbose: bool,
) -> dict[str, Any]:
    """The best options found. Those in `fixed` stay as they are."""
    if kind.suggest is Baseline.suggest:
        raise InputError(f"agent {name}: it has no options to tune")
    kind.parse(name, fixed, scenario)
    objective = objective or TASKS[scenario.task].headline
    scenario = TASKS[scenario.task].for_tuning(load_scenario(scenario, kind.env_options))
    ranges = inspect.getsource(inspect.getmodule(kind) or kind)
    question = [
        kind.__name__,
        fixed,
        scenario.identity(),
        objective,
        TRIALS,
        EPISODES,
        ranges,
        SOURCES_HASH,
    ]
    folder = Path(os.environ.get("SCALEENV_TUNING_CACHE") or cache_folder() / "tuning")
    path = folder / f"{hashlib.sha256(json.dumps(question).encode()).hexdigest()[:32]}.json"
    try:
        return dict(json.loads(path.read_text()))
    except (OSError, ValueError, TypeError):
        best = _search(name, kind, fixed, scenario, objective, verbose)
    make_folder(folder)
    write_text(path, json.dumps(best))
    return best


def _search(
    name: str,
    kind: type[Baseline],
    fixed: Mapping[str, Any],
    scenario: Scenario,
    objective: str,
    verbose: bool,
) -> dict[str, Any]:
    import optuna

    tried: dict[str, float] = {}

    def loss(options: Mapping[str, Any]) -> float:
        key = json.dumps({**options, **fixed})
        if key not in tried:
            recipe = baseline_recipe(name, kind, json.loads(key), scenario)
            tried[key] = sign(objective) * play(
                recipe, scenario, "train", TUNING_SEED, EPISODES
            ).mean(objective)
        return tried[key]

    loss({})  # tuning never does worse than the defaults
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    with warnings.catch_warnings(action="ignore", category=optuna.exceptions.ExperimentalWarning):
        sampler = optuna.samplers.TPESampler(
            seed=0, n_startup_trials=TRIALS // 5, multivariate=True, group=True
        )
    study = optuna.create_study(sampler=sampler)
    with progress_bar(f"tuning {name}", TRIALS, verbose) as show:
        for done in range(1, TRIALS + 1):
            trial = study.ask()
            study.tell(trial, loss(kind.suggest(trial, scenario)))
            show(done)
    return dict(json.loads(min(tried, key=tried.__getitem__)))
