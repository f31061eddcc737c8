"""Baselines, training and evaluation for the scaleenv environments."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

import scaleenv  # noqa: F401  (registers the environments)

if TYPE_CHECKING:
    from .evaluation.comparison import evaluate  # noqa: F401
    from .evaluation.recipes import make_agent  # noqa: F401
    from .learning.algorithms import FactoredPPO, GroupPPO, MaskableGroupPPO  # noqa: F401
    from .learning.policies import *  # noqa: F403
    from .learning.replica_policy import MaskableReplicaPolicy, ReplicaPolicy  # noqa: F401
    from .learning.vec_env import make_vec_env  # noqa: F401
    from .scripting import TensorBoardCallback, make_ppo  # noqa: F401
    from .training import train  # noqa: F401

# Loaded on first use, so that commands which need no torch do not wait for it.
_EXPORTS = {
    ".evaluation.comparison": ["evaluate"],
    ".evaluation.recipes": ["make_agent"],
    ".learning.algorithms": ["FactoredPPO", "GroupPPO", "MaskableGroupPPO"],
    ".learning.policies": [
        f"{masks}{rows}Policy"
        for masks in ("", "Maskable")
        for rows in ("Node", "Pool", "Candidate")
    ],
    ".learning.replica_policy": ["ReplicaPolicy", "MaskableReplicaPolicy"],
    ".learning.vec_env": ["make_vec_env"],
    ".scripting": ["TensorBoardCallback", "make_ppo"],
    ".training": ["train"],
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name], __name__), name)
