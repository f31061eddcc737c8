"""The greedy methods of a contestant in Tianchi 2018, and first-fit decreasing.

A move is scored on the layout without the copies that are due to depart, but must fit the real one.
"""

from typing import Literal

import numpy as np
from pydantic import Field, PositiveInt

from ...formats.tianchi.dataset import NOWHERE, UNIT
from ...jit import Ints, Record, Records, inline, record, step_kernel, whole
from ...model.cluster import CPU, MEMORY, Cluster
from ...model.colocation.state import NOTHING, PLACE, RUN, Colocation
from ...model.colocation.tables import DISK, room
from ...scenario.base import Section
from ...workloads.streams import uniform
from .decks import shuffle_up
from .outlook import look

RANDOM_FIT, FIRST_FIT, STAND_IN, TRUE_SCORE = range(4)
RULE = record(
    method=np.int64, threshold=np.float64, looks=np.int64, opening=np.float64, skip_after=np.int64
)
# `claim` is 1 + the instance that waits for the machine to be emptied.
STANDING = record(closed=np.bool_, claim=np.int64, refusals=np.int64)
_EVICTION = 1e6  # what a closed machine is taken to cost
_STREAM = 16


class Closing(Section):
    closed: float = Field(0.0, ge=0, lt=1)  # the share of the machines that are to be emptied


class FitOptions(Closing):
    threshold: float = Field(0.5, gt=0, le=1)
    skip_after: int = Field(10_000, ge=1)  # refusals by one machine in one round


class ScoreOptions(Closing):
    score: Literal["stand-in", "true"] = "stand-in"
    sample: PositiveInt | Literal["all"] = 300
    opening: float = Field(1.0, ge=0)  # the price of an empty machine, with the true score


@step_kernel
def choose(
    state: Colocation,
    slots: Cluster,
    minutes: Cluster,
    rule: Records,
    standings: Records,
    decks: Ints,
    actions: Ints,
) -> None:
    """`decks` hold the machines in the order to ask them; all but first-fit shuffle theirs."""
    for env in range(len(actions)):
        ledger, standing = state.ledgers[env], standings[env]
        if ledger.kind == NOTHING:
            continue
        for own in standing[: len(standing) * (ledger.cursor == 0)]:
            own.refusals = 0
        cluster = minutes if ledger.kind == RUN else slots
        node, start = _best(state, cluster, minutes, env, rule[0], standing, decks[env])
        if ledger.kind == PLACE:
            _tend_claims(state, slots, env, standing, node == NOWHERE)
        actions[env, 0], actions[env, 1] = len(standing) if node == NOWHERE else node, start


@inline
def _best(
    state: Colocation,
    cluster: Cluster,
    minutes: Cluster,
    env: int,
    rule: Record,
    standing: Records,
    deck: Ints,
) -> tuple[int, int]:
    ledger, subject = state.ledgers[env], state.subjects[env]
    home, scoring = whole(subject.node), rule.method >= STAND_IN
    best, best_start, least = NOWHERE, 0, np.inf
    # Its own machine is asked first, and so wins a tie.
    for turn in range(-1 if home != NOWHERE and rule.method != FIRST_FIT else 0, len(deck)):
        if least <= 0 or (turn >= rule.looks and least < _EVICTION):
            break
        if turn >= 0 and rule.method != FIRST_FIT:
            shuffle_up(deck, turn, uniform(ledger.key, _STREAM, ledger.steps, turn))
        node = home if turn < 0 else deck[turn]
        own, claimant = standing[node], ledger.item + 1 if ledger.kind == PLACE else 0
        shut = own.closed or own.claim not in (0, claimant)
        worn_out = not scoring and own.refusals >= rule.skip_after
        if node != home and best != NOWHERE and (shut or worn_out):
            continue
        if node != home and scoring and _cannot_win(state, cluster, env, rule, node, least):
            continue
        start, count = _start(state, env, scoring, turn), ledger.piece
        cost = _cost(state, minutes, env, rule, node, start) + _EVICTION * shut * (
            1 + (node != home)
        )
        if cost < least and (
            node == home or room(cluster, env, subject, node, start, count) == count
        ):
            best, best_start, least = node, start, cost
        else:
            own.refusals += 1
    return best, best_start


@inline
def _cost(
    state: Colocation, minutes: Cluster, env: int, rule: Record, node: int, start: int
) -> float:
    """A look for each method, so that each is compiled with only the sums that it reads."""
    count = state.ledgers[env].piece
    if rule.method == STAND_IN:
        return look(state, minutes, env, node, start, count).stand_in
    if rule.method == TRUE_SCORE:
        seen = look(state, minutes, env, node, start, count)
        return seen.rise + rule.opening * seen.opens
    if look(state, minutes, env, node, start, count).peak <= rule.threshold + 1e-6:
        return 0.0
    return 1.0 if node == state.subjects[env].node else 2.0


@inline
def _cannot_win(
    state: Colocation, cluster: Cluster, env: int, rule: Record, node: int, least: float
) -> bool:
    """What a machine's daily means already tell, which spares a look at its curve."""
    ledger, machine = state.ledgers[env], state.machines[env, node]
    if ledger.kind == RUN:
        return False
    size = cluster.allocatable[cluster.nodes[env, node].kind, MEMORY]
    too_full = (
        state.apps[state.subjects[env].pod_class].memory * UNIT > (1.000001 - machine.memory) * size
    )
    return too_full or (rule.method == TRUE_SCORE and ledger.each * machine.excess >= least)


@inline
def _start(state: Colocation, env: int, scoring: bool, turn: int) -> int:
    """One random start for a whole task, or one a look within the task's share of the slack."""
    ledger = state.ledgers[env]
    if ledger.kind != RUN:
        return 0
    slack = ledger.latest - ledger.earliest
    if scoring:
        luck = (
            uniform(ledger.key, _STREAM + 1, ledger.steps, turn) / state.tasks[ledger.item].levels
        )
    else:
        luck = uniform(ledger.key, _STREAM + 2, ledger.item, 0)
    return ledger.earliest + int(luck * (slack + 1))


@inline
def _tend_claims(
    state: Colocation, slots: Cluster, env: int, standing: Records, homeless: bool
) -> None:
    """An instance that fits nowhere claims the emptiest machine that would hold it alone."""
    ledger, app, best = state.ledgers[env], state.apps[state.subjects[env].pod_class], NOWHERE
    for node in range(len(standing)):
        if standing[node].claim == ledger.item + 1:
            standing[node].claim = 0
        size = slots.allocatable[slots.nodes[env, node].kind]
        holds = (
            app.peak * UNIT <= size[CPU]
            and app.memory * UNIT <= size[MEMORY]
            and app.disk * UNIT <= size[DISK]
        )
        if (
            homeless
            and holds
            and not standing[node].claim
            and (
                best == NOWHERE
                or state.machines[env, node].tenants < state.machines[env, best].tenants
            )
        ):
            best = node
    if best != NOWHERE:
        standing[best].claim = ledger.item + 1
