"""The Gymnasium classes of `scaleenv/Autoscale-v0`."""

from ..single import SingleEnv
from ..vector import VectorEnv
from .batch import AutoscaleBatch


class AutoscaleEnv(SingleEnv):
    """Choose each service's replica count, to serve its load on time with few idle cores.

    ## Observation
    A row of features in [-1, 1] for each service, flattened; `view(obs)` labels them. They hold
    usage-to-target ratios, ready, starting and pending replicas, recent load, latency against the
    SLO, the time since each direction's last change, the cooldown left, the time of day, the price
    of lateness, and what the load did next an hour, a day and a week ago.

    ## Action
    One for each service, by the option `action`:

    - `relative`: x0.5, x0.7, x0.8, x0.9, -1, hold (action 5), +1, x1.15, x1.3, x1.6 or x2.5.
    - `replicas`: the count itself.
    - `ratio`: a in [-1, 1] multiplies the count by 2.5 ** a.

    The bounds and the scenario's `guard` trim a change. One that they block altogether holds, and
    is False in `action_masks()`.

    ## Reward
    Core-seconds of work that arrived, less those of the replicas, less `late_weight` times those
    of late or dropped requests, less `reward.churn` for each replica added or removed; all over
    the work of the split's mean step, which is also the base of `cost_index`. With
    `reward.kind: efficiency`, the analyser's efficiency score replaces the first three, and with
    `reward=function`, your own. Each term is in `info`.

    ## Episode end
    Truncated after the scenario's `episode`. The last `info` adds `cost_index`, `replica_hours`,
    `late_pct`, `dropped_pct`, `p95_ms`, `scale_events`, `efficiency`, `masked_actions` and
    `load_index`.

    ## Options
    `scenario` (a name, a path or a `Scenario`), `split` (`train` or `test`), `overrides` (dotted
    scenario keys), `render_mode`, and any top-level scenario key, such as `action` or `guard`.
    """

    batch_type = AutoscaleBatch


class AutoscaleVectorEnv(VectorEnv):
    """Many `AutoscaleEnv`s in one set of arrays."""

    batch_type = AutoscaleBatch
