"""The Gymnasium classes of `scaleenv/Cluster-v0`."""

from typing import Any

from ..single import SingleEnv
from ..vector import VectorEnv
from .batch import ClusterBatch


class ClusterEnv(SingleEnv):
    """Run replicas, placement and node pools together, and pay for nodes and for late work.

    ## Observation
    That of `Provision-v0` (pending pods by cause, fragmentation, a row for each pool), then an
    outlook on the load and the room that is left, then that of `Autoscale-v0` (a row for each
    service). All are in [-1, 1]; `view(obs)` labels them.

    ## Action
    A `MultiDiscrete` of the roles that the option `control` names, in this order:

    - `replicas`: an `Autoscale-v0` action for each service.
    - `placement`: the scheduler's profile: spread, pack, least fragmentation or first fit.
    - `nodes`: 0 does nothing; 1 + p adds a node to pool p, and more while pods lack one;
      1 + pools + p drains its emptiest.

    The scenario's `controllers` run the rest, and `plug` hands a role to a trained policy. The
    masks of `action_masks()` are laid end to end; a masked action does nothing.

    ## Reward
    The price of the work that arrived, less the bill for the nodes, less `late_weight` times the
    price of late or dropped work; over the price of the work of the split's mean step, which is
    also the base of `cost_index`. Each term is in `info`.

    ## Episode end
    Truncated after the scenario's `episode`. The last `info` adds `cost_index`, `bill_index`,
    `replica_hours`, `late_pct`, `dropped_pct`, `p95_ms`, `scale_events`, `pending_pct`, `bill_usd`,
    `node_hours`, `launches`, `drains`, `nodes_lost`, `evictions`, `masked_actions` and
    `load_index`.

    ## Options
    `scenario` (a name, a path or a `Scenario`), `split` (`train` or `test`), `overrides` (dotted
    scenario keys), `render_mode`, and any top-level scenario key, such as `control`.
    """

    batch_type = ClusterBatch
    batch: ClusterBatch

    def plug(self, role: str, agent: Any, action: str = "relative") -> None:
        """Hand a role to an agent of `Autoscale-v0`, `Place-v0` or `Provision-v0`."""
        self.batch.plug(role, agent, action)


class ClusterVectorEnv(VectorEnv):
    """Many `ClusterEnv`s in one set of arrays."""

    batch_type = ClusterBatch
