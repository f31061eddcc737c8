"""The feasible places that a step offers. They are drawn at random, and come in the order drawn."""

from ...control.colocation.decks import shuffle_up
from ...formats.tianchi.dataset import NOWHERE
from ...jit import Ints, inline
from ...model.cluster import Cluster
from ...model.colocation.state import MIGRATE, NOTHING, RUN, Colocation
from ...model.colocation.tables import room
from ...workloads.streams import uniform
from .step import first_room

_LOOKS = 4  # for each candidate, once there is one to choose


@inline
def draw(state: Colocation, cluster: Cluster, env: int, deck: Ints, offers: Ints) -> int:
    """Fills `offers`, [candidate, machine, start and count], and returns how many there are."""
    ledger, subject, found = state.ledgers[env], state.subjects[env], 0
    if ledger.kind == NOTHING:
        return 0
    if ledger.kind == MIGRATE:
        found = _offer(offers, found, subject.node, 0, 1)
    # A piece may be offered one machine at several starts.
    for turn in range(max(len(deck), _LOOKS * len(offers) * (ledger.kind == RUN))):
        if found == len(offers) or (found and turn >= _LOOKS * len(offers)):
            break
        at = turn % len(deck)
        shuffle_up(deck, at, uniform(ledger.key, 0, ledger.steps, turn))
        node, start = deck[at], ledger.earliest
        if ledger.latest > start:
            start += int(uniform(ledger.key, 1, ledger.steps, turn) * (ledger.latest - start + 1))
        if (
            node != subject.node
            and room(cluster, env, subject, node, start, ledger.piece) == ledger.piece
        ):
            found = _offer(offers, found, node, start, ledger.piece)
    if not found and ledger.kind == RUN:
        node, start, count = first_room(state, cluster, env)
        if node != NOWHERE:
            found = _offer(offers, found, node, start, count)
    return found


@inline
def _offer(offers: Ints, found: int, node: int, start: int, count: int) -> int:
    offers[found, 0], offers[found, 1], offers[found, 2] = node, start, count
    return found + 1
