"""What the node autoscalers share: they say which slots should have a node."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

import numpy as np
from pydantic import Field

from ...jit import Bools, Record, inline, routine
from ...model.cluster import BOOTING, READY
from ...scenario.base import Section
from . import trial as what_if
from .manager import NodePoolManager
from .trial import MOST_HEADROOM, Trial

# Every rule's settings begin with these. In a batch it stops after one step of its own.
COMMON_FIELDS = {"headroom": np.int64, "placeholder": np.int64, "stepwise": np.bool_}
MOST_CANDIDATES = 30  # occupied nodes that one decision tries to remove


class RuleOptions(Section):
    """`headroom` is overprovisioning: room for this many more of the pod that costs most in all."""

    headroom: int = Field(0, ge=0, le=MOST_HEADROOM)


class NodeRule(ABC):
    options_type: ClassVar[type[RuleOptions]]
    settings_type: ClassVar[np.dtype[np.void]]

    def __init__(self, options: Any, manager: NodePoolManager, stepwise: bool) -> None:
        self.settings = np.zeros(1, self.settings_type)
        for name in set(self.settings_type.names or ()) & type(options).model_fields.keys():
            self.settings[name] = getattr(options, name)
        shares = manager.fleet.workloads["price"] * [pod.weight for pod in manager.classes]
        self.settings["placeholder"], self.settings["stepwise"] = shares.argmax(), stepwise
        self.settings["headroom"] *= not stepwise
        self.wanted = np.zeros(manager.fleet.machines.shape, np.bool_)

    @abstractmethod
    def decide(self, trial: Trial, mask: Bools) -> Bools:
        """[env, slot]: whether it should have a node. The array is reused."""


@routine
def begin_scale_up(settings: Record, trial: Trial, env: int, wanted: Bools) -> bool:
    """Whether pods or headroom lack a node. If so the trial holds them, and else neither."""
    for node, slot in enumerate(trial.cluster.nodes[env]):
        wanted[node] = slot.phase in (READY, BOOTING)
    what_if.want_pending(trial, env)
    what_if.await_booting(trial, env)
    served = what_if.mark(trial, env)
    add_headroom(settings, trial, env)
    if what_if.unserved(trial, env):
        return True
    what_if.undo(trial, env, served)
    return False


@inline
def add_headroom(settings: Record, trial: Trial, env: int) -> None:
    what_if.want(trial, env, settings.placeholder, settings.headroom)
    what_if.pack_anywhere(trial, env, trial.fleet.order)


@routine
def fits_elsewhere(settings: Record, trial: Trial, env: int, node: int) -> bool:
    """Whether its pods and the headroom do. If so the trial goes on without the node."""
    before = what_if.mark(trial, env)
    what_if.remove_node(trial, env, node)
    what_if.pack_anywhere(trial, env, trial.fleet.order)
    moved = what_if.mark(trial, env)
    if what_if.unserved(trial, env) == 0:
        add_headroom(settings, trial, env)
    succeeded = what_if.unserved(trial, env) == 0
    what_if.undo(trial, env, moved if succeeded else before)
    return succeeded
