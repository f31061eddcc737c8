"""What the node autoscalers share: they say which slots should have a node."""

from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
from pydantic import Field

from ...jit import Bools, Ints, Record, inline, routine
from ...model.cluster import BOOTING, READY
from ...scenario.base import Section
from ...scenario.units import INSTANT
from . import trial as what_if
from .manager import NodePoolManager
from .trial import MOST_HEADROOM, Trial

# Every rule's settings begin with these.
COMMON_FIELDS = {
    "headroom": np.int64,
    "placeholder": np.int64,
    "placed": np.int64,  # of the headroom, in the decision that is under way
    "expendable": np.int64,  # pods of a lower priority neither bring a node nor keep one
    "stepwise": np.bool_,  # in a batch, it stops after one step of its own
}
_ANY_PRIORITY = 2**31
MOST_CANDIDATES = 30  # occupied nodes that one decision tries to remove


class RuleOptions(Section):
    """`headroom` is overprovisioning: room for this many more of the pod that costs most in all."""

    headroom: int = Field(0, ge=0, le=MOST_HEADROOM)


class NodeRule:
    options_type: ClassVar[type[RuleOptions]]
    settings_type: ClassVar[np.dtype[np.void]]
    kernel: ClassVar[Callable[..., None]]
    memory: Any

    def __init__(self, options: Any, manager: NodePoolManager, stepwise: bool) -> None:
        self.settings = np.zeros(1, self.settings_type)
        for name in set(self.settings_type.names or ()) & type(options).model_fields.keys():
            self.settings[name] = getattr(options, name)
        shares = manager.fleet.workloads["price"] * [pod.weight for pod in manager.classes]
        self.settings["placeholder"], self.settings["stepwise"] = shares.argmax(), stepwise
        self.settings["headroom"] *= not stepwise
        self.settings["expendable"] = -_ANY_PRIORITY
        self.wanted = np.zeros(manager.fleet.machines.shape, np.bool_)

    def decide(self, trial: Trial, mask: Bools) -> Bools:
        """[env, slot]: whether it should have a node. The array is reused."""
        type(self).kernel(self.settings, self.memory, trial, mask, self.wanted)
        return self.wanted


@inline
def keep_all(trial: Trial, env: int, wanted: Bools) -> None:
    for node, slot in enumerate(trial.cluster.nodes[env]):
        wanted[node] = slot.phase in (READY, BOOTING)


@routine
def begin_scale_up(settings: Record, trial: Trial, env: int) -> int:
    """Leave the pods and the headroom that lack a node. Returns a mark for `begin_scale_down`."""
    what_if.want_pending(trial, env)
    what_if.forget(trial, env, settings.expendable)
    what_if.await_booting(trial, env)
    without_headroom = what_if.mark(trial, env)
    _add_headroom(settings, trial, env, settings.headroom)
    return without_headroom


@routine
def begin_scale_down(settings: Record, trial: Trial, env: int, mark: int, wanted: Bools) -> None:
    """What no pool can take keeps no node, and no pod is moved to a node that is still booting."""
    what_if.undo(trial, env, mark)
    what_if.forget(trial, env, _ANY_PRIORITY)
    now = trial.fleet.pods.ledgers[env].now + INSTANT
    for node, machine in enumerate(trial.fleet.machines[env]):
        if wanted[node] and machine.ready_at > now:
            what_if.pretend(trial, env, node, BOOTING)
    mark = what_if.mark(trial, env)
    _add_headroom(settings, trial, env, settings.headroom)
    settings.placed = settings.headroom - what_if.unserved(trial, env)
    what_if.undo(trial, env, mark)


@inline
def _add_headroom(settings: Record, trial: Trial, env: int, count: int) -> None:
    if count:
        what_if.want(trial, env, settings.placeholder, count)
        what_if.pack_anywhere(trial, env, trial.fleet.order)


@routine
def move_pods(settings: Record, trial: Trial, env: int, order: Ints) -> int:
    """Those of the removed nodes, then the headroom. Returns the mark between the two."""
    what_if.forget(trial, env, settings.expendable)
    what_if.pack_anywhere(trial, env, order)
    moved = what_if.mark(trial, env)
    _add_headroom(settings, trial, env, settings.placed)
    return moved


@routine
def fits_elsewhere(settings: Record, trial: Trial, env: int, node: int) -> bool:
    """Whether its pods and the headroom do. If so the trial goes on without the node."""
    before = what_if.mark(trial, env)
    what_if.remove_node(trial, env, node)
    moved = move_pods(settings, trial, env, trial.fleet.order)
    succeeded = what_if.unserved(trial, env) == 0
    what_if.undo(trial, env, moved if succeeded else before)
    return succeeded
