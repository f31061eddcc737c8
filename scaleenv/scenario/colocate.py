"""The scenario of the `colocate` task."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Discriminator, Field, Tag, model_validator

from .base import Scenario, Section
from .tianchi import Files, find_files
from .units import Share

Rules = Literal["preliminary", "semifinal"]


class Tianchi(Section):
    """A folder of the competition's files."""

    tianchi: str
    dataset: str | None = None

    def files(self) -> Files:
        return find_files(Path(self.tianchi), self.dataset)


class Generated(Section):
    """A cluster with the statistics of the competition's."""

    machines: int = Field(100, ge=1, le=10_000)
    large: Share = 0.25  # of the machines have 92 cores, and the others 32
    load: float = Field(0.45, gt=0, le=0.7)  # the services' mean share of all the CPU
    occupied: float = Field(0.72, gt=0, le=1)  # of the machines hold the instances at the start
    unplaced: Share = 0.0  # of the instances have no machine at the start
    jobs: float = Field(0.0, ge=0, le=0.3)  # the jobs' mean share of all the CPU
    tasks: Literal["small", "large"] = "small"  # half a core an instance, or four


class Piece(Section):
    """A piece of a task has as many instances as stay within these, and one more."""

    cpu: float = Field(3.0, ge=0, le=10**6)
    memory: float = Field(6.0, ge=0, le=10**6)


def _source(value: Any) -> str:
    read = isinstance(value, Tianchi) or (
        isinstance(value, dict) and bool(value.keys() & Tianchi.model_fields.keys())
    )
    return "<tianchi>" if read else "<machines>"


class ColocateScenario(Scenario):
    task: Literal["colocate"] = "colocate"
    data: Annotated[
        Annotated[Generated, Tag("<machines>")] | Annotated[Tianchi, Tag("<tianchi>")],
        Discriminator(_source),
    ] = Generated()
    sample_machines: int | None = Field(None, ge=1)
    rules: Rules | None = None  # else the semi-final's, or what the files' names say
    rounds: int = Field(3, ge=1, le=3)
    piece: Piece = Piece()
    unplaced_price: float = Field(30.0, ge=0, le=10**9)
    action: Literal["candidate", "direct"] = "candidate"
    candidates: int = Field(32, ge=2, le=4096)
    order: Literal["saving", "size"] = "saving"

    def episode_machines(self) -> int | None:
        """None if an episode has a whole data set."""
        if isinstance(self.data, Tianchi):
            return self.sample_machines
        return min(self.data.machines, self.sample_machines or self.data.machines)

    def files(self) -> list[str]:
        own = self.data.files() if isinstance(self.data, Tianchi) else ()
        return [str(path) for path in own if path]

    def defining_keys(self) -> dict[str, Any]:
        keys = self.to_dict()
        if isinstance(self.data, Tianchi):
            keys["data"] = list(self.file_hashes().values())
        return keys

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.rules == "preliminary" and isinstance(self.data, Generated) and self.data.jobs:
            raise ValueError("data.jobs: the preliminary round's rules have no jobs")
        return self
