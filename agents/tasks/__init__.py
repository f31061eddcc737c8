"""The tasks, by the name that scenarios give them."""

from . import autoscale, cluster, colocate, place, provision, reclaim

TASKS = {
    "autoscale": autoscale.TASK,
    "place": place.TASK,
    "provision": provision.TASK,
    "cluster": cluster.TASK,
    "reclaim": reclaim.TASK,
    "colocate": colocate.TASK,
}


def sign(metric: str) -> int:
    """Multiply a metric by this, and lower is better."""
    higher = metric == "return" or any(metric in task.higher_is_better for task in TASKS.values())
    return -1 if higher else 1
