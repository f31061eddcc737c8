"""The reward, split among the services that caused it."""

from typing import TYPE_CHECKING

import numpy as np

from ...jit import Bools, Floats

if TYPE_CHECKING:
    from .batch import AutoscaleBatch


def core_seconds(batch: "AutoscaleBatch", visits: Floats) -> Floats:
    """[row, service]: each one's part of the last step's cost."""
    specs, usage = batch.services.specs, batch.services.usage
    _, _, late, churn = batch.terms.T[:, :, None] * batch.accounts.prices["unit"][0]
    moved = changed(batch) + 1e-12
    own = usage["pod_seconds"] * specs["cpu"] - late * blame(batch, visits)
    return own - churn * moved / moved.sum(axis=1, keepdims=True)


def changed(batch: "AutoscaleBatch") -> Bools:
    """[row, service]: whether the last step changed its count."""
    return np.minimum(batch.readings["since_up"], batch.readings["since_down"]) <= batch.interval


def blame(batch: "AutoscaleBatch", visits: Floats) -> Floats:
    """[row, service]: each entry's late work goes to the services on its way, by their waits."""
    usage = batch.services.usage
    if len(visits) == 1:
        return np.ones(usage.shape)
    missed = usage["outside"] * batch.services.specs["work"] * (usage["late"] + usage["dropped"])
    waits = usage["own_wait_square"] / (usage["arrived"] + 1e-12) + 1e-12
    shares = waits * ((missed / (waits @ visits.T)) @ visits) + 1e-30
    shares /= shares.sum(axis=1, keepdims=True)
    # Once the nodes are full, those who hold idle cores are as much at fault as those who queue.
    specs = batch.services.specs
    idle = usage["pod_seconds"] - usage["served"] / specs["replica_rps"]
    idle = np.maximum(idle, 0) * specs["cpu"] + 1e-30
    crowded = batch.readings["pending"].any(axis=1, keepdims=True)
    return np.where(crowded, (shares + idle / idle.sum(axis=1, keepdims=True)) / 2, shares)
