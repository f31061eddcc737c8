"""The scenario of the `place` task."""

from typing import Annotated, Any, Literal, Self

from pydantic import Discriminator, Field, Tag, field_validator, model_validator

from .base import Scenario, Section
from .nodes import NodeGroup, check_node_count
from .pods import PodClass, check_interference
from .units import HOUR, MINUTE, Duration, Share

MAX_POD_CLASSES = 20_000

# The make-up of Alibaba's 2023 GPU cluster, at a nineteenth of its size.
_DEFAULT_NODES = tuple(
    NodeGroup(name=name, count=count, cpu=cpu, memory=gib * 2**30, gpus=gpus, gpu_model=model)
    for name, count, cpu, gib, gpus, model in (
        ("g2", 29, 96, 384, 8, "G2"),
        ("t4", 21, 104, 512, 2, "T4"),
        ("p100", 6, 16, 120, 2, "P100"),
        ("p100-large", 1, 64, 256, 2, "P100"),
        ("g3", 2, 128, 768, 8, "G3"),
        ("v100", 3, 32, 128, 4, "V100"),
        ("v100-large", 1, 96, 768, 8, "V100"),
        ("v100-small", 1, 8, 32, 1, "V100"),
    )
)


class File(Section):
    file: str


class GeneratedPods(Section):
    """A mix with the statistics of Alibaba's 2023 GPU trace."""

    pattern: Literal["gpu-trace"] = "gpu-trace"
    cpu_only: float = Field(0.133, ge=0, lt=1)  # of the pods
    model_bound: Share = 0.0  # of the pods that take GPUs


class Fill(Section):
    """Pods come one by one until they ask for `load` times the capacity. None leaves or waits."""

    kind: Literal["fill"] = "fill"
    load: float = Field(1.3, gt=0, le=10)


class Churn(Section):
    """Pods come at random and stay a while, so that on average they ask for `load`."""

    kind: Literal["churn"] = "churn"
    load: float = Field(1.1, gt=0, le=10)
    episode: Duration = Field(6 * HOUR, gt=0)
    lifetime: Duration = Field(HOUR, gt=0)
    lifetime_spread: float = Field(1.0, ge=0, le=3)
    patience: Duration = 10 * MINUTE


class Replay(Section):
    """Pods come and go at the times in their file."""

    kind: Literal["replay"] = "replay"
    patience: Duration = 10 * MINUTE


# A variant is tagged by a key that only it has.
def _listed_or_file(value: Any) -> str:
    return "<name>" if isinstance(value, list | tuple) else "<file>"


def _or_generated(value: Any) -> str:
    generated = isinstance(value, dict) and "file" not in value
    return "<pattern>" if generated or isinstance(value, GeneratedPods) else _listed_or_file(value)


_Nodes = Annotated[tuple[NodeGroup, ...], Field(min_length=1), Tag("<name>")]
_Pods = Annotated[
    tuple[PodClass, ...], Field(min_length=1, max_length=MAX_POD_CLASSES), Tag("<name>")
]
_File = Annotated[File, Tag("<file>")]
_Generated = Annotated[GeneratedPods, Tag("<pattern>")]


class PlaceScenario(Scenario):
    task: Literal["place"] = "place"
    device_rule: Literal["tightest", "fgd", "random"] = "tightest"
    arrivals: Annotated[Fill | Churn | Replay, Field(discriminator="kind")] = Fill()
    sample_nodes: int | None = Field(None, ge=1)
    nodes: Annotated[_Nodes | _File, Discriminator(_listed_or_file)] = _DEFAULT_NODES
    pods: Annotated[_Pods | _File | _Generated, Discriminator(_or_generated)] = GeneratedPods()

    def files(self) -> list[str]:
        return [part.file for part in (self.nodes, self.pods) if isinstance(part, File)]

    @field_validator("arrivals", mode="before")
    @classmethod
    def _fill_by_default(cls, value: Any) -> Any:
        return {"kind": "fill"} | value if isinstance(value, dict) else value

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if isinstance(self.nodes, tuple):
            check_node_count(self.nodes)
        if isinstance(self.pods, tuple):
            check_interference(self.pods)
        if isinstance(self.arrivals, Replay) and not isinstance(self.pods, File):
            raise ValueError("arrivals: a replay needs a file of pods with their times (--pods)")
        return self
