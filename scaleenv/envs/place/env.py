"""The Gymnasium classes of `scaleenv/Place-v0`."""

from ...jit import Floats
from ...model import refusals
from ..single import SingleEnv
from ..vector import VectorEnv
from .batch import PlaceBatch


class PlaceEnv(SingleEnv):
    """Choose the node for each pod, so that as little as possible is left unusable.

    ## Observation
    The pod, the cluster's totals, then a row for each node: whether the pod fits, what is free, and
    what the pod would do to its fragmentation. All are in [-1, 1]; `view(obs)` labels them.

    ## Action
    A node's number. `action_masks()` is True where the pod fits; any other node stands for the
    first that does. `device_rule` picks the GPU. A pod that fits nowhere is never shown: it
    preempts lesser pods, waits or is refused.

    ## Reward
    The placement's fall in fragmentation, in GPUs (in cores, where there are none). In a fill, the
    last step corrects the sum to the first fragmentation less what is left idle. With arrivals and
    departures, each step also pays for the idle GPU-hours until the next. Each term is in `info`.

    ## Episode end
    A fill terminates after its last pod; `churn` and `replay` are truncated at their end. The last
    `info` adds `allocated_pct`, `fragmentation_pct`, `pods_refused`, `pods_preempted`, `wait_s`,
    `nodes_in_use`, `stranded_cpu_pct`, `stranded_memory_pct` and `masked_actions`.

    ## Options
    `scenario` (a name, a path or a `Scenario`), `split` (`train` or `test`), `overrides` (dotted
    scenario keys), `render_mode`, and any top-level scenario key, such as `device_rule`,
    `sample_nodes` or `pods={"file": path}`.
    """

    batch_type = PlaceBatch
    batch: PlaceBatch

    def reasons(self, pod: str | None = None) -> list[list[str]]:
        """For each node, why it refuses the present pod, or the one that is named."""
        return self.batch.reasons(0, pod)

    def explain(self, pod: str | None = None) -> str:
        """The same in one line, as kube-scheduler would say it."""
        return refusals.summary(self.reasons(pod))

    def fragmentation(self) -> dict[str, Floats]:
        """For each of the seven classes, the idle GPUs that each node has in it."""
        return self.batch.fragmentation(0)


class PlaceVectorEnv(VectorEnv):
    """Many `PlaceEnv`s in one set of arrays."""

    batch_type = PlaceBatch
