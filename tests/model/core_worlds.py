"""Small nodes for the tests of pools of cores."""

import numpy as np

from scaleenv.envs.reclaim.batch import ReclaimBatch
from scaleenv.scenario.reclaim import ReclaimScenario

NO_CONTENTION = {"sibling_penalty": 0, "neighbour_penalty": 0}


def pool(name="online", rps=100, initial=None, least=4, most=None, **keys):
    load = {"pattern": "constant", "mean_rps": rps}
    cores = {"min": least, "max": most, "initial": initial}
    return {"name": name, "load": load, "cores": cores} | keys


def node(*pools, rates=None, **keys):
    """A batch of one, begun. `rates[pool][step]` take the place of its load."""
    scenario = ReclaimScenario.model_validate({"services": pools, "action": "continuous"} | keys)
    batch = ReclaimBatch.build(1, scenario, record=True)
    batch.seed([0])
    batch.reset()
    if rates is not None:
        batch.tables.rates[0, :, 1:] = rates
    return batch


def state(batch, *raw):
    """Step with a raw requirement for each pool. Returns their sizes."""
    batch.step(batch.stating(np.array([raw], float)))
    return batch.readings["size"][0].tolist()


def overwrite(batch, *sizes):
    batch.pools.states["size"] = batch.readings["size"] = sizes


def info(batch):
    return dict(zip(batch.term_names, batch.terms[0].tolist(), strict=True))
