"""Where a batch of co-location episodes stands, and what a decision does to it."""

import numpy as np

from ...formats.tianchi.dataset import MINUTES, NOWHERE, SLOTS, UNIT, DataSet
from ...formats.tianchi.plans import MOVE, PIECE
from ...jit import Floats, Ints, Record, Records, inline, kernel, record, routine, whole
from ...scenario.colocate import Piece
from ...structs import Struct
from ...workloads.colocation.samples import Sampler
from ..cluster import BINDING, CPU, MEMORY, Cluster
from .score import excess
from .tables import DISK, hold

# What is to be decided. Between two rounds, and at the end, nothing is.
PLACE, MIGRATE, RUN, NOTHING = range(4)

LEDGER = record(
    key=np.int64,
    steps=np.int64,
    masked=np.int64,
    round=np.int64,  # the jobs come after the last
    cursor=np.int64,  # into the agenda
    items=np.int64,  # on the agenda
    kind=np.int64,
    item=np.int64,  # the instance, or the task
    left=np.int64,  # of the task's instances
    piece=np.int64,  # how many of them make this piece; 1 for an instance
    earliest=np.int64,  # start; 0 for an instance
    latest=np.int64,
    moves=np.int64,
    pieces=np.int64,
    unplaced_instances=np.int64,  # that were given up
    unplaced_tasks=np.int64,  # counted by their instances
    score=np.float64,  # of the machines alone
    base=np.float64,  # of alpha
    each=np.float64,
    used=np.int64,  # machines
    used_cores=np.float64,
    peak_cores=np.float64,  # that all instances ask for together
    job_cores=np.float64,  # on average
)
# An instance that is due to depart is left out of these, though it still holds its room.
MACHINE = record(
    capacity=np.int64,
    cores=np.float64,
    tenants=np.int64,
    pieces=np.int64,
    excess=np.float64,
    memory=np.float64,  # the mean share
    disk=np.float64,
)
APP = record(
    mean=np.float64, peak=np.float64, deviation=np.float64, memory=np.float64, disk=np.float64
)
TASK = record(
    cores=np.float64,
    memory=np.float64,
    minutes=np.int64,
    piece=np.int64,
    latest=np.int64,  # start that leaves time for the tasks after it
    levels=np.int64,  # tasks in the longest chain from it, itself included
    first_edge=np.int64,
    end_edge=np.int64,
)
# A task's part in one episode.
PROGRESS = record(count=np.int64, end=np.int64)


class Colocation(Struct):
    apps: Records
    curves: Floats  # [app, slot]: cores
    tasks: Records
    edges: Ints
    ledgers: Records  # [env]
    subjects: Records  # [env]: the binding of what is to be decided
    agenda: Ints  # [env, item]
    machines: Records  # [env, machine]
    spare: Ints  # [env, machine, slot]: CPU, exactly
    shares: Floats  # [env, machine, slot]: of the CPU, taken
    instances: Records  # [env, instance]: its newest copy
    leaving: Records  # [env, instance]: its old copy, in this round
    progress: Records  # [env, task]
    moves: Records  # [env, move]
    pieces: Records  # [env, piece]
    rows: Floats  # [env, 2, minute]: room to work in


def build_state(
    data: DataSet, sampler: Sampler, size: int, rounds: int, piece: Piece
) -> Colocation:
    curves, jobs = data.demand[:, CPU] / UNIT, data.jobs
    apps, tasks = np.zeros(len(data.apps), APP), np.zeros(len(jobs), TASK)
    apps["mean"], apps["peak"], apps["deviation"] = curves.mean(1), curves.max(1), curves.std(1)
    apps["memory"], apps["disk"] = data.demand[:, MEMORY : DISK + 1].mean(axis=2).T / UNIT
    tasks["cores"], tasks["memory"] = jobs.requests.T / UNIT
    bounds = np.rint(np.array([piece.cpu, piece.memory]) * UNIT) // np.maximum(jobs.requests, 1)
    tasks["minutes"], tasks["piece"] = jobs.minutes, bounds.min(axis=1) + 1
    tasks["latest"] = MINUTES - jobs.longest_chains(jobs.minutes)
    tasks["levels"] = jobs.longest_chains(np.ones(len(jobs), np.int64))
    tasks["first_edge"], tasks["end_edge"] = jobs.first_edges()[:-1], jobs.first_edges()[1:]
    machines, instances = (size, sampler.machines), (size, sampler.most_instances)
    return Colocation(
        apps=apps,
        curves=curves.astype(np.float32),
        tasks=tasks,
        edges=jobs.edges,
        ledgers=np.zeros(size, LEDGER),
        subjects=np.zeros(size, BINDING),
        agenda=np.zeros((size, max(sampler.most_instances, len(jobs))), np.int64),
        machines=np.zeros(machines, MACHINE),
        spare=np.zeros((*machines, SLOTS), np.int64),
        shares=np.zeros((*machines, SLOTS), np.float32),
        instances=np.zeros(instances, BINDING),
        leaving=np.zeros(instances, BINDING),
        progress=np.zeros((size, len(jobs)), PROGRESS),
        moves=np.zeros((size, rounds * sampler.most_instances), MOVE),
        pieces=np.zeros((size, sampler.most_pieces), PIECE),
        rows=np.zeros((size, 2, MINUTES), np.float32),
    )


@inline
def alpha(ledger: Record, tenants: int) -> float:
    return ledger.base + ledger.each * tenants


@inline
def is_used(machine: Record) -> bool:
    return machine.tenants + machine.pieces > 0


@inline
def _enter(ledger: Record, machine: Record, sign: int) -> None:
    if is_used(machine):
        ledger.score += sign * (1 + alpha(ledger, machine.tenants) * machine.excess)
        ledger.used, ledger.used_cores = (
            ledger.used + sign,
            ledger.used_cores + sign * machine.cores,
        )


@routine
def _settle(state: Colocation, slots: Cluster, env: int, instance: Record, sign: int) -> None:
    """Counts the instance in, or out of, the layout that is scored."""
    ledger, machine = state.ledgers[env], state.machines[env, instance.node]
    app, size = (
        state.apps[instance.pod_class],
        slots.allocatable[slots.nodes[env, instance.node].kind],
    )
    spare, shares = state.spare[env, instance.node], state.shares[env, instance.node]
    _enter(ledger, machine, -1)
    asked, per_unit = slots.requests[instance.pod_class, CPU], 1 / machine.capacity
    for slot in range(SLOTS):
        spare[slot] -= sign * asked[slot]
        shares[slot] = (machine.capacity - spare[slot]) * per_unit
    machine.tenants, machine.excess = machine.tenants + sign, excess(spare, machine.capacity)
    machine.memory += sign * app.memory * UNIT / size[MEMORY]
    machine.disk += sign * app.disk * UNIT / max(size[DISK], 1)
    _enter(ledger, machine, 1)


@kernel
def settle_all(state: Colocation, slots: Cluster, env: int, instances: int) -> None:
    for instance in state.instances[env, :instances]:
        if instance.node != NOWHERE:
            _settle(state, slots, env, instance, whole(1))


@inline
def move(state: Colocation, slots: Cluster, env: int, node: int, overlap: bool) -> None:
    """The present instance. With `overlap`, its old copy stays until the round ends."""
    ledger = state.ledgers[env]
    instance, entry = state.instances[env, ledger.item], state.moves[env, ledger.moves]
    if instance.node != NOWHERE:
        _settle(state, slots, env, instance, whole(-1))
        if overlap:
            state.leaving[env, ledger.item].node = instance.node
        else:
            hold(slots, env, instance, 0, -1)
    instance.node = node
    hold(slots, env, instance, 0, 1)
    _settle(state, slots, env, instance, whole(1))
    entry.round, entry.instance, entry.machine = ledger.round, ledger.item, node
    ledger.moves += 1


@inline
def run(state: Colocation, minutes: Cluster, env: int, node: int, start: int, count: int) -> None:
    """A piece of the present task."""
    ledger, binding, machine = state.ledgers[env], state.subjects[env], state.machines[env, node]
    progress, entry = state.progress[env, ledger.item], state.pieces[env, ledger.pieces]
    length = state.tasks[ledger.item].minutes
    spare, binding.node = minutes.free[env, node, CPU, start : start + length], node
    _enter(ledger, machine, -1)
    before = excess(spare, machine.capacity)
    hold(minutes, env, binding, start, count)
    machine.excess += (excess(spare, machine.capacity) - before) * length / MINUTES
    machine.pieces += 1
    _enter(ledger, machine, 1)
    entry.task, entry.machine, entry.start, entry.count = ledger.item, node, start, count
    ledger.pieces, ledger.left = ledger.pieces + 1, ledger.left - count
    progress.end = max(progress.end, start + length)
