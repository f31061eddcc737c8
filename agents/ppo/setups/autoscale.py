"""One policy for all services: it learns and acts on one service's row at a time.

No weight then depends on the number of services, and any SB3 algorithm can do the learning.
"""

import math
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from stable_baselines3.common.vec_env import VecEnvWrapper
from stable_baselines3.common.vec_env.base_vec_env import VecEnvStepReturn

from scaleenv import InputError
from scaleenv.envs.autoscale.batch import AutoscaleBatch
from scaleenv.envs.batch import Batch
from scaleenv.jit import Floats

from ...interface import batch_of
from ..settings import Settings
from ..vec_env import BatchVecEnv

_USUAL_COST_INDEX = 1.5  # paid back for each unit of work, which keeps the critic's targets near 0
_CREDIT_SCALE = 0.3


def training_env(scenario: Any, settings: Settings) -> "PerService":
    size = math.ceil(settings.envs / len(scenario.services) / settings.twins) * settings.twins
    envs = gymnasium.make_vec("scaleenv/Autoscale-v0", size, scenario=scenario)
    return PerService(_Credited(batch_of(envs), settings.twins))


def policy_type(algo: str) -> str:
    return "MlpPolicy"


def policy_spaces(batch: Batch) -> tuple[Any, Any]:
    action_space: Any = batch.action_space
    width = batch.observation_space.shape[0] // len(batch.scenario.services)
    observed = spaces.Box(-1.0, 1.0, (width,), np.float32)
    if isinstance(action_space, spaces.Box):
        return observed, spaces.Box(-1.0, 1.0, (1,), np.float32)
    if isinstance(action_space, spaces.Discrete):
        return observed, action_space
    if len(set(action_space.nvec)) > 1:
        raise InputError(
            "action: `replicas` needs the same replicas.max in all services to share a policy"
        )
    return observed, spaces.Discrete(action_space.nvec[0])


def credits(batch: AutoscaleBatch, visits: Floats) -> Floats:
    """[row, service]: the reward, split by who caused it, over each one's recent load.

    A quiet hour then counts as much as a busy one, as it does in a mean of episodes' cost_index.
    """
    scenario, specs, usage = batch.scenario, batch.services.specs, batch.services.usage
    if batch.custom_reward and batch.custom_reward.by_service is not None:
        return batch.custom_reward.by_service + batch.terms[:, -1:] / len(specs)
    if scenario.reward.kind != "cost":
        return np.repeat(batch.rewards[:, None], len(specs), axis=1)
    _, _, late, churn = batch.terms.T[:, :, None] * batch.accounts.prices["unit"][0]
    since_change = np.minimum(batch.readings["since_up"], batch.readings["since_down"])
    moved = (since_change <= batch.interval) + 1e-12
    work = batch.monitor.truth["offered"] * batch.interval * specs["cpu_per_request"]
    credit = _USUAL_COST_INDEX * work - usage["pod_seconds"] * specs["cpu"]
    credit += late * _blame(batch, visits)
    credit += churn * moved / moved.sum(axis=1, keepdims=True)
    # A small service can make the whole application late, so its own size alone is no fair scale.
    cores = (batch.trends["hour"] + 1) * specs["cpu"]
    if len(specs) > 1:
        cores = np.sqrt(cores * cores.mean(axis=1, keepdims=True))
    return _CREDIT_SCALE * credit / (cores * batch.interval)


def _blame(batch: AutoscaleBatch, visits: Floats) -> Floats:
    """[row, service]: each entry's late work goes to the services on its way, by their waits."""
    usage = batch.services.usage
    missed = usage["outside"] * batch.services.specs["work"] * (usage["late"] + usage["dropped"])
    waits = usage["own_wait_square"] / (usage["arrived"] + 1e-12) + 1e-12
    blame = waits * ((missed / (waits @ visits.T)) @ visits) + 1e-30
    blame /= blame.sum(axis=1, keepdims=True)
    # Once the nodes are full, those who hold idle cores are as much at fault as those who queue.
    specs = batch.services.specs
    idle = usage["pod_seconds"] - usage["served"] / specs["replica_rps"]
    idle = np.maximum(idle, 0) * specs["cpu"] + 1e-30
    crowded = batch.readings["pending"].any(axis=1, keepdims=True)
    return np.where(crowded, (blame + idle / idle.sum(axis=1, keepdims=True)) / 2, blame)


class _Credited(BatchVecEnv):
    batch: AutoscaleBatch

    def __init__(self, batch: Batch, twins: int) -> None:
        super().__init__(batch, twins=twins)
        self.visits = batch.scenario.visits()

    def _rewards(self) -> Any:
        return credits(self.batch, self.visits).astype(np.float32)


class PerService(VecEnvWrapper):
    """Each service of each environment, as an environment of its own."""

    venv: BatchVecEnv

    def __init__(self, venv: BatchVecEnv) -> None:
        self.services = len(venv.scenario.services)
        super().__init__(venv, *policy_spaces(venv.batch))
        self.num_envs = venv.num_envs * self.services

    def reset(self) -> Any:
        return np.asarray(self.venv.reset()).reshape(self.num_envs, -1)

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, over, infos = self.venv.step_wait()
        # The first service carries the environment's own `info`.
        own: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        own[:: self.services] = infos
        for row in np.flatnonzero(over).tolist():
            parts = infos[row]["terminal_observation"].reshape(self.services, -1)
            for place, last in enumerate(parts, start=row * self.services):
                own[place] |= {"terminal_observation": last, "TimeLimit.truncated": True}
        rows = np.asarray(observations).reshape(self.num_envs, -1)
        return rows, rewards.ravel(), over.repeat(self.services), own

    def env_method(
        self, method_name: str, *args: Any, indices: Any = None, **kwargs: Any
    ) -> list[Any]:
        return list(np.reshape(self.venv.env_method(method_name), (self.num_envs, -1)))
