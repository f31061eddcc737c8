"""`scaleenv tune`: a search of PPO's settings with Optuna, judged on validation episodes.

Trials are drawn in rounds, each from the rounds before it, so the search is the same however many
run at once. To resume, it is replayed from its seed with the scores that were kept.
"""

import warnings
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

import optuna
import pandas as pd
import yaml

from scaleenv import InputError, Scenario

from ..core import runs
from ..core.files import write_text
from ..core.identity import digest
from ..core.results import Results
from ..core.settings import Settings
from ..core.terminal import say
from ..evaluation.exports import write_csv
from ..tasks import TASKS, sign
from .cells import identity_of, job_on, train_in
from .workers import Runner
from .workers.store import Store

BEST, TRIALS = "best.yaml", "trials.csv"
_RANDOM_TRIALS = 8


@dataclass
class Trial:
    number: int
    changes: dict[str, Any]  # to the hyperparameters; none in trial 0
    settings: Settings
    score: float | None = None  # None if a training failed


@dataclass(frozen=True)
class Study:
    scenario: Scenario
    base: Settings  # its seed is the sampler's, and the first training seed
    out: Path
    trials: int
    seeds: int
    round_size: int

    @property
    def objective(self) -> str:
        return self.base.objective or TASKS[self.scenario.task].headline

    def search(self, run: Runner) -> list[Trial]:
        """The files are written after each round, so an interrupted search leaves its best."""
        if self.base.algo not in ("ppo", "maskable-ppo", "factored-ppo"):
            raise InputError(f"algo {self.base.algo}: tune searches PPO's settings only")
        results = Results(self.out, "tune", (BEST, TRIALS))
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        with warnings.catch_warnings(action="ignore"):  # that these options are experimental
            sampler = optuna.samplers.TPESampler(
                seed=self.base.seed,
                n_startup_trials=_RANDOM_TRIALS,
                multivariate=True,
                constant_liar=True,
            )
        study, done = optuna.create_study(sampler=sampler), []
        for first in range(0, self.trials, self.round_size):
            numbers = range(first, min(first + self.round_size, self.trials))
            asked = {number: study.ask() for number in numbers if number}
            trials = [self._trial(number, asked.get(number)) for number in numbers]
            self._score(trials, run)
            for trial in (trial for trial in trials if trial.number):
                if trial.score is None:
                    study.tell(asked[trial.number], state=optuna.trial.TrialState.FAIL)
                else:
                    study.tell(asked[trial.number], sign(self.objective) * trial.score)
            done += trials
            with results.writing() as draft:
                self._write(done, draft)
            if self.best(done) is None:  # the fault is in what they share
                break
        return done

    def best(self, trials: list[Trial]) -> Trial | None:
        scored = [trial for trial in trials if trial.score is not None]
        return min(scored, key=lambda one: sign(self.objective) * (one.score or 0), default=None)

    def _trial(self, number: int, asked: optuna.Trial | None) -> Trial:
        changes = suggest(asked, self.base.hyperparameters) if asked else {}
        own = {"hyperparameters": self.base.hyperparameters | changes}
        return Trial(number, changes, self.base.model_copy(update=own))

    def _score(self, trials: list[Trial], run: Runner) -> None:
        store, world = Store(self.out / "cells"), identity_of(self.scenario)
        keys: dict[int, list[str]] = {trial.number: [] for trial in trials}
        waiting = []
        for trial in trials:
            for seed in range(self.base.seed, self.base.seed + self.seeds):
                settings = trial.settings.model_dump(mode="json") | {"seed": seed}
                keys[trial.number].append(key := digest("validation", world, settings))
                if store.get(key) is None:
                    job = job_on(self.scenario, validation_score, {"settings": settings})
                    waiting.append((key, f"trial {trial.number}, seed {seed}", job))
        for number, outcome in run([job for *_, job in waiting]):
            key, title, _ = waiting[number]
            if outcome.error:
                say(store.put_failure(key, title, outcome))
            else:
                store.put(key, title, outcome.value)
                say(f"{title}: {outcome.value['score']:.4f} in {outcome.cpu_seconds:.1f} s")
        for trial in trials:
            scores = [kept["score"] for kept in map(store.get, keys[trial.number]) if kept]
            trial.score = fmean(scores) if len(scores) == self.seeds else None

    def _write(self, trials: list[Trial], folder: Path) -> None:
        names = dict.fromkeys(name for trial in trials for name in trial.changes)
        rows = [
            {"trial": trial.number, self.objective: trial.score}
            | {name: trial.settings.hyperparameters.get(name) for name in names}
            for trial in trials
        ]
        write_csv([pd.DataFrame(rows)], folder / TRIALS)
        if best := self.best(trials):
            settings = best.settings.model_dump(mode="json", exclude={"seed"}, exclude_none=True)
            origin = f"# Trial {best.number} of {len(trials)} by `scaleenv tune`: validation "
            origin += f"{self.objective} {best.score:.4f}\n"
            write_text(folder / BEST, origin + yaml.safe_dump(settings, sort_keys=False))


def suggest(trial: optuna.Trial, base: dict[str, Any]) -> dict[str, Any]:
    """Ranges about the starting settings, since the tasks' best ones lie far apart."""

    def near(name: str, middle: float, factor: float, most: float = 1.0) -> float:
        low, high = min(middle, most) / factor, min(middle * factor, most)
        return float(f"{trial.suggest_float(name, low, high, log=True):.3g}")

    def doubled(name: str, least: int, most: int) -> int:
        return max(round(int(base[name]) * 2.0 ** trial.suggest_int(name, least, most)), 2)

    try:
        changes = {
            "learning_rate": near("learning_rate", float(base["learning_rate"]), 8),
            "n_steps": doubled("n_steps", -1, 1),
            "batch_size": doubled("batch_size", -2, 1),
            "n_epochs": trial.suggest_int("n_epochs", 1, 8),
            "clip_range": near("clip_range", 0.2, 2),
            "ent_coef": near("ent_coef", float(base.get("ent_coef") or 1e-3), 30),
        }
        for name in ("gamma", "gae_lambda"):
            if float(base[name]) < 1:  # 1 is for a task that ends
                changes[name] = round(1 - near(name, 1 - float(base[name]), 4, most=0.6), 6)
    except (TypeError, ValueError) as error:
        raise InputError(f"hyperparameters: cannot search about these: {error}") from None
    return changes


def validation_score(
    scratch: Path, scenario: dict[str, Any], settings: dict[str, Any]
) -> dict[str, Any]:
    best = runs.read_run(train_in(scratch, scenario, settings)).best
    assert best
    return {"score": best.score}
