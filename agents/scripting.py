"""What `scaleenv train` uses, for a user's own Stable-Baselines3 script."""

from collections.abc import Sequence
from typing import Any

from scaleenv import InputError, load_scenario

from .core.interface import batch_of
from .core.settings import load_settings
from .evaluation.recipes import resolve
from .learning.adapters import Adapter
from .learning.algorithms import build_model
from .learning.tensorboard import TensorBoardLog
from .learning.vec_env import BatchVecEnv
from .tasks import TASKS


def make_ppo(env: Any, seed: int = 0, device: str = "cpu", **hyperparameters: Any) -> Any:
    """The untrained SB3 model that `scaleenv train` would build, for an `env` of `make_vec_env`.

    It has the task's algorithm, policy, credit and settings. Keywords change the last.
    """
    batch = env.batch if isinstance(env, BatchVecEnv) else batch_of(env)
    scenario, task = batch.scenario, TASKS[batch.task]
    if not (isinstance(env, BatchVecEnv) and type(env.adapters[0]) is Adapter):
        raise InputError("make_ppo takes what scaleenv_agents.make_vec_env returns, unwrapped")
    if not (family := getattr(batch, "listed", [batch])):
        raise InputError("make_ppo takes a scenario or a list of them, and no sampler")
    if task.inner(scenario) or task.for_training(scenario) != scenario:
        raise InputError(
            "make_ppo learns one role at a time: give Cluster-v0 control=['placement', 'nodes'] "
            "or 'nodes', and Provision-v0 action='pool'"
        )
    if getattr(scenario, "action", "") == "direct":
        raise InputError("action: our policy chooses among candidates; `direct` needs your own")
    rows = len(family) * batch.size * task.adapter.learners_in(scenario)
    flags = {"seed": seed, "envs": rows, "hyperparameters": hyperparameters}
    settings = load_settings(scenario, None, flags)
    if batch.size % settings.twins:
        raise InputError(f"n_envs: should be a multiple of {settings.twins}, the size of a group")
    own = BatchVecEnv([*map(task.adapter, family)], settings.twins, env.render_mode)
    model: Any = build_model(settings, own, device)
    model.any_size = True
    model.env_options = {key: getattr(scenario, key) for key in task.agent_keys}
    return model


class TensorBoardCallback(TensorBoardLog):
    """Logs reward terms, episode metrics, hyperparameters, and validations beside baselines.

        PPO("MlpPolicy", env, tensorboard_log="logs").learn(300_000, TensorBoardCallback())

    Every `every` steps and at the end, the model plays `episodes` episodes of the training split.
    Each of the `baselines` plays the same ones, and is a level line on the same charts.
    """

    def __init__(
        self, every: int = 50_000, episodes: int = 16, baselines: Sequence[str] | None = None
    ) -> None:
        super().__init__(every, episodes)
        self.baselines = baselines

    def _on_training_start(self) -> None:
        self.scenario = load_scenario(self.training_env.get_attr("scenario", [0])[0])
        task = TASKS[self.scenario.task]
        names = task.rivals if self.baselines is None else self.baselines
        self.headline, self.learner = task.headline, lambda: resolve(self.model, self.scenario)
        self.rivals = {own: resolve(own, self.scenario) for own in names if self.logger.get_dir()}
        super()._on_training_start()
