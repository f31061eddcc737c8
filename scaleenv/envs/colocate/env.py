"""The Gymnasium classes of `scaleenv/Colocate-v0`."""

from ...formats.tianchi.plans import format_plan
from ..single import SingleEnv
from ..vector import VectorEnv
from .batch import ColocateBatch


class ColocateEnv(SingleEnv):
    """Lay out services and batch jobs over a day, on few machines and under half of their CPU.

    A step decides one thing: where an unplaced instance goes, whether and where a placed one
    moves in this round, or the machine and start of a piece of a job.

    ## Observation
    The decision and the cluster, then a row for each candidate: its rise in score, its peak and
    mean load after, how the two curves fit together, and its memory and disk. All are in [-1, 1];
    `view(obs)` labels them.

    ## Action
    A candidate's number. Candidates are feasible, drawn at random and in no order of merit; for a
    placed instance the first is to stay. `action_masks()` is False past the last, and such an
    action stands for the first. With `action="direct"`: any machine, start and count.

    ## Reward
    The fall in the competition's score, less `unplaced_price` for each instance that is given up.
    Each term is in `info`.

    ## Episode end
    It terminates after the last round and the last job. The last `info` adds `score`,
    `starting_score`, `machines_used`, `cpu_pct`, `over_knee_pct`, `moves`, `pieces`,
    `unplaced_instances`, `unplaced_tasks` and `masked_actions`.

    ## Options
    `scenario` (a name, a path or a `Scenario`), `split` (`train` or `test`), `overrides` (dotted
    scenario keys), `render_mode`, and any top-level scenario key, such as `candidates`,
    `sample_machines` or `data={"tianchi": folder, "dataset": "e"}`.
    """

    batch_type = ColocateBatch
    batch: ColocateBatch

    def plan(self) -> str:
        """The decisions so far, as the text of a competition's plan."""
        return format_plan(self.batch.plan(0), self.batch.dataset(0))


class ColocateVectorEnv(VectorEnv):
    """Many `ColocateEnv`s in one set of arrays."""

    batch_type = ColocateBatch
