"""The placement task on the batch core."""

from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium import spaces

from ...control.placement.survey import DEVICE_RULES, build_survey
from ...errors import InputError, suggest
from ...jit import Bools, Floats, Ints
from ...model import refusals
from ...model.arrivals import ARRIVAL, begin
from ...model.cluster import CPU, GPU, build_cluster, node_kinds, resource_names
from ...model.fragmentation import CLASSES, breakdown
from ...model.pods import NOBODY, RUNNING, VACANT, build_pods, grown
from ...scenario.place import Fill, PlaceScenario, Replay
from ...scenario.pods import DEVICE
from ...scenario.units import HOUR, MINUTE
from ...workloads.inventory import take_inventory
from ...workloads.pod_streams import PodStreams, Stream, draw_nodes, outliving
from ...workloads.streams import Episode, Split
from ..afterstates import Afterstates
from ..batch import Batch
from ..features import labelled
from ..threads import spread
from . import afterstates, drawing
from .accounts import ACCOUNT, LOGGED, TERMS, episode_metrics
from .observation import (
    HEAD,
    NODE_FEATURES,
    POD_FEATURES,
    TOTAL_FEATURES,
    build_scales,
)
from .step import place, report

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MAX_NODES_IN_ALL = 2_000_000


class PlaceBatch(Batch):
    task = "place"
    default_scenario = "place/gpu-sharing"
    term_names = TERMS
    scenario: PlaceScenario

    def __init__(self, scenario: PlaceScenario, size: int, split: Split, record: bool) -> None:
        super().__init__(scenario, size, split, record)
        inventory = take_inventory(scenario, split)
        self.groups, self.classes = inventory.nodes, inventory.pods.classes
        self.kinds, self.notes = node_kinds(self.groups), inventory.notes
        nodes = min(scenario.sample_nodes or len(self.kinds), len(self.kinds))
        if size * nodes > _MAX_NODES_IN_ALL:
            raise InputError(
                f"{size:,} episodes of {nodes:,} nodes side by side are over the limit of "
                f"{_MAX_NODES_IN_ALL:,} nodes; take fewer, or set sample_nodes"
            )
        self.resources = resource_names(self.groups, self.classes)
        self.cluster = build_cluster(self.groups, self.classes, size, nodes)
        requests = self.cluster.requests[:, :, 0] * inventory.placeable[:, None]
        self.main = GPU if requests[:, GPU].any() else CPU
        if not requests[:, self.main].any():
            source = getattr(scenario.pods, "file", "pods")
            raise InputError(f"{source}: no pod that fits a node asks for a GPU or for CPU")
        self.streams = PodStreams(inventory.pods, scenario.arrivals, requests[:, self.main])
        self.terminates = isinstance(scenario.arrivals, Fill)
        self.pods, self.arrivals = build_pods(self.cluster), np.zeros((size, 0), ARRIVAL)
        self.demand = self.streams.demand.copy()
        rule = DEVICE_RULES.index(scenario.device_rule)
        self.survey = build_survey(self.pods, self.classes, self.main, rule)
        chances = self.streams.chances * inventory.placeable
        counts = np.bincount(self.kinds)
        self.scales = build_scales(self.cluster, counts, chances / chances.sum(), self.main)
        self.accounts, self.log = np.zeros(size, ACCOUNT), np.zeros((size, 0), ACCOUNT)
        self.credits = np.zeros((size, nodes))  # see `_credit`
        self._report = spread(report, size)

        self.actions, self.terms = np.zeros(size), np.zeros((size, len(TERMS)))
        self.observations = np.zeros((size, HEAD + nodes * len(NODE_FEATURES)), np.float32)
        self.observation_space = spaces.Box(-1.0, 1.0, self.observations.shape[1:], np.float32)
        self.action_space = spaces.Discrete(nodes)

    def _begin(self, mask: Bools) -> None:
        for table in (self.accounts, self.pods.ledgers, self.pods.census, self.credits):
            table[mask] = 0
        for row in np.flatnonzero(mask).tolist():
            episode, nodes = self.episodes[row], self.cluster.nodes[row]
            rng = episode.rng("nodes and pods")
            nodes["kind"] = draw_nodes(self.kinds, len(nodes), rng)
            capacity = self.cluster.allocatable[nodes["kind"], self.main].sum()
            stream = self.streams.draw(capacity, rng)
            ledger = self.pods.ledgers[row]
            self._expect(row, stream)
            ledger["key"], ledger["main"] = episode.key("luck"), self.main
            begin(self.pods, row)
        self.report(mask)

    def _expect(self, row: int, stream: Stream) -> None:
        """These pods come after those that have arrived."""
        ledger = self.pods.ledgers[row]
        count = ledger["arrived"] + len(stream.classes)
        self.pods.table, self.arrivals = grown(self.pods.table, count), grown(self.arrivals, count)
        own = self.arrivals[row, ledger["arrived"] : count]
        own["pod_class"], own["arrives"], own["lifetime"] = stream[:3]
        ledger["end"], ledger["patience"], ledger["pods"] = stream.end, stream.patience, count

    def _redraw(self, row: int, future: Episode) -> None:
        ledger, rng = self.pods.ledgers[row], future.rng("pods")
        ledger["key"], capacity = future.key("luck"), ledger["capacity"][self.main]
        self._expect(row, self.streams.after(ledger["now"], ledger["asked"], capacity, rng))
        if self.terminates:
            return
        pods = self.pods.table[row, : ledger["rows"]]
        here = np.flatnonzero(pods["phase"] != VACANT)
        lifetimes, numbers = self.arrivals["lifetime"][row], pods["number"][here]
        runs = pods["phase"][here] == RUNNING
        ages = np.where(runs, lifetimes[numbers] - (pods["leaves"][here] - ledger["now"]), 0)
        usual, pool = self.streams.lifetimes(rng)
        own = usual[pods["pod_class"][here]]
        lifetimes[numbers] = own * outliving(ages / own, pool, rng)
        pods["leaves"][here[runs]] = leaves = (ledger["now"] + lifetimes[numbers] - ages)[runs]
        ledger["next_leaves"] = leaves.min(initial=np.inf)

    def _advance(self, actions: Any) -> None:
        self._take(actions, self.actions)
        stepped = np.flatnonzero(self.running) if self.record else None
        wrong = place(self.survey, self.arrivals, self.accounts, self.actions, self.running)
        if wrong >= 0:
            raise InputError(f"action {self.actions[wrong]} is outside {self.action_space}")
        if not self.terminates:
            self._credit()
        self.report(self.running)
        if stepped is not None:
            self._write_log(stepped)

    def _credit(self) -> None:
        """A node earns a pod's hours, over the number of nodes that could have taken it."""
        rows = np.flatnonzero(self.running & (self.accounts["node"] != NOBODY))
        ledgers, placed = self.pods.ledgers[rows], self.accounts[rows]
        hours = np.minimum(placed["lifetime"], ledgers["end"] - ledgers["now"]) / HOUR
        others = self.survey.choices["fits"][rows].sum(axis=1)
        pods = self.demand[placed["pod_class"]] * self.scales.amounts["per_pod"]
        self.credits[rows, placed["node"]] += pods * hours / others

    def report(self, mask: Bools) -> None:
        """Fill the observations for each ledger's `current` pod, or else for the next."""
        self._report(
            self.survey, self.arrivals, self.demand, self.scales, self.accounts,
            self.terminates, mask, self.observations, self.terms, self.rewards,
        )  # fmt: skip

    def _write_log(self, rows: Ints) -> None:
        steps = self.accounts["steps"]
        self.log = grown(self.log, max(steps.max(), self.pods.ledgers["pods"].max()))
        self.log[rows, steps[rows] - 1] = self.accounts[rows]

    def pod_classes(self) -> Ints:
        """[row]: the class of the pod that is to be placed, or NOBODY."""
        current = self.pods.ledgers["current"]
        if not self.pods.table.size:
            return current
        classes = self.pods.table["pod_class"][np.arange(self.size), current]
        return np.where(current == NOBODY, NOBODY, classes)

    def action_masks(self) -> Bools:
        # With no pod to place, any action does the same.
        return self.survey.choices["fits"] | (self.pods.ledgers["current"] == NOBODY)[:, None]

    def reasons(self, row: int, pod: str | None) -> list[list[str]]:
        """Why each node refuses the present pod, or one of the class that is named."""
        names = [one.name for one in self.classes]
        if pod is not None and pod not in names:
            raise InputError(f"no pod is named {pod!r}; {suggest(pod, names[:50])}")
        pod_class = int(self.pod_classes()[row]) if pod is None else names.index(pod)
        if pod_class == NOBODY or not self.updates:
            raise InputError("no pod is being placed: reset the environment, or name a pod")
        return refusals.reasons(self.cluster, row, pod_class, self.resources)

    def fragmentation(self, row: int) -> dict[str, Floats]:
        """For each class, the idle GPUs that each node has in it."""
        amounts = breakdown(self.cluster, self.survey.typical, row) / DEVICE
        return {name: amounts[:, i] for i, name in enumerate(CLASSES)}

    def metrics(self, row: int) -> dict[str, float]:
        return episode_metrics(
            self.accounts[row], self.pods, self.survey.typical, row, self.terminates
        )

    def view(self, observation: Floats) -> dict[str, Floats]:
        return labelled(observation, POD_FEATURES + TOTAL_FEATURES, NODE_FEATURES)

    def clock(self) -> Floats:
        """Minutes. A fill takes no time."""
        return self.pods.ledgers["now"] * (not self.terminates) / MINUTE

    def afterstates(self) -> Afterstates:
        nodes, after = np.zeros((2, *self.cluster.nodes.shape, afterstates.WIDTH), np.float32)
        states = Afterstates(nodes, nodes, after)
        afterstates.describe(
            self.survey, self.scales, not self.terminates, self.observations, states
        )
        if not self.terminates:  # a small pod always finds a node, so idle time says little
            nodes[..., 0] = after[..., 0] = -self.credits
        return states

    def overlap(self) -> Floats:
        """Replays differ only in the order of their nodes."""
        replayed = isinstance(self.scenario.arrivals, Replay)
        return np.ones((self.size, self.size)) if replayed else super().overlap()

    def history(self, row: int) -> dict[str, Any]:
        log = self.log[row, : self.accounts["steps"][row]]
        names = np.array([*(pod.name for pod in self.classes), ""], object)
        columns = {name: log[name] for name in LOGGED}
        return {"step": np.arange(len(log)), "pod": names[log["pod_class"]], **columns}

    def draw(self, row: int, figure: "Figure") -> None:
        drawing.draw_cluster(figure, self, row)

    def describe(self, row: int) -> str:
        return drawing.describe(self, row)
