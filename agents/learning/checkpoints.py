"""A model's files in its run folder, and the choice of the best."""

import shutil
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from safetensors.torch import save as serialize
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.save_util import load_from_zip_file

from scaleenv import InputError

from ..core.episodes import Played
from ..core.files import replacing
from ..core.interface import Recipe
from ..core.runs import CHECKPOINT, MODEL, WEIGHTS, Layout, Run, Validation, write_run
from .acting import load_weights
from .tensorboard import TensorBoardLog


class Checkpoints(TensorBoardLog):
    """Saves at each validation, and keeps the best one's weights."""

    show: Callable[[int], None]  # the steps so far
    recipe_of: Callable[[Any], Recipe]  # a policy

    def __init__(self, folder: Path, run: Run, objective: str, sign: int) -> None:
        settings = run.settings
        super().__init__(settings.steps // settings.checkpoints, settings.validation_episodes)
        self.folder, self.run, self.objective, self.sign = folder, run, objective, sign

    def _on_step(self) -> bool:
        self.show(self.num_timesteps)
        return super()._on_step()

    def validate(self) -> Played:
        played = super().validate()
        latest = Validation(steps=self.num_timesteps, score=played.mean(self.objective))
        self.run = self.run.validated(latest, self.sign)
        save_checkpoint(self.folder, self.run, self.model)
        return played

    def hyperparameters(self) -> Mapping[str, Any]:
        given = self.run.settings.model_dump(exclude_none=True)
        given |= given.pop("hyperparameters")
        texts = {
            k: str(v) if isinstance(v, dict | list | tuple | None) else v for k, v in given.items()
        }
        return {**super().hyperparameters(), **texts}


def save_checkpoint(folder: Path, run: Run, model: BaseAlgorithm) -> None:
    """The record goes last, so it never speaks of weights that are not there."""
    with replacing(folder / CHECKPOINT) as partial:
        model.save(partial)
    if run.best and run.best.steps == run.steps_done:
        with replacing(folder / MODEL) as partial:
            shutil.copyfile(folder / CHECKPOINT, partial)
        save_weights(folder, model.policy)
    write_run(folder, run)


def save_weights(folder: Path, policy: Any) -> None:
    weights = {name: own.cpu().clone().contiguous() for name, own in policy.state_dict().items()}
    with replacing(folder / WEIGHTS) as partial:
        partial.write_bytes(serialize(weights))


def restore(model: BaseAlgorithm, folder: Path, run: Run, layout: Layout) -> None:
    """From the last checkpoint's tensors alone. With new features, the optimiser starts anew."""
    try:
        stored: Any = load_from_zip_file(folder / CHECKPOINT, False, device=model.device)[1]
        load_weights(model.policy, stored.pop("policy"), run.layout, layout)
        if run.layout == layout:
            model.set_parameters(stored, exact_match=False)
    except (OSError, ValueError, RuntimeError, KeyError) as error:
        raise InputError(f"{folder / CHECKPOINT}: cannot be read: {error}") from None
    model.num_timesteps = run.steps_done
