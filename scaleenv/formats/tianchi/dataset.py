"""A cluster with its apps, instances and jobs, whether it was read or generated."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...jit import Ints
from ...scenario.colocate import Rules

RESOURCES = ("CPU", "memory", "disk", "P", "M", "PM")
UNIT = 10**6  # amounts are whole millionths, so fits are exact
SLOTS, SLOT_MINUTES = 98, 15
MINUTES = SLOTS * SLOT_MINUTES
ROUNDS = 3
NOWHERE = -1


@dataclass(frozen=True)
class Jobs:
    """Tasks, each after its parents, and those of one graph together."""

    names: Sequence[str]
    requests: Ints  # [task, CPU and memory], of each instance
    counts: Ints  # [task]
    minutes: Ints  # [task]
    graphs: Ints  # [task]
    edges: Ints  # [edge, parent and child], in the order of the children

    def __len__(self) -> int:
        return len(self.names)

    def longest_chains(self, weights: Ints) -> Ints:
        """[task]: the most that the weights add up to, from the task down to any leaf."""
        chains = weights.copy()
        for parent, child in self.edges[::-1].tolist():
            chains[parent] = max(chains[parent], weights[parent] + chains[child])
        return chains

    def mean_cores(self) -> float:
        """Over the day."""
        return float(self.requests[:, 0] / UNIT @ (self.counts * self.minutes) / MINUTES)

    def first_edges(self) -> Ints:
        """[task + 1]: where each task's edges from its parents begin."""
        return np.searchsorted(self.edges[:, 1], np.arange(len(self) + 1))


def no_jobs() -> Jobs:
    column, pairs = np.zeros(0, np.int64), np.zeros((0, 2), np.int64)
    return Jobs([], pairs, column, column, column, pairs)


@dataclass(frozen=True)
class DataSet:
    rules: Rules
    apps: Sequence[str]
    demand: Ints  # [app, resource, slot]
    limits: Ints  # [rule, (A, B, k)]: a machine with an A holds at most k others of B
    machines: Sequence[str]
    capacity: Ints  # [machine, resource]
    instances: Sequence[str]
    app_of: Ints  # [instance]
    homes: Ints  # [instance]: its machine at the start, or NOWHERE
    jobs: Jobs

    def tenants(self, layout: Ints) -> Ints:
        """[machine]: how many instances it holds, given each instance's machine."""
        return np.bincount(layout - NOWHERE, minlength=len(self.machines) + 1)[1:]
