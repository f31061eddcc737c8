"""A live cluster in the simulator's tables, and an agent's order of preference for its nodes."""

import json
import math
from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from scaleenv import InputError
from scaleenv.envs.place.batch import PlaceBatch
from scaleenv.envs.place.observation import HEAD, NODE_FEATURES
from scaleenv.formats.kubernetes import pod_keys
from scaleenv.jit import Bools, Ints, kernel
from scaleenv.model.arrivals import begin, start
from scaleenv.model.binding import roomy_devices, tightest_devices
from scaleenv.model.cluster import DRAINING, READY
from scaleenv.model.pods import Pods, create, grown
from scaleenv.scenario.nodes import NodeGroup
from scaleenv.scenario.place import Fill, PlaceScenario
from scaleenv.scenario.pods import PodClass
from scaleenv.scenario.validation import validate
from scaleenv.workloads.inventory import take_inventory

from ...baselines.base import Baseline
from ...core.episodes import Driver
from ...core.interface import Recipe, batch_of
from ...evaluation.recipes import resolve
from .api import Object
from .loading import make_env

Shape = str  # a pod's keys as JSON, which is cheap to compare

_SIZE = ("cpu", "memory", "gpus", "resources", "assumed_cpu", "assumed_memory")
# Rules about other pods are left out: kube-scheduler has applied them.
_WHERE = ("gpu_models", "node_selector", "node_affinity", "tolerations")
_UNUSUAL = 1e-12  # the weight of a live pod, which leaves the typical pods as they were in training
_REMEMBERED = 200
_FITS = NODE_FEATURES.index("fits")


def shape_of(pod: Object, placed: bool) -> Shape:
    """Of a pod that has its node, only the size matters."""
    keys, wanted = pod_keys(pod), _SIZE if placed else _SIZE + _WHERE
    return json.dumps({key: keys[key] for key in wanted if key in keys}, sort_keys=True)


@lru_cache(maxsize=2**14)
def class_of(shape: Shape) -> PodClass:
    keys = json.loads(shape) | {"name": "pod", "weight": _UNUSUAL}
    return validate(PodClass, keys, lambda _: "the pod")


class Ranker:
    def __init__(self, recipe: Recipe, scenario: Any) -> None:
        self.recipe, self.scenario = recipe, scenario
        self.usual = [
            PodClass.model_construct(
                **{key: getattr(pod, key) for key in ("name", "weight", *_SIZE, *_WHERE)}
            )
            for pod in take_inventory(scenario, "train").pods.classes
        ]
        self.nodes: Sequence[NodeGroup] = ()
        self.classes: dict[Shape, int] = {}
        self.lately: dict[Shape, None] = {}

    def show(
        self,
        nodes: Sequence[NodeGroup],
        placed: Sequence[tuple[Shape, str]],
        shape: Shape,
        feasible: Collection[str],
        pending: int = 0,
    ) -> None:
        """Fill the batch's observation. `placed` are the other pods, each with its node's name."""
        shapes = {shape, *(own for own, _ in placed)}
        if nodes != self.nodes or not shapes <= self.classes.keys():
            self._build(nodes, sorted(shapes.union(self.lately)))
        self.lately.pop(shape, None)
        self.lately = dict.fromkeys([*self.lately, shape][-_REMEMBERED:])
        batch, known = self.batch, [one for one in placed if one[1] in self.numbers]
        pods, ledger = batch.pods, batch.pods.ledgers[0]
        pods.table, pods.ledgers[:], pods.census[:] = grown(pods.table, len(known) + 1), 0, 0
        classes = np.array([*(self.classes[own] for own, _ in known), self.classes[shape]])
        ledger["main"], ledger["key"] = batch.main, batch.updates
        ledger["asked"] = batch.demand[classes].sum()
        is_open = np.array([node.name in feasible for node in nodes])
        begin(pods, 0)
        _bind_all(pods, classes, np.array([self.numbers[node] for _, node in known], int), is_open)
        ledger["waiting"] = pending + 1
        batch.cluster.nodes["phase"][0] = np.where(is_open, READY, DRAINING)
        batch.running[:] = True
        batch.report(batch.running)
        # A node whose pods ask for more than it now has is out of the observation's range.
        batch.observations.clip(-1, 1, out=batch.observations)

    def rank(self, most: int) -> list[str]:
        """The node that the agent takes, then the one that it takes without that, and so on."""
        batch, ranked = self.batch, []
        fits = batch.survey.choices["fits"][0]
        for _ in range(min(most, fits.sum())):
            batch.updates += 1
            node = int(np.ravel(Driver(self.agent, batch).act(batch.observations.copy()))[0])
            if not (0 <= node < len(fits) and fits[node]):
                break
            ranked.append(self.nodes[node].name)
            fits[node], batch.observations[0, HEAD + node * len(NODE_FEATURES) + _FITS] = False, 0
        return ranked

    def _build(self, nodes: Sequence[NodeGroup], shapes: Sequence[Shape]) -> None:
        usable = [pod for pod in self.usual if not pod.why_no_node(nodes)]
        if not usable:
            raise InputError(
                f"none of the scenario's pods fits any of the cluster's {len(nodes)} nodes; "
                "train on your own, with --nodes and --pods"
            )
        # With no GPU pod among the usual ones, CPU is what the agent packs, whatever else comes.
        counts_gpus = any(pod.gpus for pod in usable)
        offered = {name for node in nodes for name in node.resources}

        def as_seen(pod: PodClass) -> PodClass:
            resources = {name: n for name, n in pod.resources.items() if name in offered}
            return pod.model_copy(update={"gpus": pod.gpus * counts_gpus, "resources": resources})

        live = [as_seen(class_of(shape)) for shape in shapes]
        env = make_env(
            PlaceScenario.model_construct(
                device_rule=self.scenario.device_rule,
                arrivals=Fill(),
                nodes=tuple(nodes),
                pods=(*self.usual, *live),
            )
        )
        agent, batch = self.recipe.build(env), batch_of(env)
        assert isinstance(batch, PlaceBatch)
        if isinstance(agent, Baseline) or hasattr(agent, "policy"):
            self.recipe = resolve(agent, batch.scenario)  # from now on, whatever befalls its folder
        self.agent, self.batch, self.nodes = agent, batch, nodes
        self.numbers = {node.name: number for number, node in enumerate(nodes)}
        self.classes = {shape: i for i, shape in enumerate(shapes, start=len(self.usual))}


@kernel
def _bind_all(pods: Pods, classes: Ints, nodes: Ints, is_open: Bools) -> None:
    """The last pod is left pending. A node whose pods hold more GPUs than it has is closed."""
    for number, node in enumerate(nodes):
        wanted, devices = pods.cluster.classes[classes[number]], pods.cluster.devices[0, node]
        if roomy_devices(devices, wanted.share)[0] < wanted.devices:
            is_open[node] = False
        else:
            row = create(pods, 0, classes[number])
            start(pods, 0, row, node, tightest_devices(devices, wanted), math.inf)
    pods.ledgers[0].current = create(pods, 0, classes[-1])
