"""An episode's start, and the order in which each round calls up its instances."""

import numpy as np

from ...formats.tianchi.dataset import MINUTES, NOWHERE, UNIT, DataSet
from ...jit import Ints, single
from ...model.cluster import CPU, Cluster
from ...model.colocation.score import KNEE, alpha_terms
from ...model.colocation.state import Colocation, settle_all
from ...model.colocation.tables import bindings, hold_all, lay_out
from ...workloads.colocation.samples import Sample

_CHUNK = 8192  # instances whose curves are in memory at once


def begin(state: Colocation, slots: Cluster, row: int, data: DataSet, sample: Sample) -> None:
    """The row's nodes have their kinds."""
    apps = data.app_of[sample.instances]
    state.ledgers[row] = state.machines[row] = state.progress[row] = state.shares[row] = 0
    ledger, machines = state.ledgers[row], state.machines[row]
    machines["capacity"] = data.capacity[sample.machines, CPU]
    machines["cores"], state.spare[row] = machines["capacity"] / UNIT, machines["capacity"][:, None]
    state.instances[row, : len(apps)] = bindings(apps, sample.homes)
    state.leaving[row, : len(apps)] = bindings(apps, np.full(len(apps), NOWHERE))
    state.progress["count"][row, sample.tasks] = sample.counts
    tasks, (kinds, replicas) = state.tasks[sample.tasks], np.unique(apps, return_counts=True)
    total = (replicas[:, None] * state.curves[kinds]).sum(axis=0)
    ledger["base"], ledger["each"] = alpha_terms(data.rules)
    ledger["peak_cores"] = total.max()
    ledger["job_cores"] = (tasks["cores"] * tasks["minutes"] * sample.counts).sum() / MINUTES
    lay_out(slots, row, state.instances[row, : len(apps)])
    settle_all(state, slots, row, len(apps))


def end_round(state: Colocation, slots: Cluster, row: int, instances: int) -> None:
    leaving = state.leaving[row, :instances]
    hold_all(slots, row, leaving, -1)
    leaving["node"] = NOWHERE
    state.ledgers["round"][row] += 1


def set_agenda(state: Colocation, row: int, items: Ints) -> None:
    state.agenda[row, : len(items)] = items
    state.ledgers["cursor"][row], state.ledgers["items"][row] = 0, len(items)


def instance_order(state: Colocation, row: int, count: int, order: str) -> Ints:
    """The unplaced go first, the largest before the others."""
    instances = state.instances[row, :count]
    unplaced, urgency = instances["node"] == NOWHERE, state.apps["peak"][instances["pod_class"]]
    for first in range(0, count if order == "saving" else 0, _CHUNK):
        placed = first + np.flatnonzero(~unplaced[first : first + _CHUNK])
        urgency[placed] = _savings(state, row, placed)
    return np.lexsort((-urgency, ~unplaced))


def _savings(state: Colocation, row: int, placed: Ints) -> np.ndarray:
    """How far the score would fall if each were taken away."""
    ledger, instances = state.ledgers[row], state.instances[row, placed]
    machines, per_core = state.machines[row, instances["node"]], 1 / state.machines["cores"][row]
    own = (
        state.curves[instances["pod_class"]] * per_core.astype(np.float32)[instances["node"], None]
    )
    over = np.clip(state.shares[row, instances["node"]] - own - single(KNEE), 0, 50)
    alpha = ledger["base"] + ledger["each"] * machines["tenants"]
    after = (alpha - ledger["each"]) * np.expm1(over).mean(axis=1)
    return alpha * machines["excess"] - after + (machines["tenants"] == 1)
