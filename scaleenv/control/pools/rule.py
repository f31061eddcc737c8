"""What the node autoscalers share: they say which slots should have a node."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
from pydantic import Field

from ...jit import Bools, Record, Records, inline, routine
from ...model.cluster import BOOTING, READY, Cluster
from ...model.fleet import Fleet
from ...model.node_life import pool_size
from ...scenario.base import Section
from ...scenario.pods import PodClass
from .trial import (
    MOST_HEADROOM,
    Trial,
    await_booting,
    begin,
    mark,
    may_be_drained,
    pack,
    remove_node,
    undo,
    unserved,
    want,
)

# Every rule's settings begin with these. In a batch it stops after one step of its own.
COMMON_FIELDS = {"headroom": np.int64, "placeholder": np.int64, "stepwise": np.bool_}
MOST_CANDIDATES = 30  # occupied nodes that one decision tries to remove


class RuleOptions(Section):
    """`headroom` is overprovisioning: room for this many more of the pod that costs most in all."""

    headroom: int = Field(0, ge=0, le=MOST_HEADROOM)


class NodeRule(ABC):
    options_type: ClassVar[type[RuleOptions]]
    settings_type: ClassVar[np.dtype[np.void]]

    def __init__(
        self, options: Any, fleet: Fleet, classes: Sequence[PodClass], stepwise: bool
    ) -> None:
        self.settings = np.zeros(1, self.settings_type)
        for name in set(self.settings_type.names or ()) & type(options).model_fields.keys():
            self.settings[name] = getattr(options, name)
        shares = fleet.tenants["worth"] * [pod.weight for pod in classes]
        self.settings["placeholder"], self.settings["stepwise"] = shares.argmax(), stepwise
        self.settings["headroom"] *= not stepwise
        self.wanted = np.zeros(fleet.machines.shape, np.bool_)

    @abstractmethod
    def decide(
        self, fleet: Fleet, cluster: Cluster, roster: Records, trial: Trial, mask: Bools
    ) -> Bools:
        """[env, slot]: whether it should have a node. The array is reused."""


@routine
def open_case(
    settings: Record,
    trial: Trial,
    fleet: Fleet,
    cluster: Cluster,
    roster: Records,
    env: int,
    wanted: Bools,
) -> bool:
    """Whether pods or headroom lack a node. If so the trial holds them, and else neither."""
    for node, slot in enumerate(cluster.nodes[env]):
        wanted[node] = slot.phase in (READY, BOOTING)
    begin(trial, fleet, roster, env)
    await_booting(trial, fleet, cluster)
    served = mark(trial)
    add_headroom(settings, trial, fleet, cluster)
    if unserved(trial):
        return True
    undo(trial, cluster, served)
    return False


@inline
def add_headroom(settings: Record, trial: Trial, fleet: Fleet, cluster: Cluster) -> None:
    want(trial, settings.placeholder, settings.headroom)
    pack(trial, cluster, fleet.order, 0, len(trial.ends))


@routine
def is_removable(trial: Trial, fleet: Fleet, cluster: Cluster, roster: Records, node: int) -> bool:
    env = trial.state[0].env
    slot = cluster.nodes[env, node]
    if slot.phase != READY or not may_be_drained(trial, fleet, roster, node):
        return False
    return pool_size(fleet, cluster, env, slot.kind) > fleet.pools[slot.kind].min


@routine
def fits_elsewhere(
    settings: Record, trial: Trial, fleet: Fleet, cluster: Cluster, roster: Records, node: int
) -> bool:
    """Whether its pods and the headroom do. If so the trial goes on without the node."""
    before = mark(trial)
    remove_node(trial, cluster, roster, node)
    pack(trial, cluster, fleet.order, 0, len(trial.ends))
    moved = mark(trial)
    if unserved(trial) == 0:
        add_headroom(settings, trial, fleet, cluster)
    succeeded = unserved(trial) == 0
    undo(trial, cluster, moved if succeeded else before)
    return succeeded
