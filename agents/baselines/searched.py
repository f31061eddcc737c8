"""`searched`: a linear score of each row, whose weights the cross-entropy method finds."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from scaleenv import Scenario, load_scenario
from scaleenv.envs.cluster import batch as cluster
from scaleenv.envs.colocate import observation as colocate
from scaleenv.envs.place import observation as place
from scaleenv.envs.provision import observation as pools
from scaleenv.jit import Floats, Ints, kernel, single
from scaleenv.plugins import fingerprint
from scaleenv.scenario.validation import validate

from ..core.episodes import SEARCH_SEED
from ..core.identity import cached
from ..core.interface import make_batch
from ..core.runs import Layout
from ..core.settings import Search, default_search
from ..core.terminal import console, progress_bar
from .base import Baseline

_FIRST_SPREAD, _LEAST_SPREAD = 0.4, 0.04
_ELITE, _PACE = 0.25, 0.7
_SHORTEST_EPISODE = 100  # the pods that one counts for, since a reset has its own cost


@dataclass(frozen=True)
class LinearPolicy:
    """Weights are [kind of action, 1 + head, row]: a row's are linear in the head."""

    layout: Layout
    # For each kind of action: what is searched, as `feature` or `context*feature`, and from where.
    guesses: tuple[Mapping[str, float], ...]
    sharpness: float  # at which a softmax of its scores plays nearly as it does
    units: Mapping[str, float] = field(default_factory=dict)  # what a weight of 1 counts for
    fixed: tuple[str, ...] = ()
    waits: bool = False  # whether the first action is to do nothing, which scores 0

    @property
    def kinds(self) -> int:
        return len(self.guesses)

    def scales(self) -> Floats:
        return np.array([self.units.get(name, 1.0) for name in self.layout.row], np.float32)

    def first_guess(self) -> tuple[Floats, Floats]:
        """The weights, and 1 for each that may move."""
        contexts, row = ("", *self.layout.head), self.layout.row
        guess, free = np.zeros((2, self.kinds, len(contexts), len(row)))
        for kind, named in enumerate(self.guesses):
            for name, weight in named.items():
                context, _, feature = name.rpartition("*")
                at = kind, contexts.index(context), row.index(feature)
                guess[at], free[at] = weight, name not in self.fixed
        return guess, free

    def choices(self, batch: Any, weights: Floats) -> Ints:
        """Each row's action under its own weights, which are scaled already."""
        seen = batch.observations
        seen = seen.take(batch.node_columns, axis=1) if batch.task == "cluster" else seen
        best = np.full(batch.size, -np.inf, np.float32)
        if self.waits:
            best[batch.pools.masks()[:, 0]] = 0
        choices, room = np.zeros(batch.size, np.int64), np.zeros(weights.shape[-1], np.float32)
        _choose(seen, weights, int(self.waits), room, best, choices)
        return choices


def _free(names: str, context: str = "") -> dict[str, float]:
    return {f"{context}*{name}".lstrip("*"): 0.0 for name in names.split()}


def _by(feature: str, contexts: str) -> dict[str, float]:
    return {f"{context}*{feature}": 0.0 for context in contexts.split()}


NODES = LinearPolicy(
    Layout(head=place.POD_FEATURES + place.TOTAL_FEATURES, row=place.NODE_FEATURES),
    # Roughly FGD.
    (dict.fromkeys(place.NODE_FEATURES[1:], 0.0) | {"fragmentation_change": -1, "position": -0.1},),
    sharpness=25,
)
POOLS = LinearPolicy(
    Layout(head=pools.TOTAL_FEATURES, row=pools.POOL_FEATURES),
    (
        {"can_add": -1, "takes_any": 2.5, "worth_for_price": 1, "overspend": -0.5, "replaces": 2}
        | {"spare*can_add": -1, "booting*can_add": -0.5, "dearness": -0.5}
        | _free("takes takes_all leaves_little cpu_waste memory_waste price_share size")
        | _by("can_add", "demand_trend demand_peak"),
        {"utilization": -0.5, "quiet": 0.3, "spare_after": 1, "unserved*can_drain": -2}
        | _free("can_drain evicts dearness since_launch*can_drain")
        | _by("can_drain", "demand_trend demand_peak"),
    ),
    sharpness=15,
    waits=True,
)
CLUSTER_POOLS = LinearPolicy(
    Layout(head=cluster.NODES_HEAD, row=cluster.NODES_ROW),
    (
        {"can_add": -0.7, "takes_any": 3, "worth_for_price": 1, "dearness": -1, "room": -0.7}
        | {"price_share": -0.5}
        | _free("spot size")
        | _by("can_add", "asked nodes_to_load load_now load_10m load_ahead late booting"),
        {"room_after": 1.5, "strain": -1, "quiet": 0.3, "unserved*can_drain": -2}
        | _free("can_drain utilization evicts dearness price_share")
        | _by("can_drain", "nodes_to_load load_now load_10m load_ahead since_launch since_drain"),
    ),
    sharpness=40,
    waits=True,
)
CANDIDATES = LinearPolicy(
    Layout(head=colocate.HEAD_FEATURES, row=colocate.CANDIDATE_FEATURES),
    # The greedy rule on the true score.
    (
        dict.fromkeys(colocate.CANDIDATE_FEATURES[1:-1], 0.0)
        | {"rise": -1, "opens": -1}
        | _free("opens early_rise overflow peak_after mean_after tenants delay", "running")
        | _free("opens early_rise excess overflow mean_after tenants", "last_round")
        | _free("opens mean_after", "pressure")
        | _free("opens excess mean_after tenants size memory_after deviation_after", "cpu")
        | _free("tenants size deviation_after", "cpu_deviation")
        | _free("size memory_after mean_after", "memory"),
    ),
    sharpness=1000,
    # Such that each feature sways a choice about as much.
    units=dict.fromkeys(colocate.CANDIDATE_FEATURES, 0.03)
    | {"opens": 0.15, "rise": 1, "early_rise": 0.6, "stand_in_rise": 0.1, "cpu_taken": 0.2}
    | {"memory_taken": 0.1, "stays": 0.005, "correlation": 0.005, "delay": 0.05}
    | {"excess": 0.3, "overflow": 0.4},
    fixed=("rise",),
)


@kernel
def _choose(
    observations: Floats, weights: Floats, first: int, own: Floats, best: Floats, choices: Ints
) -> None:
    """A row's first features say which of its actions are allowed. `own` is room to work in."""
    kinds, head, width = weights.shape[1], weights.shape[2] - 1, weights.shape[3]
    rows = (observations.shape[1] - head) // width
    for env, seen in enumerate(observations):
        for kind in range(kinds):
            for i in range(width):
                own[i] = weights[env, kind, 0, i]
            for context in range(head):
                for i in range(width):
                    own[i] += seen[context] * weights[env, kind, 1 + context, i]
            for number in range(rows):
                row, score = seen[head + number * width :], single(0)
                for i in range(width if row[kind] > 0 else 0):
                    score += row[i] * own[i]
                if row[kind] > 0 and score > best[env]:
                    best[env], choices[env] = score, first + kind * rows + number


def search(
    form: LinearPolicy,
    batch: Any,
    budget: Search,
    loss: Callable[[Mapping[str, float]], float],
    act: Callable[[Ints], Any] = lambda choices: choices,
    verbose: bool = False,
) -> Floats:
    """Each row of the batch is a candidate. Those of a generation all play the same episodes."""
    batch.seed([SEARCH_SEED + (budget.seed << 64)] * batch.size)
    (mean, free), rng = form.first_guess(), np.random.default_rng(budget.seed)
    spread = _FIRST_SPREAD * free
    with progress_bar("searching weights", budget.generations, verbose) as show:
        for generation in range(1, budget.generations + 1):
            candidates = mean + spread * rng.standard_normal((batch.size, *mean.shape))
            scaled = (candidates * form.scales()).astype(np.float32)
            losses, spent = np.zeros(batch.size), 0
            while spent < (budget.pods or budget.episodes):
                batch.reset()
                returns, steps = np.zeros(batch.size), 0
                while (running := batch.running.copy()).any():
                    batch.step(act(form.choices(batch, scaled)))
                    returns, steps = returns + batch.rewards * running, steps + 1
                losses += [loss(batch.metrics(i) | {"return": r}) for i, r in enumerate(returns)]
                spent += max(batch.pods.ledgers["pods"][0], _SHORTEST_EPISODE) if budget.pods else 1
            best = candidates[np.argsort(losses, kind="stable")[: max(int(_ELITE * batch.size), 2)]]
            # Measured from the old mean, the spread stays wide along the way that the mean moves.
            scatter = np.sqrt(np.mean((best - mean) ** 2, axis=0))
            spread = np.maximum(spread + _PACE / 2 * (scatter - spread), _LEAST_SPREAD * free)
            mean = mean + _PACE * (best.mean(axis=0) - mean)
            show(generation)
    return mean


class Searched(Baseline):
    """Its options are the search's budget. The weights that it finds are cached."""

    form: ClassVar[LinearPolicy]

    def __init__(self, batch: Any, options: Floats) -> None:
        super().__init__(batch, options)
        scaled = (options * self.form.scales()).astype(np.float32)
        self.weights = np.repeat(scaled[None], batch.size, axis=0)

    @staticmethod
    def loss(metrics: Mapping[str, float]) -> float:
        return metrics["cost_index"]

    @staticmethod
    def sampled(scenario: Any, nodes: int) -> Scenario:
        """The scenario on a sample of at most this many of its nodes."""
        return scenario

    @classmethod
    def parse(cls, name: str, options: Mapping[str, Any], scenario: Any) -> Floats:
        budget = validate(Search, default_search(scenario) | {**options}, lambda _: f"agent {name}")
        world = load_scenario(scenario, cls.env_options)
        world = cls.sampled(world, budget.nodes) if budget.nodes else world

        def searched() -> Floats:
            batch = make_batch(world, budget.population)
            return search(cls.form, batch, budget, cls.loss, verbose=console.is_terminal)

        code = [*map(fingerprint, world.code())]
        return cached([cls.__name__, world.identity(), budget.model_dump(), code], searched)

    @staticmethod
    def note(options: Any) -> str:
        return "linear weights, searched on the training split"

    def decide(self) -> Ints:
        return self.form.choices(self.batch, self.weights)


class SearchedPlacer(Searched):
    form = NODES

    @staticmethod
    def loss(metrics: Mapping[str, float]) -> float:
        return -metrics["allocated_pct"]

    @staticmethod
    def sampled(scenario: Any, nodes: int) -> Scenario:
        return load_scenario(scenario, {"sample_nodes": min(scenario.sample_nodes or nodes, nodes)})


class SearchedProvisioner(Searched):
    form, env_options = POOLS, {"action": "pool"}


class SearchedInCluster(Searched):
    form = CLUSTER_POOLS


class SearchedColocator(Searched):
    form, env_options = CANDIDATES, {"action": "candidate"}

    @staticmethod
    def loss(metrics: Mapping[str, float]) -> float:
        return metrics["score"]

    @staticmethod
    def sampled(scenario: Any, nodes: int) -> Scenario:
        if (scenario.episode_machines() or nodes + 1) <= nodes:
            return scenario
        return load_scenario(scenario, {"sample_machines": nodes})
