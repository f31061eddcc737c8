"""The co-location task on the batch core."""

from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium import spaces

from ...errors import InputError
from ...formats.tianchi.dataset import MINUTES, SLOTS, DataSet
from ...formats.tianchi.plans import Plan
from ...jit import Bools, Floats
from ...model.cluster import CPU
from ...model.colocation.score import KNEE
from ...model.colocation.state import RUN, build_state
from ...model.colocation.tables import by_minute, by_slot, machine_kinds, refine
from ...model.colocation.worlds import world_of
from ...scenario.colocate import ColocateScenario
from ...workloads.colocation.samples import Sample, Sampler, as_dataset
from ...workloads.streams import Episode, Split
from ..afterstates import Afterstates
from ..batch import Batch
from ..features import labelled
from ..threads import spread
from . import afterstates, agenda, drawing
from .observation import CANDIDATE_FEATURES, HEAD, HEAD_FEATURES, WIDTH, present
from .orders import Candidates, Direct
from .step import ENTRY, TERMS, TERMS_OF_PLAY, carry_out

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MAX_MACHINES_IN_ALL = 200_000
_KINDS = np.array(["place", "migrate", "run", ""], object)


class ColocateBatch(Batch):
    task = "colocate"
    default_scenario = "colocate/small"
    term_names = TERMS
    terminates = True
    scenario: ColocateScenario

    def __init__(self, scenario: ColocateScenario, size: int, split: Split, record: bool) -> None:
        super().__init__(scenario, size, split, record)
        self.data = data = world_of(scenario, split)
        self.sampler = sampler = Sampler(data, scenario.episode_machines())
        if size * sampler.machines > _MAX_MACHINES_IN_ALL:
            raise InputError(
                f"{size:,} episodes of {sampler.machines:,} machines side by side are over the "
                f"limit of {_MAX_MACHINES_IN_ALL:,} machines; take fewer, or set sample_machines"
            )
        self.kinds, self.slots = machine_kinds(data)[1], by_slot(data, size, sampler.machines)
        self.minutes = by_minute(self.slots, data.jobs)
        self.state = build_state(data, sampler, size, scenario.rounds, scenario.piece)
        overlap = data.rules == "semifinal"
        self.play = np.array([(scenario.rounds, overlap, scenario.unplaced_price)], TERMS_OF_PLAY)
        self.samples: dict[int, Sample] = {}
        self.first_scores, self.terms = np.zeros(size), np.zeros((size, len(TERMS)))
        most_steps = self.state.moves.shape[1] + sampler.most_pieces + 1
        self.log = np.zeros((size, most_steps * record), ENTRY)

        self.orders = (Direct if scenario.action == "direct" else Candidates)(self)
        self.decks, self.action_space = (
            np.zeros((size, sampler.machines), np.int64),
            self.orders.space,
        )
        self.observations = np.zeros((size, HEAD + self.orders.offers.shape[1] * WIDTH), np.float32)
        self.observation_space = spaces.Box(-1.0, 1.0, self.observations.shape[1:], np.float32)
        self._show = spread(present, size)
        total = self.state.curves.sum(axis=0)
        self._usual_day = (total - total.mean()) / (total.std() + np.float32(1e-6))

    def _begin(self, mask: Bools) -> None:
        for row in np.flatnonzero(mask).tolist():
            sample = self.samples[row] = self.sampler.draw(self.episodes[row].rng("machines"))
            self.slots.nodes["kind"][row] = self.kinds[sample.machines]
            agenda.begin(self.state, self.slots, row, self.data, sample)
            self.state.ledgers["key"][row] = self.episodes[row].key("luck")
            self.first_scores[row] = self.state.ledgers["score"][row]
            self.decks[row] = np.arange(self.sampler.machines)
            self._fill_agenda(row)
        self._present(mask)

    def _redraw(self, row: int, future: Episode) -> None:
        """The day is known in advance, so only the candidates' luck is left."""
        self.state.ledgers["key"][row] = future.key("luck")

    def _advance(self, actions: Any) -> None:
        orders, stepped, ledgers = self.orders.take(actions), self.running, self.state.ledgers
        if carry_out(
            self.state, self.slots, self.minutes, self.play, orders, stepped, self.log, self.terms,
            self.rewards,
        ):  # fmt: skip
            stepped = stepped.copy()
            for row in np.flatnonzero(stepped & (ledgers["cursor"] >= ledgers["items"])).tolist():
                agenda.end_round(self.state, self.slots, row, len(self.samples[row].instances))
                self.running[row] = self._fill_agenda(row)
        self._present(stepped)

    def _fill_agenda(self, row: int) -> bool:
        """Whether anything is left to decide."""
        sample, ledger = self.samples[row], self.state.ledgers[row]
        items = sample.tasks[:0]
        if not len(sample.instances):
            ledger["round"] = max(ledger["round"], self.scenario.rounds)
        if ledger["round"] < self.scenario.rounds:
            items = agenda.instance_order(
                self.state, row, len(sample.instances), self.scenario.order
            )
        elif ledger["round"] == self.scenario.rounds and len(items := sample.tasks):
            refine(self.slots, self.minutes, row)
        agenda.set_agenda(self.state, row, items)
        return len(items) > 0

    def _present(self, mask: Bools) -> None:
        self._show(
            self.state, self.slots, self.minutes, self.scenario.rounds, mask, self.decks,
            self.orders.offers, self.orders.offered, self.observations,
        )  # fmt: skip

    def action_masks(self) -> Bools:
        return self.orders.masks()

    def dataset(self, row: int) -> DataSet:
        """The row's episode as it began."""
        return as_dataset(self.data, self.samples[row])

    def plan(self, row: int) -> Plan:
        """The row's decisions so far, for its `dataset`."""
        ledger = self.state.ledgers[row]
        pieces = self.state.pieces[row, : ledger["pieces"]].copy()
        pieces["task"] = np.searchsorted(self.samples[row].tasks, pieces["task"])
        return Plan(self.state.moves[row, : ledger["moves"]].copy(), pieces)

    def cpu_shares(self, row: int) -> Floats:
        """[machine, slot], with the jobs' mean in each slot."""
        if not self.state.ledgers["pieces"][row]:
            return self.state.shares[row]
        free = self.minutes.free[row, :, CPU].reshape(-1, SLOTS, MINUTES // SLOTS).mean(axis=2)
        return 1 - free / self.state.machines["capacity"][row, :, None]

    def used(self, row: int) -> Bools:
        return self.state.machines["tenants"][row] + self.state.machines["pieces"][row] > 0

    def metrics(self, row: int) -> dict[str, float]:
        ledger, cores = self.state.ledgers[row], self.state.machines["cores"][row, self.used(row)]
        shares, unplaced = (
            self.cpu_shares(row)[self.used(row)],
            ("unplaced_instances", "unplaced_tasks"),
        )
        figures = {
            "score": ledger["score"]
            + self.scenario.unplaced_price * sum(ledger[key] for key in unplaced),
            "starting_score": self.first_scores[row],
            "machines_used": ledger["used"],
            "cpu_pct": 100 * (cores * shares.mean(axis=1)).sum() / max(cores.sum(), 1e-9),
            "over_knee_pct": 100 * np.count_nonzero(shares > KNEE + 1e-6) / max(shares.size, 1),
            "moves": ledger["moves"],
            "pieces": ledger["pieces"],
            **{key: ledger[key] for key in unplaced},
            "masked_actions": ledger["masked"],
        }
        return {name: float(value) for name, value in figures.items()}

    def view(self, observation: Floats) -> dict[str, Floats]:
        if np.shape(observation)[-1] == HEAD:
            return {name: observation[..., i] for i, name in enumerate(HEAD_FEATURES)}
        return labelled(observation, HEAD_FEATURES, CANDIDATE_FEATURES)

    def clock(self) -> Floats:
        """Hundredths of a round, so that a discount means the same at any size."""
        ledgers = self.state.ledgers
        return 100 * (ledgers["round"] + ledgers["cursor"] / np.maximum(ledgers["items"], 1))

    def afterstates(self) -> Afterstates:
        nodes = np.zeros((*self.state.machines.shape, afterstates.WIDTH), np.float32)
        pair = np.zeros((2, *self.orders.offers.shape[:2], afterstates.WIDTH), np.float32)
        states = Afterstates(nodes, *pair)
        afterstates.describe(
            self.state, self.minutes, self.slots.allocatable, self._usual_day, self.orders.offers,
            self.orders.offered, self.observations, states,
        )  # fmt: skip
        return states

    def history(self, row: int) -> dict[str, Any]:
        log, sample = self.log[row, : self.state.ledgers["steps"][row]], self.samples[row]
        instances = np.array(self.data.instances, object)[sample.instances]
        items = np.concatenate([instances, np.array([*self.data.jobs.names, ""], object)])
        machines = np.append(np.array(self.data.machines, object)[sample.machines], "")
        return {
            "step": np.arange(len(log)),
            "decision": _KINDS[log["kind"]],
            "round": log["round"] + 1,
            "item": items[log["item"] + len(instances) * (log["kind"] == RUN)],
            "machine": machines[log["machine"]],
            "score": log["score"],
        }

    def draw(self, row: int, figure: "Figure") -> None:
        drawing.draw_day(figure, self, row)

    def describe(self, row: int) -> str:
        return drawing.describe(self, row)
