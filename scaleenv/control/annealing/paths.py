"""Each instance's way through the rounds, which the search keeps feasible at every step.

The rounds are the environments of one cluster. An instance moves at most once: it holds its home
up to the round in which it `leaves`, and its target from that round on.
"""

import numpy as np

from ...formats.tianchi.dataset import NOWHERE, DataSet
from ...formats.tianchi.plans import MOVE
from ...jit import Record, Records, inline, record, routine, whole
from ...model.cluster import BINDING_FIELDS, Cluster
from ...model.colocation.tables import bindings, by_slot, hold, lay_out, room
from ...model.counting import broken_rule
from ...model.rules import FITS

PATH = record(**BINDING_FIELDS, home=np.int32, target=np.int32, leaves=np.int32)
BLOCKED = -1


def begin_paths(data: DataSet, rounds: int) -> tuple[Cluster, Records]:
    cluster, paths = by_slot(data, rounds), np.zeros(len(data.instances), PATH)
    for number in range(rounds):
        lay_out(cluster, number, bindings(data.app_of, data.homes))
    paths["pod_class"], paths["home"], paths["target"] = data.app_of, data.homes, data.homes
    return cluster, paths


def moves_of(paths: Records) -> Records:
    moving = np.flatnonzero(paths["target"] != paths["home"])
    moving = moving[np.argsort(paths["leaves"][moving], kind="stable")]
    moves = np.zeros(len(moving), MOVE)
    moves["round"], moves["machine"] = paths["leaves"][moving], paths["target"][moving]
    moves["instance"] = moving
    return moves


@inline
def _hold(rounds: Cluster, number: int, path: Record, machine: int, copies: int) -> None:
    path.node = machine
    hold(rounds, number, path, 0, copies)


@routine
def earliest_round(rounds: Cluster, path: Record, target: int) -> int:
    """In which the instance can leave its home for the target, or BLOCKED."""
    last = len(rounds.nodes) - 1
    leaves = last
    if target != path.home:
        leaves += 1
        while leaves > 0 and room(rounds, leaves - 1, path, target, 0, 1):
            leaves -= 1
        if leaves > last:
            return BLOCKED
    if path.home != NOWHERE and path.target != path.home:
        for number in range(path.leaves + 1, leaves + 1):
            if not room(rounds, number, path, path.home, 0, 1):
                return BLOCKED
    return leaves


@routine
def reroute(rounds: Cluster, path: Record, target: int, leaves: int) -> None:
    """Unchecked. With NOWHERE for a target, the instance holds its home and nothing else."""
    home = path.home
    for number in range(len(rounds.nodes)):
        was_home = path.target == home or number <= path.leaves
        is_home = target == home or number <= leaves
        if home != NOWHERE and was_home != is_home:
            _hold(rounds, number, path, home, whole(is_home) - whole(was_home))
        if path.target != home and path.target != NOWHERE and number >= path.leaves:
            _hold(rounds, number, path, path.target, -1)
        if target != home and target != NOWHERE and number >= leaves:
            _hold(rounds, number, path, target, 1)
    path.target, path.leaves = target, leaves


@routine
def try_move(rounds: Cluster, path: Record, target: int) -> bool:
    leaves = earliest_round(rounds, path, target)
    if leaves != BLOCKED:
        reroute(rounds, path, target, leaves)
    return leaves != BLOCKED


@inline
def _repelled(rounds: Cluster, path: Record, machine: int) -> bool:
    pod_class, last = rounds.classes[path.pod_class], len(rounds.nodes) - 1
    return machine != path.home and broken_rule(rounds, last, pod_class, machine) != FITS


@routine
def try_swap(rounds: Cluster, one: Record, other: Record) -> bool:
    here, there = one.target, other.target
    # Many swaps end here, at a fraction of the cost of lifting an instance and putting it back.
    if _repelled(rounds, one, there) or _repelled(rounds, other, here):
        return False
    one_leaves, other_leaves = one.leaves, other.leaves
    reroute(rounds, other, NOWHERE, 0)
    if try_move(rounds, one, there):
        if try_move(rounds, other, here):
            return True
        reroute(rounds, one, here, one_leaves)
    reroute(rounds, other, there, other_leaves)
    return False
