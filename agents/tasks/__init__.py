"""The tasks, by the name that scenarios give them."""

from ..core.runs import Run
from ..core.settings import Settings
from ..learning.adapters import Adapter
from ..learning.wrapped import Seen
from . import autoscale, cluster, colocate, place, provision, reclaim

TASKS = {
    own.TASK.name: own.TASK for own in (autoscale, place, provision, cluster, reclaim, colocate)
}


def sign(metric: str) -> int:
    """Multiply a metric by this, and lower is better."""
    higher = metric == "return" or any(metric in task.higher_is_better for task in TASKS.values())
    return -1 if higher else 1


def adapter_of(task: str, settings: Settings) -> type[Adapter]:
    return Seen if settings.wrappers else TASKS[task].adapter


def objective_of(run: Run) -> str:
    """The metric that picked its checkpoint."""
    return run.settings.objective or TASKS[run.task].headline
