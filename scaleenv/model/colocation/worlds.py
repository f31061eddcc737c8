"""The data set that a scenario's episodes come from, with its starting layout."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from ...formats.tianchi.dataset import NOWHERE, DataSet
from ...formats.tianchi.reader import read_dataset
from ...jit import Ints, Records, kernel
from ...scenario.colocate import ColocateScenario, Generated, Rules
from ...scenario.tianchi import Files
from ...workloads.colocation.population import generate_population
from ...workloads.streams import Episode, Split, uniform
from ..cluster import CPU, Cluster
from .tables import bindings, by_slot, hold, lay_out, room

_TRIES = 300


def world_of(scenario: ColocateScenario, split: Split) -> DataSet:
    """Generated splits share no app and no job. The competition's sets have no split."""
    if isinstance(scenario.data, Generated):
        return _generated(scenario.data, scenario.rules or "semifinal", split)
    files = scenario.data.files()
    versions = tuple((path.stat().st_mtime_ns, path.stat().st_size) for path in files if path)
    return _read(files, scenario.rules, versions)


@lru_cache(maxsize=2)
def _read(files: Files, rules: Rules | None, versions: object) -> DataSet:
    return read_dataset(files, rules)


@lru_cache(maxsize=8)
def _generated(given: Generated, rules: Rules, split: Split) -> DataSet:
    """Instances are scattered over the occupied machines, the more on the larger."""
    rng = Episode(split, 0, 0).rng("population")
    data = generate_population(given, rules, rng)
    cores = data.capacity[:, CPU]
    by_size = np.lexsort((rng.random(len(cores)), cores))
    occupied = by_size[np.diff(np.ceil(np.arange(len(cores) + 1) * given.occupied)) > 0]
    lots = np.repeat(occupied, np.rint(4 * cores[occupied] / cores.min()).astype(int))
    cluster, instances = by_slot(data, 1), bindings(data.app_of, data.homes)
    lay_out(cluster, 0, instances)
    placed = instances[round(given.unplaced * len(instances)) :]
    heaviest = np.argsort(
        -data.demand[placed["pod_class"], CPU].max(axis=1) // 10**7, kind="stable"
    )
    _scatter(cluster, placed, heaviest, lots, int(rng.integers(2**62)))
    return replace(data, homes=instances["node"].astype(np.int64))


@kernel
def _scatter(cluster: Cluster, instances: Records, order: Ints, lots: Ints, key: int) -> None:
    for number in order:
        instance = instances[number]
        for attempt in range(2 * _TRIES):
            luck = uniform(key, 0, number, attempt)
            node = (
                lots[int(luck * len(lots))]
                if attempt < _TRIES
                else int(luck * cluster.nodes.shape[1])
            )
            if instance.node == NOWHERE and room(cluster, 0, instance, node, 0, 1):
                instance.node = node
                hold(cluster, 0, instance, 0, 1)
                break
