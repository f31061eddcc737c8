"""What TensorBoard shows beside SB3's own scalars. docs/training.md explains each tag."""

import inspect
from collections import defaultdict
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import HParam, Image
from torch.utils.tensorboard import SummaryWriter

from scaleenv import Scenario

from ..core.episodes import VALIDATION_SEED, Played, play
from ..core.interface import Recipe

_ONLY_TENSORBOARD = ("stdout", "log", "json", "csv")
_ADDED_BY_SB3 = ("episode", "terminal_observation", "TimeLimit.truncated")


class Periodic(BaseCallback):
    """Calls `validate` between two rollouts every `every` steps, and at the end."""

    def __init__(self, every: int, validate: Callable[[], object]) -> None:
        super().__init__()
        self.every, self._validate = max(every, 1), validate

    def _on_training_start(self) -> None:
        self._validated_at = self.num_timesteps

    def _on_step(self) -> bool:
        return True

    def _on_rollout_start(self) -> None:
        if self.num_timesteps // self.every > self._validated_at // self.every:
            self._validated_at = self.num_timesteps
            self._validate()

    def _on_training_end(self) -> None:
        if self.num_timesteps > self._validated_at:
            self._validate()


class TensorBoardLog(Periodic):
    """A subclass says what to validate, and beside whom, before the training starts."""

    scenario: Scenario
    headline: str
    learner: Callable[[], Recipe]
    rivals: Mapping[str, Recipe]

    def __init__(self, every: int, episodes: int) -> None:
        super().__init__(every, self.validate)
        self.episodes = episodes
        self._sums: dict[str, float] = defaultdict(float)
        self._counts: dict[str, int] = defaultdict(int)
        self._of_steps: set[str] = set()  # the keys of `info` that are no episode's metrics
        self._levels: dict[str, Played] = {}
        self._writers: dict[str, SummaryWriter] = {}

    def _on_training_start(self) -> None:
        super()._on_training_start()
        self.learner()  # a model that cannot be validated should fail now, not hours in
        for name, recipe in self.rivals.items():
            self._levels[name] = self.play(recipe)
            # One file each: several from one second may be read in the wrong order.
            folder = Path(self.logger.get_dir() or "") / name.replace(":", " ")
            self._writers[name] = SummaryWriter(str(folder))
        # TensorBoard shows hyperparameters only beside a metric; it takes the tag's last value.
        hyperparameters = HParam(self.hyperparameters(), {f"validation/{self.headline}": np.nan})
        self.logger.record("hyperparameters", hyperparameters, exclude=_ONLY_TENSORBOARD)
        self._draw_baselines()

    def _on_step(self) -> bool:
        for info in filter(None, self.locals["infos"]):
            if "terminal_observation" not in info:
                self._of_steps.update(info)
            for key, value in info.items():
                if key not in _ADDED_BY_SB3 and isinstance(value, float):
                    self._sums[key] += value
                    self._counts[key] += 1
        return True

    def _on_rollout_end(self) -> None:
        for key, total in self._sums.items():
            self.logger.record_mean(_tag_of(key, key in self._of_steps), total / self._counts[key])
        self._sums.clear()
        self._counts.clear()

    def _on_training_end(self) -> None:
        super()._on_training_end()
        while self._writers:
            self._writers.popitem()[1].close()

    def play(self, recipe: Recipe, record: bool = False) -> Played:
        return play(recipe, self.scenario, "train", VALIDATION_SEED, self.episodes, record)

    def validate(self) -> Played:
        played = self.play(self.learner(), record=True)
        for metric, mean in played.metrics.mean().items():
            self.logger.record(f"validation/{metric}", mean)
        batch, row = played.rows[0]
        picture = Image(batch.render(row, "rgb_array"), "HWC")
        self.logger.record("validation/timeline", picture, exclude=_ONLY_TENSORBOARD)
        self.logger.dump(self.num_timesteps)
        self._draw_baselines()
        return played

    def hyperparameters(self) -> Mapping[str, Any]:
        values = {
            name: getattr(self.model, name, None)
            for name in inspect.signature(type(self.model)).parameters
        }
        plain = {
            name: value
            for name, value in values.items()
            if isinstance(value, bool | int | float | str)
        }
        return plain | {"algo": type(self.model).__name__, "envs": self.training_env.num_envs}

    def _draw_baselines(self) -> None:
        """TensorBoard puts the same tag of several folders on one chart."""
        for name, writer in self._writers.items():
            for metric, mean in self._levels[name].metrics.mean().items():
                writer.add_scalar(f"validation/{metric}", mean, self.num_timesteps)
            writer.flush()


def _tag_of(key: str, is_of_steps: bool) -> str:
    if key.startswith("reward_"):
        return key.replace("_", "/", 1)
    return f"step/{key}" if is_of_steps else f"episode/{key}"
