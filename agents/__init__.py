"""Baselines, training and evaluation for the scaleenv environments."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

import scaleenv  # noqa: F401  (registers the environments)

if TYPE_CHECKING:
    from .evaluation.comparison import evaluate
    from .ppo.tensorboard import TensorBoardCallback
    from .ppo.training import train
    from .ppo.vec_env import make_vec_env
    from .recipes import make_agent

__all__ = ["TensorBoardCallback", "evaluate", "make_agent", "make_vec_env", "train"]

# Loaded on first use, so that commands which need no torch do not wait for it.
_HOMES = {
    "TensorBoardCallback": ".ppo.tensorboard",
    "evaluate": ".evaluation.comparison",
    "make_agent": ".recipes",
    "make_vec_env": ".ppo.vec_env",
    "train": ".ppo.training",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name], __name__), name)
