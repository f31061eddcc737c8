"""The reclaiming task on the batch core."""

from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium import spaces

from ...control.cores.regulator import build_regulator
from ...errors import InputError
from ...jit import Bools, Floats, Records
from ...model.core_pools import build_pools
from ...model.core_readings import READING
from ...model.services import CLOCK
from ...scenario.reclaim import ReclaimScenario
from ...workloads.demand import Demand
from ...workloads.streams import Episode, Split
from ..batch import Batch, by_service, check_memory
from ..features import labelled
from ..threads import spread
from . import drawing
from .accounts import LOG, build_accounts, episode_metrics, term_names
from .actions import DECISION, MODES, action_space, fill_masks, stating
from .observation import FEATURES, TREND
from .step import Tables, advance, begin

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class ReclaimBatch(Batch):
    task = "reclaim"
    default_scenario = "reclaim/shared-node"
    terminates = False
    scenario: ReclaimScenario

    def __init__(self, scenario: ReclaimScenario, size: int, split: Split, record: bool) -> None:
        super().__init__(scenario, size, split, record)
        self.names = [service.name for service in scenario.services]
        self.interval, count = scenario.interval, len(self.names)
        check_memory(size, count, scenario.steps, LOG.itemsize * record)
        self.demand = Demand(scenario.loads(), split, scenario.interval, scenario.steps)
        self.steps, self.notes = self.demand.steps, self.demand.notes
        self.pools, self.regulator = build_pools(scenario, size), build_regulator(scenario)

        specs = self.pools.specs
        base_cores = self.demand.expected_rps() @ specs["cpu_per_request"] or specs["min"].sum()
        logged = (size, self.steps if record else 0, count)
        self.tables = Tables(
            self.pools,
            self.regulator,
            build_accounts(scenario.late_weight, base_cores * self.interval, logged),
            clocks=np.zeros(size, CLOCK),
            rates=np.zeros((size, count, self.steps + 1)),
            readings=np.zeros((size, count), READING),
            trends=np.zeros((size, count), TREND),
            decisions=np.zeros((size, count), DECISION),
            scratch=np.zeros((size, count)),
        )
        self.term_names = term_names(self.names)
        self.terms = np.zeros((size, len(self.term_names)))
        self.observations = np.zeros((size, count * len(FEATURES)), np.float32)
        self.observation_space = spaces.Box(-1.0, 1.0, self.observations.shape[1:], np.float32)
        self.mode, self.actions = MODES.index(scenario.action), np.zeros((size, count))
        self.action_space = action_space(scenario.action, count, scenario.node.available)
        self._move = spread(advance, size)

    @property
    def readings(self) -> Records:
        """[row, pool]: all that a rule may look at."""
        return self.tables.readings

    @property
    def reserve(self) -> float:
        """What the regulator adds to each pool's raw requirement."""
        return float(self.regulator.settings["reserve"][0])

    def stating(self, raw: Floats) -> Floats:
        """[row, pool]: the continuous actions that state these raw requirements now."""
        return stating(raw, self.readings["size"], self.reserve, self.scenario.node.available)

    def _begin(self, mask: Bools) -> None:
        tables = self.tables
        for row in np.flatnonzero(mask):
            episode = self.episodes[row]
            time_of_day = self.demand.draw(episode, tables.rates[row])
            tables.clocks[row] = (0, episode.key("metrics"), time_of_day)
        tables.accounts.totals[mask] = 0
        begin(tables, mask, self.observations)

    def _redraw(self, row: int, future: Episode) -> None:
        clock = self.tables.clocks[row]
        clock["key"] = future.key("metrics")
        self.demand.redraw(self.episodes[row], future, self.tables.rates[row], clock["step"])

    def _advance(self, actions: Any) -> None:
        self._take(actions, self.actions)
        wrong = self._move(
            self.tables, self.mode, self.actions, self.running, self.running, self.observations,
            self.terms, self.rewards,
        )  # fmt: skip
        if wrong >= 0:
            raise InputError(f"action {self.actions[wrong]} is outside {self.action_space}")

    def action_masks(self) -> Bools:
        space = self.action_space
        if not isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
            raise InputError("a continuous action has no mask: pass action='relative' or 'cores'")
        choices = space.n if isinstance(space, spaces.Discrete) else space.nvec[0]
        masks = np.empty((*self.actions.shape, choices), np.bool_)
        fill_masks(self.mode, self.regulator, self.pools, self.readings, masks)
        return masks.reshape(self.size, -1)

    def metrics(self, row: int) -> dict[str, float]:
        return episode_metrics(self.tables.accounts, row, int(self.tables.clocks["step"][row]))

    def view(self, observation: Floats) -> dict[str, Floats]:
        return labelled(observation, (), FEATURES)

    def overlap(self) -> Floats:
        return self.demand.overlap(self.episodes)

    def history(self, row: int) -> dict[str, Any]:
        return by_service(self._log(row), self.names)

    def draw(self, row: int, figure: "Figure") -> None:
        drawing.draw_timeline(figure, self.scenario, self._log(row), self.steps)

    def describe(self, row: int) -> str:
        return drawing.describe(self.scenario, self.readings[row], self.pools.states[row])

    def _log(self, row: int) -> Records:
        return self.tables.accounts.log[row, : self.tables.clocks["step"][row]]
