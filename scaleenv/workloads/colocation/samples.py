"""Some of a data set's machines, with their instances and their share of the other work."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...formats.tianchi.dataset import NOWHERE, DataSet, Jobs
from ...jit import Ints
from ..pod_streams import draw_nodes
from .graphs import scaled


class Sample(NamedTuple):
    """The first three are numbers in the data set."""

    machines: Ints
    instances: Ints
    tasks: Ints
    homes: Ints  # [instance]: among the sample's machines
    counts: Ints  # [task]


class Sampler:
    """A share s of the machines gets the root of s of the job graphs, each that much narrower."""

    def __init__(self, data: DataSet, machines: int | None) -> None:
        self.data, self.machines = data, min(machines or len(data.machines), len(data.machines))
        share = self.machines / len(data.machines)
        self.whole, self.unplaced = share == 1, np.flatnonzero(data.homes == NOWHERE)
        self.newcomers = math.ceil(share * len(self.unplaced))
        self.counts = scaled(data.jobs.counts, math.sqrt(share))
        by_graph = np.bincount(data.jobs.graphs, self.counts)
        self.all_graphs, self.graphs = len(by_graph), math.ceil(math.sqrt(share) * len(by_graph))
        tenants = data.tenants(data.homes)
        self._strata = np.unique(
            np.column_stack([data.capacity, tenants > 0]), False, True, axis=0
        )[1]
        self.most_instances = self.newcomers + int(np.sort(tenants)[::-1][: self.machines].sum())
        self.most_pieces = int(np.sort(by_graph)[::-1][: self.graphs].sum())

    def draw(self, rng: np.random.Generator) -> Sample:
        data = self.data
        everything = [np.arange(len(own)) for own in (data.machines, data.instances, data.jobs)]
        if self.whole:
            return Sample(*everything, data.homes, self.counts)  # type: ignore[call-arg]
        by_stratum = np.lexsort((rng.random(len(data.machines)), self._strata.reshape(-1)))
        machines = np.sort(draw_nodes(by_stratum, self.machines, rng))
        renumbered = np.full(len(data.machines) + 1, NOWHERE)
        renumbered[machines] = np.arange(len(machines))
        homes = renumbered[data.homes]
        newcomers = rng.choice(self.unplaced, self.newcomers, replace=False)
        instances = np.append(newcomers, np.flatnonzero(homes != NOWHERE))
        graphs = rng.choice(self.all_graphs, self.graphs, replace=False)
        tasks = np.flatnonzero(np.isin(data.jobs.graphs, graphs))
        return Sample(machines, instances, tasks, homes[instances], self.counts[tasks])


def as_dataset(data: DataSet, sample: Sample) -> DataSet:
    """It keeps all the apps, and everything's name."""
    jobs, tasks = data.jobs, sample.tasks
    own = Jobs(
        names=[jobs.names[task] for task in tasks],
        requests=jobs.requests[tasks],
        counts=sample.counts,
        minutes=jobs.minutes[tasks],
        graphs=jobs.graphs[tasks],
        edges=np.searchsorted(tasks, jobs.edges[np.isin(jobs.edges[:, 1], tasks)]),
    )
    return replace(
        data,
        machines=[data.machines[machine] for machine in sample.machines],
        capacity=data.capacity[sample.machines],
        instances=[data.instances[instance] for instance in sample.instances],
        app_of=data.app_of[sample.instances],
        homes=sample.homes,
        jobs=own,
    )
