"""A data set as the competition's files, so that a plan for a generated one can be scored."""

from collections.abc import Iterable

import numpy as np

from ...jit import Ints
from .dataset import NOWHERE, UNIT, DataSet


def format_dataset(data: DataSet) -> dict[str, str]:
    """The text of each file, by its name. Apps with no instance are left out."""
    apps, jobs = np.unique(data.app_of), data.jobs
    limits = data.limits[np.isin(data.limits[:, :2], apps).all(axis=1)]
    parents = np.split(jobs.edges[:, 0], jobs.first_edges()[1:-1])
    tables: dict[str, Iterable[Iterable[object]]] = {
        "app_resources": ((data.apps[app], *_demand(data.demand[app])) for app in apps),
        "app_interference": ((data.apps[a], data.apps[b], most) for a, b, most in limits),
        "machine_resources": (
            (name, *_spelt(capacity))
            for name, capacity in zip(data.machines, data.capacity, strict=True)
        ),
        "instance_deploy": (
            (name, data.apps[app], "" if home == NOWHERE else data.machines[home])
            for name, app, home in zip(data.instances, data.app_of, data.homes, strict=True)
        ),
    }
    if data.rules == "semifinal":
        tables["job_info"] = (
            (name, *_spelt(jobs.requests[task]), jobs.counts[task], jobs.minutes[task],
             ",".join(jobs.names[parent] for parent in parents[task]))
            for task, name in enumerate(jobs.names)
        )  # fmt: skip
    return {
        f"{name}.csv": "".join(",".join(map(str, row)) + "\n" for row in rows)
        for name, rows in tables.items()
    }


def _demand(demand: Ints) -> list[str]:
    return [*("|".join(_spelt(curve)) for curve in demand[:2]), *_spelt(demand[2:, 0])]


def _spelt(amounts: Ints) -> list[str]:
    return [f"{amount / UNIT:.6f}".rstrip("0").rstrip(".") for amount in amounts.tolist()]
