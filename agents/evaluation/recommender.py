"""An agent on readings that come from outside: a real cluster's, or another simulation's."""

import numpy as np

from scaleenv.envs.autoscale.batch import AutoscaleBatch
from scaleenv.envs.autoscale.observation import observe
from scaleenv.jit import Ints, kernel
from scaleenv.model.monitoring import remember

from ..core.episodes import Driver

_remember, _observe = kernel(remember), kernel(observe)


def recommend(driver: Driver, batch: AutoscaleBatch) -> Ints:
    """[row, service]: what the agent asks for on the batch's readings, within bounds and guard."""
    specs = batch.services.specs
    _remember(batch.monitor, specs, batch.interval, batch.running)
    _observe(
        specs, batch.readings, batch.guard, batch.trends, batch.interval, batch.running,
        batch.observations,
    )  # fmt: skip
    batch.updates += 1
    actions = driver.act(batch.observations.copy())
    if batch.scenario.action == "replicas":  # a rule may hold a count that is over the bound
        actions = np.minimum(actions, specs["max_replicas"])
    batch.decide(actions)
    return batch.targets.copy()
