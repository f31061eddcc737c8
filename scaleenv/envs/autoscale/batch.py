"""The autoscaling task on the batch core."""

from datetime import datetime
from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium import spaces

from ...control.guards import build_guard
from ...control.hpa.current import CurrentRule
from ...errors import InputError
from ...jit import Bools, Floats, Records
from ...model.contention import share_cpu
from ...model.mismatch import Factors, actual_specs, draw_factors, randomized
from ...model.monitoring import build_monitor
from ...model.replicas import scale
from ...model.seasons import set_past
from ...model.services import CLOCK, build_services
from ...model.specs import offer
from ...model.traffic import restart
from ...scenario.autoscale import AutoscaleScenario
from ...scenario.serving import Neighbours
from ...scenario.units import DAY
from ...workloads.demand import Demand
from ...workloads.streams import Episode, Split
from ..batch import Batch, by_service, check_memory
from ..features import labelled
from ..threads import spread
from . import drawing
from .accounts import LOG, QUANTITIES, TERMS, build_accounts, episode_metrics
from .actions import MODES, OUTCOME, action_space, decide, fill_masks
from .custom_reward import CustomReward
from .observation import FEATURES, build_trends, goal_feature
from .step import serve_and_report

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_TURNS = 16


class AutoscaleBatch(Batch):
    task = "autoscale"
    default_scenario = "autoscale/diurnal"
    terminates = False
    scenario: AutoscaleScenario

    def __init__(self, scenario: AutoscaleScenario, size: int, split: Split, record: bool) -> None:
        super().__init__(scenario, size, split, record)
        shape = (size, len(scenario.services))
        check_memory(*shape, scenario.steps, LOG.itemsize * record)
        self.names = [service.name for service in scenario.services]
        self.interval = scenario.interval
        self.demand = Demand(scenario.loads(), split, scenario.interval, scenario.steps)
        self.steps, self.notes = self.demand.steps, self.demand.notes
        self.rates = np.zeros((*shape, self.steps + 1))
        self.clocks = np.zeros(size, CLOCK)
        self.services = build_services(scenario, size)
        self.monitor = build_monitor(scenario, size)
        self.guard = build_guard(scenario.guard, scenario.interval, shape)
        self.trends = build_trends(scenario, self.demand.mean_rps, size)
        self.actions, self.targets = np.zeros(shape), np.zeros(shape, np.int64)
        self.outcomes = np.zeros(size, OUTCOME)
        self.work_factors = np.ones(size)  # of each episode's mismatch
        self.load_factors = np.ones(size)

        specs = self.services.specs
        self.contends, others = specs["contends"].any(), scenario.neighbours or Neighbours(busy=0)
        self.neighbours = (float(others.busy), float(others.spell))
        harder = scenario.mismatch.mean_work if scenario.mismatch else 1.0
        self.base_rps = self.demand.expected_rps() * harder
        base_cores = self.base_rps @ specs["work"] or specs["cpu"].sum()
        logged_steps = self.steps if record else 0
        self.accounts = build_accounts(scenario, base_cores * self.interval, size, logged_steps)
        self.term_names = TERMS[scenario.reward.kind] + QUANTITIES
        self.custom_reward = scenario.reward.function and CustomReward(scenario.reward.function)
        self.terms = np.zeros((size, len(self.term_names)))
        self.observations = np.zeros((size, len(specs) * len(FEATURES)), np.float32)
        self.observation_space = spaces.Box(-1.0, 1.0, self.observations.shape[1:], np.float32)
        self.set_action(scenario.action)
        self._scale, self._serve = spread(scale, size), spread(serve_and_report, size)

    def set_action(self, mode: str) -> None:
        self.mode, self.action_space = MODES.index(mode), action_space(mode, self.services.specs)

    @property
    def readings(self) -> Records:
        """[row, service]: all that a rule may look at."""
        return self.monitor.readings

    def current_rule(self) -> CurrentRule:
        rows = [self.scenario.services] * self.size
        return CurrentRule(rows, self.services.specs, self.interval, self.date)

    def date(self, row: int) -> datetime:
        return self.demand.date(self.episodes[row])

    def _begin(self, mask: Bools) -> None:
        self.restart(mask)
        # In turns, as the pods came over time: where nodes run out, each service has its share.
        turns = _TURNS if len(self.names) > 1 else 1
        for turn in range(1, turns + 1):
            scale(self.services, self.clocks, self.interval, -(self.targets * turn // -turns), mask)
        self.serve(mask)

    def restart(self, mask: Bools) -> None:
        """Draw the rows' episodes and fill `targets` with their first replica counts."""
        for row in np.flatnonzero(mask).tolist():
            episode, rates = self.episodes[row], self.rates[row]
            self.clocks[row] = (0, episode.key("pods"), self.demand.draw(episode, rates))
            self.readings["weekday"][row] = self.demand.time_of_week(episode) // DAY
            past = offer(self.services.specs, self.services.calls, self.demand.past(episode, rates))
            if factors := self._vary(row, episode):
                rates *= factors.load
                past *= factors.load
            set_past(self.monitor.seasons, row, past)
        pods = self.services.pods
        self.accounts.totals[mask] = pods.ledgers[mask] = pods.census[mask] = 0
        restart(self.services, self.clocks, self.rates, mask, self.targets)

    def _vary(self, row: int, episode: Episode) -> Factors | None:
        """Make the row's world differ from the scenario, if that asks for it."""
        scenario, services = self.scenario, self.services
        if scenario.randomize:
            factors, goal = randomized(episode, scenario.mismatch)
            self.accounts.prices["goal"][row] = goal = goal * scenario.late_weight
            self.trends["goal"][row] = goal_feature(goal)
        elif scenario.mismatch:
            factors = draw_factors(scenario.mismatch, episode)
        else:
            return None
        services.actual[row] = actual_specs(services.specs, services.calls, factors)
        self.load_factors[row] = factors.load
        self.work_factors[row] = factors.load * factors.cpu_per_request
        return factors

    def _redraw(self, row: int, future: Episode) -> None:
        self.clocks["key"][row], step = future.key("pods"), self.clocks["step"][row]
        self.demand.redraw(
            self.episodes[row], future, self.rates[row], step, self.load_factors[row]
        )

    def _take_reward_function(self) -> None:
        """Its `custom_reward` does, with a field for each service."""

    def _advance(self, actions: Any) -> None:
        self.decide(actions)
        self._scale(self.services, self.clocks, self.interval, self.targets, self.running)
        if not self.custom_reward:
            return self.serve(self.running)
        stepped, before = self.running.copy(), self.readings["replicas"].copy()
        self.serve(self.running)
        self.terms[stepped, 0] = self.custom_reward(self.services, self.monitor, before)[stepped]
        self.rewards[stepped] = self.terms[stepped, :2].sum(axis=1)

    def decide(self, actions: Any) -> None:
        """Turn actions into the `targets` that the guard grants."""
        self._take(actions, self.actions)
        wrong = decide(
            self.mode, self.actions, self.guard, self.services.specs, self.monitor.readings,
            self.running, self.targets, self.outcomes,
        )  # fmt: skip
        if wrong >= 0:
            raise InputError(f"action {self.actions[wrong]} is outside {self.action_space}")

    def serve(self, mask: Bools) -> None:
        if self.contends:
            share_cpu(self.services, self.clocks, self.interval, self.rates, self.neighbours, mask)
        self._serve(
            self.services, self.monitor, self.guard, self.accounts, self.clocks, self.rates,
            self.trends, self.outcomes, self.interval, mask, self.observations, self.terms,
            self.rewards,
        )  # fmt: skip

    def action_masks(self) -> Bools:
        space = self.action_space
        if not isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
            raise InputError(
                "a continuous action has no mask: pass action='relative' or 'replicas'"
            )
        width = space.n if isinstance(space, spaces.Discrete) else space.nvec.sum()
        masks = np.empty((self.size, width), np.bool_)
        fill_masks(self.mode, self.guard, self.services.specs, self.readings, masks)
        return masks

    def metrics(self, row: int) -> dict[str, float]:
        steps = int(self.clocks["step"][row])
        outside = self.rates[row, :, 1 : steps + 1].sum(axis=1) * self.interval
        return episode_metrics(self.accounts, self.services, row, outside, steps)

    def view(self, observation: Floats) -> dict[str, Floats]:
        return labelled(observation, (), FEATURES)

    def overlap(self) -> Floats:
        return self.demand.overlap(self.episodes)

    def history(self, row: int) -> dict[str, Any]:
        return by_service(self.accounts.log[row, : self.clocks["step"][row]], self.names)

    def draw(self, row: int, figure: "Figure") -> None:
        log = self.accounts.log[row, : self.clocks["step"][row]]
        specs, entries = self.services.specs, self.rates[row].any(axis=1)
        drawing.draw_timeline(figure, self.names, log, specs, entries, self.interval, self.steps)

    def describe(self, row: int) -> str:
        return drawing.describe(self.names, self.readings[row], self.monitor.truth[row])
