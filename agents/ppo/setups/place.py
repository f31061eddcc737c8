"""The placer learns on samples of the cluster, from weights that a search has found."""

from typing import Any

import torch

from scaleenv import InputError, Scenario
from scaleenv.envs.batch import Batch
from scaleenv.envs.place.batch import PlaceBatch

from ...tasks.place import TASK, sampled
from ...terminal import progress_bar
from ..node_scorer import MaskableNodePolicy, NodePolicy, NodeScorer
from ..search import search_weights
from ..settings import Settings
from ..vec_env import BatchVecEnv, make_vec_env

_POLICIES = {
    "maskable-ppo": MaskableNodePolicy,
    "ppo": NodePolicy,
    "a2c": NodePolicy,
    "trpo": NodePolicy,
}


def training_env(scenario: Any, settings: Settings) -> BatchVecEnv:
    small = _sampled(scenario, settings, settings.nodes)
    return make_vec_env(TASK.env_id, settings.envs, scenario=small)


def policy_type(algo: str) -> Any:
    if ":" not in algo and algo not in _POLICIES:
        raise InputError(f"the placer trains with {', '.join(_POLICIES)} or module:factory")
    return _POLICIES.get(algo, NodePolicy)


def policy_spaces(batch: Batch) -> tuple[Any, Any]:
    return batch.observation_space, batch.action_space


def validation_scenario(scenario: Any, settings: Settings) -> Scenario:
    return _sampled(scenario, settings, settings.search.nodes if settings.search else None)


def head_start(policy: Any, scenario: Any, settings: Settings, verbose: bool) -> bool:
    scorer, search = getattr(policy, "mlp_extractor", None), settings.search
    if not (isinstance(scorer, NodeScorer) and search and search.generations):
        return False
    batch = PlaceBatch.build(search.population, validation_scenario(scenario, settings))
    objective = settings.objective or TASK.headline
    with progress_bar("searching weights", search.generations, verbose) as show:
        weights = search_weights(
            batch, objective, search.generations, search.pods, settings.seed, show
        )
    with torch.no_grad():
        scorer.linear.copy_(torch.from_numpy(weights))
    return True


def _sampled(scenario: Any, settings: Settings, nodes: int | None) -> Scenario:
    """A user's own network may be tied to the number of nodes, so it gets them all."""
    return sampled(scenario, nodes) if nodes and ":" not in settings.algo else scenario
