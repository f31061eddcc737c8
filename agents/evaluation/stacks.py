"""`hpa+kube-scheduler+karpenter`: an agent for each of a cluster's three roles."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from scaleenv import InputError
from scaleenv.control.options import parse_options
from scaleenv.control.placement.profile import SCORERS, Profile, named_profiles
from scaleenv.envs.cluster.batch import ClusterBatch
from scaleenv.errors import suggest
from scaleenv.scenario.cluster import ROLES, ClusterScenario
from scaleenv.scenario.loading import RUN_RECORD

from ..baselines.base import TUNED, Baseline, RandomAgent
from ..baselines.searched import Searched
from ..core.interface import Recipe, batch_of
from ..learning.pretraining.shipped import PRETRAINED, shipped_folder, shipped_note
from ..tasks import TASKS

TASK_OF: dict[str, str] = dict(zip(ROLES, ("autoscale", "place", "provision"), strict=True))

# Plugs itself in. It returns an agent of the whole cluster if that is to hold the role instead.
Installer = Callable[[ClusterBatch], Any]


@dataclass(frozen=True)
class _Part:
    role: str
    name: str
    install: Installer
    kind: type[Baseline] | None = None  # for a rule that has options
    options: Mapping[str, Any] = field(default_factory=dict)
    note: str = ""
    learned: bool = False
    fingerprints: tuple[str, ...] = ()  # of the code and weights that a rule runs


class StackAgent:
    """Its parts act inside the environment, but for the roles that a cluster's own run holds."""

    def __init__(self, batch: ClusterBatch, parts: list[_Part]) -> None:
        self.batch = batch
        self.holders = {part.role: part.install(batch) for part in parts}
        self.observes = any(self.holders.values())

    def predict(self, observation: Any, state: Any = None, *_: Any, **__: Any) -> tuple[Any, Any]:
        actions = np.zeros((*np.shape(observation)[:-1], len(self.batch.limits)), np.int64)
        for role, holder in self.holders.items():
            if holder:
                columns = self.batch.columns[role]
                actions[..., columns] = holder.predict(observation)[0][..., columns]
        return actions, state


def stack_recipe(
    name: str, scenario: Any, objective: str | None, allow_code: bool, verbose: bool
) -> Recipe | None:
    """None if the name is not a stack's. A single part gets the scenario's other controllers."""
    names = _part_names(name, scenario)
    if names is None:
        return None
    parts = [_part(role, own, scenario, allow_code) for role, own in zip(ROLES, names, strict=True)]
    tunable = [i for i, part in enumerate(parts) if part.name.split(":")[0].endswith(TUNED)]
    # One part at a time, from the nodes up. Then the nodes again, under what stands on them.
    for i in [*reversed(tunable), *tunable[1:][-1:]]:
        given = _part(ROLES[i], names[i], scenario, allow_code)
        parts[i] = _tuned(given, parts[:i] + parts[i + 1 :], scenario, objective, verbose)
    notes = [p.note if p.name == name else f"{p.name}: {p.note}" for p in parts if p.note]
    return Recipe(
        lambda env: StackAgent(batch_of(env), parts),  # type: ignore[arg-type]
        role="learner" if any(part.learned for part in parts) else "baseline",
        env_options={"control": ROLES},
        options=parts[0].options,
        source=parts[0].name,
        note="; ".join(dict.fromkeys(notes)),
    )


def _part_names(name: str, scenario: ClusterScenario) -> list[str] | None:
    exists = os.path.exists(name)  # noqa: PTH110, as Path raises for a name that is too long
    if "+" in name and not exists:
        if name.count("+") != 2:
            raise InputError(f"agent {name}: a stack is REPLICAS+PLACEMENT+NODES")
        return name.split("+")
    head, task = name.split(":")[0].removesuffix(TUNED), None
    if head == PRETRAINED:
        return [name] * len(ROLES)
    if exists and (Path(name) / RUN_RECORD).is_file():
        from ..core.runs import read_run

        task = read_run(Path(name)).task
    for role in ROLES if head != "random" else ():
        if task == TASK_OF[role] or head in _rules(role):
            return [name if own == role else getattr(scenario.controllers, own) for own in ROLES]
    is_word = name.replace("-", "").isalnum() and not exists
    if is_word and name not in TASKS["cluster"].baselines:
        hint = suggest(head, [*(rule for role in ROLES for rule in _rules(role)), PRETRAINED])
        raise InputError(f"agent {name}: no such run folder, or rule for any role; {hint}")
    return None


def _rules(role: str) -> dict[str, Any]:
    baselines = TASKS[TASK_OF[role]].baselines
    rules = {
        name: kind
        for name, kind in baselines.items()
        if kind.role == "baseline" and not issubclass(kind, RandomAgent | Searched)
    }
    return rules | named_profiles() if role == "placement" else rules


def _part(role: str, name: str, scenario: ClusterScenario, allow_code: bool) -> _Part:
    head, *given = name.split(":")
    rule = _rules(role).get(head.removesuffix(TUNED))
    if isinstance(rule, Profile):
        if given or head.endswith(TUNED):
            raise InputError(f"agent {name}: a profile has no options; kube-scheduler has")
        return _Part(role, name, lambda batch: batch.plug(role, rule))
    if rule:
        return _rule_part(role, name, rule, parse_options(name, given), scenario)
    shipped = shipped_folder(name, TASK_OF[role])
    folder = shipped or Path(name).expanduser()
    if not folder.is_dir():
        hint = suggest(head, [*_rules(role), PRETRAINED])
        raise InputError(f"agent {name}: no such run folder, or rule for the {role}; {hint}")
    from .policies import run_installer

    install, note = run_installer(role, TASK_OF[role], folder, scenario, allow_code)
    note = shipped_note(note) if shipped else note
    return _Part(role, name, install, note=note, learned=True)


def _rule_part(
    role: str, name: str, kind: Any, options: Mapping[str, Any], scenario: ClusterScenario
) -> _Part:
    parsed = kind.parse(name, options, scenario.application() if role == "replicas" else scenario)
    if role == "placement" and parsed.weights.keys() - SCORERS:
        raise InputError(f"agent {name}: a scorer of your own runs only in Place-v0")

    def install(batch: ClusterBatch) -> None:
        if role == "replicas":
            batch.apps.set_action("replicas")
            batch.plug(role, kind(batch.apps, parsed), "replicas")
        else:
            batch.plug(
                role, kind.rule_type(parsed, batch.pools, False) if role == "nodes" else parsed
            )

    code = tuple(kind.fingerprints(parsed))
    return _Part(role, name, install, kind, options, kind.note(parsed), fingerprints=code)


def _tuned(
    part: _Part, others: list[_Part], scenario: Any, objective: str | None, verbose: bool
) -> _Part:
    """The part's options are searched in the cluster, beside the others as they stand."""
    from .tuning import falls_apart, tune, tuning_note

    kind: Any = part.kind
    if kind is None or kind.suggest is Baseline.suggest:
        raise InputError(f"agent {part.name}: it has no options to tune")
    # A run could be trained again under the same name, which the cache would not notice.
    others = [
        _part(other.role, getattr(scenario.controllers, other.role), scenario, False)
        if other.learned
        else other
        for other in others
    ]

    class InStack(Baseline):
        env_options = {"control": ROLES}  # noqa: RUF012
        search_share, strides = kind.search_share, kind.strides
        suggest, parts, observes = kind.suggest, kind.parts, False

        def __init__(self, batch: Any, own: _Part) -> None:
            super().__init__(batch, own)
            self.stack = StackAgent(batch, [own, *others])

        @classmethod
        def parse(cls, name: str, options: Mapping[str, Any], scenario: Any) -> _Part:
            return _rule_part(part.role, name, kind, options, scenario)

        @staticmethod
        def fingerprints(options: _Part) -> list[str]:
            return [code for one in (options, *others) for code in one.fingerprints]

        def decide(self) -> Any:
            return self.stack.predict(self.batch.observations)[0]

    # The tuning cache goes by a baseline's name and module.
    beside = [(other.name.split(":")[0].removesuffix(TUNED), other.options) for other in others]
    InStack.__name__, InStack.__module__ = f"{kind.__name__} beside {beside}", kind.__module__
    if part.role == "replicas" and objective is None and falls_apart(scenario):
        best = tune(part.name, kind, part.options, scenario.application(), None, verbose)
    else:
        best = tune(part.name, InStack, part.options, scenario, objective, verbose)
    return replace(_rule_part(part.role, part.name, kind, best, scenario), note=tuning_note(best))
