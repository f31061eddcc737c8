"""Carrying out a decision, and calling up the next."""

import numpy as np

from ...formats.tianchi.dataset import NOWHERE
from ...jit import Bools, Floats, Ints, Record, Records, inline, record, routine, step_kernel, whole
from ...model.cluster import Cluster
from ...model.colocation.state import MIGRATE, NOTHING, PLACE, RUN, Colocation, move, run
from ...model.colocation.tables import room

TERMS = ("reward_score", "reward_unplaced", "score_change", "cost")
TERMS_OF_PLAY = record(rounds=np.int64, overlap=np.bool_, price=np.float64)
ENTRY = record(kind=np.int32, round=np.int32, item=np.int32, machine=np.int32, score=np.float64)


@step_kernel
def carry_out(
    state: Colocation,
    slots: Cluster,
    minutes: Cluster,
    play: Records,
    orders: Ints,
    running: Bools,
    log: Records,
    terms: Floats,
    rewards: Floats,
) -> bool:
    """`orders` are [env, machine, start and count]. Returns whether any agenda has run out."""
    ran_out = False
    for env in range(len(running)):
        if not running[env]:
            continue
        ledger, node = state.ledgers[env], NOWHERE
        before, lost = ledger.score, ledger.unplaced_instances + ledger.unplaced_tasks
        if ledger.kind == RUN:
            node = _run_piece(state, minutes, env, orders[env])
        elif ledger.kind != NOTHING:
            node = _move_instance(state, slots, env, orders[env, 0], play[0])
        if log.shape[1]:
            entry = log[env, ledger.steps]
            entry.kind, entry.round, entry.item = ledger.kind, ledger.round, ledger.item
            entry.machine, entry.score = node, ledger.score
        ledger.steps += 1
        terms[env, 0] = before - ledger.score
        terms[env, 2] = ledger.score - before
        terms[env, 3] = ledger.unplaced_instances + ledger.unplaced_tasks - lost
        terms[env, 1] = -play[0].price * terms[env, 3]
        rewards[env] = terms[env, 0] + terms[env, 1]
        ledger.cursor += ledger.left == 0
        ran_out |= ledger.cursor >= ledger.items
    return ran_out


@inline
def _move_instance(state: Colocation, slots: Cluster, env: int, node: int, play: Record) -> int:
    ledger, subject = state.ledgers[env], state.subjects[env]
    if node not in (NOWHERE, whole(subject.node)) and not room(slots, env, subject, node, 0, 1):
        ledger.masked += 1
        node = first_room(state, slots, env)[0] if ledger.kind == PLACE else NOWHERE
    if node not in (NOWHERE, whole(subject.node)):
        move(state, slots, env, node, play.overlap)
    elif ledger.kind == PLACE and ledger.round == play.rounds - 1:
        ledger.unplaced_instances += 1
    return state.instances[env, ledger.item].node


@inline
def _run_piece(state: Colocation, minutes: Cluster, env: int, order: Ints) -> int:
    """If no machine has room for one instance at any time, the rest of the task is given up."""
    ledger, node, start, count = state.ledgers[env], order[0], order[1], order[2]
    count = count or ledger.piece
    possible = (
        node != NOWHERE and ledger.earliest <= start <= ledger.latest and count <= ledger.left
    )
    if not (possible and room(minutes, env, state.subjects[env], node, start, count) == count):
        node, start, count = first_room(state, minutes, env)
        ledger.masked += node != NOWHERE and order[0] != NOWHERE
    if node == NOWHERE:
        ledger.unplaced_tasks, ledger.left = ledger.unplaced_tasks + ledger.left, 0
    else:
        run(state, minutes, env, node, start, count)
    return node


@routine
def first_room(state: Colocation, cluster: Cluster, env: int) -> tuple[int, int, int]:
    """The earliest start, and the first machine then, with room for any of the piece."""
    ledger = state.ledgers[env]
    for start in range(ledger.earliest, ledger.latest + 1):
        for node in range(cluster.nodes.shape[1]):
            count = room(cluster, env, state.subjects[env], node, start, ledger.piece)
            if count:
                return node, start, count
    return NOWHERE, 0, 0


@inline
def call_up(state: Colocation, env: int, rounds: int) -> None:
    """Makes the item under the cursor the present one."""
    ledger, subject = state.ledgers[env], state.subjects[env]
    if ledger.cursor >= ledger.items:
        ledger.kind = NOTHING
        return
    ledger.item = state.agenda[env, ledger.cursor]
    if ledger.round < rounds:
        instance = state.instances[env, ledger.item]
        subject.pod_class, subject.node = instance.pod_class, instance.node
        ledger.kind, ledger.piece = PLACE if instance.node == NOWHERE else MIGRATE, 1
        return
    task = state.tasks[ledger.item]
    if ledger.left == 0:
        ledger.left, ledger.earliest, ledger.latest = (
            state.progress[env, ledger.item].count,
            0,
            task.latest,
        )
        for edge in range(task.first_edge, task.end_edge):
            ledger.earliest = max(ledger.earliest, state.progress[env, state.edges[edge, 0]].end)
    subject.pod_class, subject.node = ledger.item, NOWHERE
    ledger.kind, ledger.piece = RUN, min(task.piece, ledger.left)
