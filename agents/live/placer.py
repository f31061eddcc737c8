"""The scores of `scaleenv live place`, from the watched cluster and an agent's ranking."""

import threading
import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from scaleenv import InputError
from scaleenv.formats.kubernetes import node_keys
from scaleenv.scenario.nodes import NodeGroup
from scaleenv.scenario.validation import validate

from .api import Api, Object
from .mirror import Mirror
from .ranking import Ranker, Shape, class_of, shape_of

TOP_SCORE = 10  # kube-scheduler's limit for an extender
MALFORMED = (KeyError, TypeError, AttributeError, ValueError, ArithmeticError)
_ASSUMED_FOR = 30.0  # seconds, after which a binding that has not shown is taken to have failed
_NOT_ENDED = "status.phase!=Succeeded,status.phase!=Failed"


class _Pod(NamedTuple):
    shape: Shape
    node: str | None


class LivePlacer:
    def __init__(self, api: Api, ranker: Ranker, note: Callable[[str], Any]) -> None:
        self.ranker, self.note = ranker, note
        self._noted: set[str] = set()
        self.nodes = Mirror(api, "/api/v1/nodes", self._or_none(_node))
        self.pods = Mirror(api, "/api/v1/pods", self._or_none(_pod), fieldSelector=_NOT_ENDED)
        self._assumed: dict[str, tuple[_Pod, float]] = {}
        self._lock = threading.Lock()

    def check(self) -> None:
        """Rank for a pod that asks for nothing, which also compiles what the first call needs."""
        if nodes := self._ordered_nodes():
            shape = shape_of({"metadata": {"name": "none"}, "spec": {"containers": []}}, False)
            self.ranker.show(nodes, self._placed("")[0], shape, {node.name for node in nodes})
            self.ranker.rank(1)

    def score(self, pod: Object, feasible: Sequence[str]) -> dict[str, int]:
        """10 for the agent's choice, 9 for its next, and so on down to 0."""
        try:
            shape, placed_shape = shape_of(pod, placed=False), _pod(pod).shape
            class_of(shape)
            uid = str(pod["metadata"].get("uid", ""))
        except MALFORMED as error:
            raise InputError(f"Pod: not as Kubernetes writes one: {_cause(error)}") from None
        with self._lock:
            placed, pending = self._placed(uid)
            self.ranker.show(self._ordered_nodes(), placed, shape, set(feasible), pending)
            ranked = self.ranker.rank(TOP_SCORE)
            if ranked and uid:
                self._assumed[uid] = (_Pod(placed_shape, ranked[0]), time.monotonic())
        scores = {name: TOP_SCORE - place for place, name in enumerate(ranked)}
        return {name: scores.get(name, 0) for name in feasible}

    def close(self) -> None:
        self.nodes.closed.set()
        self.pods.closed.set()

    def _ordered_nodes(self) -> list[NodeGroup]:
        """Oldest first. Agents fill the first nodes first, so the newest are the ones left free."""
        aged = self.nodes.snapshot().values()
        return [node for _, node in sorted(aged, key=lambda one: (one[0], one[1].name))]

    def _placed(self, asking: str) -> tuple[list[tuple[Shape, str]], int]:
        """The other pods that have a node, and how many have none.

        kube-scheduler asks about a pod before it has bound the last. Until the watch says where
        that one went, it is taken to be where it was scored highest.
        """
        pods, now = self.pods.snapshot(), time.monotonic()
        for uid, (pod, since) in list(self._assumed.items()):
            is_bound = uid in pods and pods[uid].node
            if is_bound or uid in self.pods.gone or now - since > _ASSUMED_FOR:
                del self._assumed[uid]
            else:
                pods[uid] = pod
        pods.pop(asking, None)
        placed = [pod for pod in pods.values() if pod.node]
        return placed, len(pods) - len(placed)

    def _or_none(self, read: Callable[[Object], Any]) -> Callable[[Object], Any]:
        def digest(one: Object) -> Any:
            try:
                return read(one)
            except MALFORMED as error:
                text = f"{one['metadata'].get('name')} is left out: {_cause(error)}"
                if text not in self._noted:
                    self._noted.add(text)
                    self.note(text)
                return None

        return digest


def _node(node: Object) -> tuple[str, NodeGroup]:
    created = node["metadata"]["creationTimestamp"]
    return created, validate(NodeGroup, node_keys(node), lambda _: "the node")


def _pod(pod: Object) -> _Pod:
    shape = shape_of(pod, placed=True)
    class_of(shape)
    return _Pod(shape, pod["spec"].get("nodeName"))


def _cause(error: Exception) -> str:
    return f"it has no {error}" if isinstance(error, KeyError) else str(error)[:300]
