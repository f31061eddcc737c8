"""A placement scenario's nodes and pods, whether it lists them, names files or generates them."""

import warnings
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ..caches import read_once
from ..errors import InputError, InputWarning
from ..formats.pod_lists import PodList, room_beside
from ..jit import Bools, Ints
from ..scenario.nodes import NodeGroup
from ..scenario.place import File, GeneratedPods, PlaceScenario, Replay
from .gpu_mix import generate_classes
from .streams import TRAINING_SHARE, Split

_MOST_WARNINGS = 10
_MAX_PAIRS = 5_000_000


@dataclass(frozen=True)
class Inventory:
    nodes: tuple[NodeGroup, ...]
    pods: PodList
    placeable: Bools  # [pod class]: whether some empty node would take it
    notes: list[str]


def take_inventory(scenario: PlaceScenario, split: Split) -> Inventory:
    pods = _pods_of(scenario, split)
    nodes = _beside_residents(nodes_of(scenario), pods)
    if len(nodes) * len(pods.classes) > _MAX_PAIRS:
        raise InputError(
            f"{len(nodes):,} kinds of node times {len(pods.classes):,} kinds of pod "
            f"are over the limit of {_MAX_PAIRS:,}"
        )
    causes = [pod.why_no_node(nodes) for pod in pods.classes]
    notes = []
    for place, pod, cause in zip(pods.places, pods.classes, causes, strict=True):
        if cause:
            alike = pods.rows is not None and pod.weight >= 2
            these = f"it and {pod.weight - 1:,.0f} like it count" if alike else "it counts"
            notes.append(f"{place}: the pod {cause}; {these} as refused")
    if all(causes):
        hint = "; give your own with --pods" if isinstance(scenario.pods, GeneratedPods) else ""
        raise InputError(f"no pod fits any node. {pods.places[0]}: the pod {causes[0]}{hint}")
    if len(notes) > _MOST_WARNINGS:
        notes[_MOST_WARNINGS:] = [f"{len(notes) - _MOST_WARNINGS:,} more kinds of pod fit no node"]
    for note in notes:
        warnings.warn(note, InputWarning, stacklevel=1)
    if pods.residents:
        notes.append(
            f"{len(pods.residents):,} pod(s) of DaemonSets and static pods are not placed anew: "
            "they keep their room on the nodes that they name"
        )
    return Inventory(nodes, pods, np.array([cause is None for cause in causes]), notes)


def nodes_of(scenario: PlaceScenario) -> tuple[NodeGroup, ...]:
    source = scenario.nodes
    return read_once(_node_file, source.file) if isinstance(source, File) else source


def _beside_residents(nodes: tuple[NodeGroup, ...], pods: PodList) -> tuple[NodeGroup, ...]:
    on = defaultdict(list)
    for name, pod in pods.residents:
        on[name].append(pod)
    return tuple(room_beside(node, on[node.name]) if node.name in on else node for node in nodes)


def _pods_of(scenario: PlaceScenario, split: Split) -> PodList:
    source, replayed = scenario.pods, isinstance(scenario.arrivals, Replay)
    if isinstance(source, File):
        pods = read_once(_pod_file, source.file, with_times=replayed)
        return _part(pods, split, source.file) if replayed else pods
    classes = generate_classes(source) if isinstance(source, GeneratedPods) else source
    origin = "generated pods" if isinstance(source, GeneratedPods) else "pods"
    return PodList(classes, tuple(f"{origin}: {pod.name!r}" for pod in classes))


def _part(pods: PodList, split: Split, file: str) -> PodList:
    """The split's stretch of time. The mix that rules go by is the training part's in both."""
    if pods.rows is None or pods.arrivals is None or pods.lifetimes is None:
        raise InputError(f"{file}: a replay needs a table with creation_time and deletion_time")
    order = np.argsort(pods.arrivals, kind="stable")
    training, test = np.split(order, [int(len(order) * TRAINING_SHARE)])
    if not len(training):
        raise InputError(f"{file}: a replay needs at least two pods, one for each split")
    own: Ints = test if split == "test" else training
    counts = np.bincount(pods.rows[training], minlength=len(pods.classes))
    return replace(
        pods,
        classes=tuple(
            pod.model_copy(update={"weight": max(count, 1e-12)})
            for pod, count in zip(pods.classes, counts.tolist(), strict=True)
        ),
        rows=pods.rows[own],
        arrivals=pods.arrivals[own] - pods.arrivals[own[0]],
        lifetimes=pods.lifetimes[own],
    )


# The readers bring in pandas, which listed and generated pods can do without.
def _node_file(path: Path) -> tuple[NodeGroup, ...]:
    from ..formats import gpu_trace, kubernetes

    return (kubernetes if _holds_objects(path) else gpu_trace).read_nodes(path)


def _pod_file(path: Path, with_times: bool) -> PodList:
    from ..formats import gpu_trace, kubernetes

    if _holds_objects(path):
        return kubernetes.read_pods(path)
    return gpu_trace.read_pods(path, with_times)


def _holds_objects(path: Path) -> bool:
    return path.suffix.lower() in (".json", ".yaml", ".yml")
