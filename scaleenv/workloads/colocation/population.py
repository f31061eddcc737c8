"""A generated data set, far larger than the episodes that are sampled from it."""

import math

import numpy as np

from ...formats.tianchi.dataset import NOWHERE, UNIT, DataSet
from ...scenario.colocate import Generated, Rules
from .apps import CORES_OF_AN_APP, generate_apps
from .graphs import generate_jobs

_SMALL, _LARGE = (32, 64, 1440, 7, 3, 7), (92, 288, 2457, 7, 7, 9)
_FEWEST_MACHINES, _REAL_MACHINES = 2000, 8000


def generate_population(given: Generated, rules: Rules, rng: np.random.Generator) -> DataSet:
    """Its instances are in no order, and none is placed yet."""
    machines = max(_FEWEST_MACHINES, math.ceil(1.25 * given.machines))
    is_large = np.arange(machines) >= machines - round(given.large * machines)
    capacity = np.where(is_large[:, None], _LARGE, _SMALL)
    cores = capacity[:, 0].sum()
    count = math.ceil(given.load * cores / CORES_OF_AN_APP)
    apps = generate_apps(count, capacity[-1, :2].astype(float), rng)
    app_of = rng.permutation(np.repeat(np.arange(count), apps.replicas))
    scale = math.sqrt(machines / _REAL_MACHINES)
    return DataSet(
        rules=rules,
        apps=_named("app", count),
        demand=apps.demand,
        limits=apps.limits,
        machines=_named("machine", machines),
        capacity=capacity * UNIT,
        instances=_named("inst", len(app_of)),
        app_of=app_of,
        homes=np.full(len(app_of), NOWHERE),
        jobs=generate_jobs(given.jobs * cores, scale, given.tasks, rng),
    )


def _named(kind: str, count: int) -> list[str]:
    return [f"{kind}_{number + 1}" for number in range(count)]
