"""What a pod asks of a node, and what can be said of the two without knowing the other pods."""

import math
from collections.abc import Sequence
from typing import Annotated, Self

from pydantic import Field, model_validator

from ..errors import suggest
from .base import SparseSection
from .constraints import NodeTerm, PodTerm, Selector, Spread, Taint, Text, Toleration, selects
from .nodes import Extended, NodeGroup
from .units import Bytes, Duration, Millis

DEVICE = 1000  # a GPU, in the thousandths that pods share
ASSUMED_CPU, ASSUMED_MEMORY = 100, 200 * 2**20  # for a container that has no request
_CORDON = Taint(key="node.kubernetes.io/unschedulable")


class PodTemplate(SparseSection):
    """What a service's replicas and a class of pods have in common. See docs/constraints.md."""

    sparse_keys = frozenset(
        {"gpus", "gpu_models", "resources", "labels", "node_selector", "node_affinity"}
        | {"tolerations", "pod_affinity", "pod_anti_affinity", "spread", "interference"}
        | {"priority", "preempts"}
    )

    name: str = Field(min_length=1)
    cpu: Millis = 0
    memory: Bytes = 0
    gpus: float = Field(0, ge=0, le=10**6)
    gpu_models: tuple[Text, ...] = ()
    resources: Extended = Field(default_factory=dict)
    labels: dict[str, Text] = Field(default_factory=dict)
    node_selector: Selector = ()
    node_affinity: tuple[NodeTerm, ...] = ()
    tolerations: tuple[Toleration, ...] = ()
    pod_affinity: tuple[PodTerm, ...] = ()
    pod_anti_affinity: tuple[PodTerm, ...] = ()
    spread: tuple[Spread, ...] = ()
    interference: dict[str, Annotated[int, Field(ge=0, le=10**6)]] = Field(default_factory=dict)
    priority: int = Field(0, ge=-(2**31), lt=2**31)
    preempts: bool = True
    max_unavailable: int | None = Field(None, ge=0, le=10**6)  # its disruption budget

    @property
    def devices(self) -> int:
        return math.ceil(self.gpus)

    @property
    def device_share(self) -> int:
        """The thousandths that it takes of each of its devices."""
        return math.ceil(min(self.gpus, 1) * DEVICE * (1 - 1e-9))

    def all_labels(self) -> dict[str, str]:
        return self.labels or {"app": self.name}

    def selects_node(self, node: NodeGroup) -> bool:
        labels, required = node.all_labels(), [t for t in self.node_affinity if not t.weight]
        return selects(self.node_selector, labels) and (
            not required or any(selects(term.match, labels) for term in required)
        )

    def preference_for(self, node: NodeGroup) -> int:
        labels = node.all_labels()
        return sum(term.weight or 0 for term in self.node_affinity if selects(term.match, labels))

    def untolerated(self, node: NodeGroup, soft: bool) -> int:
        taints = [taint for taint in node.taints if (taint.effect == "PreferNoSchedule") == soft]
        return sum(not self._tolerates(taint) for taint in taints)

    def is_cordoned_off(self, node: NodeGroup) -> bool:
        return node.cordoned and not self._tolerates(_CORDON)

    def takes_model(self, node: NodeGroup) -> bool:
        return not (self.gpus and self.gpu_models) or node.gpu_model in self.gpu_models

    def is_within(self, node: NodeGroup) -> bool:
        extended = all(n <= node.resources.get(name, 0) for name, n in self.resources.items())
        basic = self.cpu <= node.cpu and self.memory <= node.memory and self.gpus <= node.gpus
        return basic and extended

    def why_no_node(self, nodes: Sequence[NodeGroup]) -> str | None:
        """Why none of these would take it even when empty, to follow its name in a sentence."""
        if not any(map(self.takes_model, nodes)):
            return f"needs a GPU model that no node has ({'|'.join(self.gpu_models)})"
        if not any(map(self.is_within, nodes)):
            return "is larger than every node"
        for node in nodes:
            welcome = not (self.is_cordoned_off(node) or self.untolerated(node, soft=False))
            wanted = self.selects_node(node) and self.takes_model(node)
            if welcome and wanted and self.is_within(node):
                return None
        return "is kept off every node that is large enough by GPU models, selectors or taints"

    def _tolerates(self, taint: Taint) -> bool:
        return any(toleration.tolerates(taint) for toleration in self.tolerations)

    @model_validator(mode="after")
    def _whole_devices(self) -> Self:
        if self.gpus > 1 and self.gpus != self.devices:
            raise ValueError(f"gpus ({self.gpus:g}): only a single GPU can be taken in part")
        return self


class PodClass(PodTemplate):
    """Pods that arrive to be placed."""

    weight: float = Field(1.0, gt=0, le=10**12)
    lifetime: Duration | None = Field(None, gt=0)
    owned: bool = False
    assumed_cpu: Millis | None = None
    assumed_memory: Bytes | None = None

    def assumed(self) -> tuple[int, int]:
        """The CPU and memory that kube-scheduler's fit score adds to its requests."""
        cpu, memory = ASSUMED_CPU * (self.cpu == 0), ASSUMED_MEMORY * (self.memory == 0)
        return (
            cpu if self.assumed_cpu is None else self.assumed_cpu,
            memory if self.assumed_memory is None else self.assumed_memory,
        )


def check_interference(templates: Sequence[PodTemplate]) -> None:
    apps = sorted({template.all_labels().get("app", "") for template in templates})
    for template in templates:
        for app in template.interference.keys() - apps:
            raise ValueError(f"{template.name!r} limits unknown app {app!r}; {suggest(app, apps)}")
