"""`scaleenv dataset`: agents' episodes as Minari data sets, in learners' actions."""

import os
import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import gymnasium
import numpy as np

from scaleenv import InputError, Scenario, load_scenario
from scaleenv.envs.autoscale.actions import RELATIVE_FACTORS, relative_counts
from scaleenv.envs.reclaim.actions import STEPS
from scaleenv.model.cluster import BOOTING, READY

from ..core.episodes import Driver
from ..core.files import make_folder
from ..core.interface import Recipe, around, batch_of, env_id
from .recipes import resolve

try:
    import minari
    from minari.data_collector import EpisodeBuffer
except ImportError:
    raise InputError(
        "`scaleenv dataset` needs an extra: in scaleenv's folder, run pip install '.[offline]'"
    ) from None

_LEARNERS = {"provision": "pool", "colocate": "candidate"}  # the others' action is `relative`
_HOLD = RELATIVE_FACTORS.index(1.0)


def write_datasets(
    scenario: Scenario,
    agents: Sequence[str],
    out: Path,
    episodes: int,
    seed: int,
    allow_code: bool = False,
) -> Iterator[tuple[str, int]]:
    """One for each agent. Gives their ids and steps. None that is there is replaced."""
    ids = {name: f"{scenario.task}/{_as_id(name)}-v0" for name in agents}
    for name, own in ids.items():
        if (out / own).exists() or [*ids.values()].count(own) > 1:
            raise InputError(f"{out / own}: is taken, so {name} needs another --out")
    plans = {name: _plan(name, scenario, allow_code) for name in agents}
    make_folder(out / scenario.task)
    for name, (recipe, world) in plans.items():
        env = gymnasium.make(env_id(world.task), scenario=world.to_dict())
        buffers = [_episode(recipe, env, seed + number) for number in range(episodes)]
        about = f"{name} on scaleenv {version('scaleenv')}. {recipe.note}".strip()
        # Minari is told its folder by the environment alone. A data set appears whole.
        with (
            TemporaryDirectory(dir=out) as draft,
            patch.dict(os.environ, MINARI_DATASETS_PATH=str(Path(draft).absolute())),
            warnings.catch_warnings(action="ignore", category=UserWarning),  # of no author's name
        ):
            made = minari.create_dataset_from_buffers(
                ids[name], buffers, env, algorithm_name=name, description=about
            )
            steps = made.total_steps
            Path(draft, ids[name]).rename(out / ids[name])
        yield ids[name], steps


def _as_id(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_]+", "-", name).strip("-")[-100:] or "agent"


def _plan(name: str, scenario: Any, allow_code: bool) -> tuple[Recipe, Scenario]:
    """In a cluster, an autoscaler holds the replicas, and the scenario's rules the rest."""
    keys: dict[str, Any] = {"control": "replicas"} if scenario.task == "cluster" else {}
    recipe = resolve(
        name, scenario.application() if keys else scenario, allow_code=allow_code, verbose=True
    )
    if recipe.role == "bound":
        raise InputError(f"agent {name}: is a bound, which no learner could follow")
    if scenario.task != "place":
        keys["action"] = _LEARNERS.get(scenario.task, "relative")
    theirs = recipe.env_options.get("action", keys.get("action"))
    if recipe.wrappers or (theirs != keys.get("action") and theirs not in _TRANSLATORS):
        cause = "needs wrappers" if recipe.wrappers else f"acts with action={theirs!r}"
        raise InputError(f"agent {name}: {cause}, which cannot be put as the learners' actions")
    return recipe, load_scenario(scenario, {**recipe.env_options, **keys})


def _episode(recipe: Recipe, env: Any, seed: int) -> Any:
    """The translated action is the one that is taken, so the data is true to the environment."""
    batch = getattr(batch_of(env), "apps", batch_of(env))
    agent: Any = recipe.build(around(batch) if batch is not batch_of(env) else env)
    observations, steps, driver = [env.reset(seed=seed)[0]], list[Any](), Driver(agent, batch)
    translate = _TRANSLATORS.get(recipe.env_options.get("action", ""), lambda _, own: [own])

    def decide() -> Any:
        is_rule = translate in _TRANSLATORS.values() and hasattr(agent, "decide")
        return (agent.decide() if is_rule else driver.act(batch.observations.copy()))[0]

    while batch.running[0]:
        for own in translate(batch, decide()):
            action = np.reshape(own, env.action_space.shape).astype(env.action_space.dtype)
            observation, *rest, info = env.step(action[()])
            observations.append(observation)
            steps.append((action, *rest, [info[name] for name in batch_of(env).term_names]))
    actions, rewards, terminations, truncations, terms = map(np.array, zip(*steps, strict=True))
    # Minari has an `info` for the reset too.
    infos = zip(batch_of(env).term_names, np.pad(terms, ((1, 0), (0, 0))).T, strict=True)
    return EpisodeBuffer(
        seed=seed,
        observations=np.array(observations),
        actions=actions,
        rewards=rewards,
        terminations=terminations,
        truncations=truncations,
        infos={name: column for name, column in infos if "/" not in name},
    )


def _nearest_count(batch: Any, counts: Any) -> Iterator[Any]:
    offered = relative_counts(batch.services.specs["max_replicas"].max())
    misses = abs(offered[batch.readings["replicas"][0]] - np.reshape(counts, (-1, 1)))
    # Of the actions that give one count, the mildest.
    yield np.argmin(misses + abs(np.arange(misses.shape[1]) - _HOLD) / 100, axis=1)


def _enough_cores(batch: Any, stated: Any) -> Iterator[Any]:
    changes = batch.scenario.node.available * np.asarray(stated, float) ** 3
    yield np.minimum(np.searchsorted(STEPS, changes - 1e-3), len(STEPS) - 1)


def _node_by_node(batch: Any, wanted: Any) -> Iterator[int]:
    """Each pool is brought to the rule's size, with the nodes that the environment would drain."""
    fleet, pools = batch.pools.fleet, len(batch.scenario.pools)
    has = fleet.sizes[0, :, READY] + fleet.sizes[0, :, BOOTING]
    changes = np.add.reduceat(np.asarray(wanted, int), fleet.pools["first"]) - has
    orders = np.repeat(1 + np.arange(2 * pools), np.maximum([*changes, *-changes], 0))
    taken = False
    for action in orders.tolist():
        if batch.running[0] and batch.action_masks()[0, action]:
            taken = True
            yield action
    if batch.running[0] and not (taken and batch.terminates):
        yield 0


_TRANSLATORS: dict[str, Callable[[Any, Any], Any]] = {
    "replicas": _nearest_count,
    "continuous": _enough_cores,
    "nodes": _node_by_node,
}
