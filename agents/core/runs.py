"""A run folder: what was trained, on what, how far it got, and the best weights."""

import json
import platform
import shutil
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

from pydantic import Field

from scaleenv import InputError, Scenario
from scaleenv.model.mismatch import LATE_WEIGHT_FACTORS
from scaleenv.scenario.autoscale import AutoscaleScenario
from scaleenv.scenario.base import Section
from scaleenv.scenario.documents import read_document
from scaleenv.scenario.loading import CONFIGS, RUN_RECORD
from scaleenv.scenario.validation import validate
from scaleenv.workloads.demand import Demand

from .files import make_folder, write_text
from .settings import Settings

FORMAT_VERSION = 2
RECORD, SCENARIO, TENSORBOARD = RUN_RECORD, "scenario.yaml", "tensorboard"
MODEL, WEIGHTS, CHECKPOINT = "model.zip", "weights.safetensors", "checkpoint.zip"
START = "start"  # a run inside the run: the searched weights that it began with
REPLICAS = "replicas"  # another: the autoscaler of a cluster's run
_LIBRARIES = (
    "scaleenv",
    "gymnasium",
    "stable-baselines3",
    "sb3-contrib",
    "torch",
    "numpy",
    "numba",
)
_MAX_RECORD_BYTES = 2**24


class Layout(Section):
    """The names of what a policy observes: a head, then any number of rows."""

    head: tuple[str, ...] = ()
    row: tuple[str, ...] = ()


class Validation(Section):
    steps: int
    score: float


class Run(Section):
    """The content of run.json."""

    format_version: int = FORMAT_VERSION
    task: str
    env_options: dict[str, Any]
    layout: Layout
    late_weights: tuple[float, float] | None = None  # the range that an autoscaler was shown
    architecture: str
    settings: Settings
    scenario_identity: str
    data_sha256: dict[str, str]
    mean_rps: tuple[float, ...] = ()  # of each service's load, so that serving needs no trace
    versions: dict[str, str]
    validations: list[Validation] = Field(default_factory=list)
    best: Validation | None = None

    def validated(self, latest: Validation, sign: int) -> "Run":
        best = min(filter(None, (latest, self.best)), key=lambda one: sign * one.score)
        return self.model_copy(update={"validations": [*self.validations, latest], "best": best})

    @property
    def steps_done(self) -> int:
        return self.validations[-1].steps if self.validations else 0


def describe_run(
    scenario: Scenario, settings: Settings, network: Any, layout: Layout, agent_keys: Sequence[str]
) -> Run:
    libraries = {name: version(name) for name in _LIBRARIES}
    return Run(
        task=scenario.task,
        env_options={key: getattr(scenario, key) for key in agent_keys},
        layout=layout,
        late_weights=late_weights(scenario, settings, layout),
        architecture=" ".join(str(network).split()),
        settings=settings,
        scenario_identity=scenario.identity(),
        data_sha256=scenario.file_hashes(),
        mean_rps=_mean_rps(scenario),
        versions={"python": platform.python_version()} | libraries,
    )


def _mean_rps(scenario: Any) -> tuple[float, ...]:
    if not (isinstance(scenario, AutoscaleScenario) and scenario.files()):
        return ()
    return tuple(Demand(scenario.loads(), "train", scenario.interval, 1).mean_rps)


def late_weights(scenario: Any, settings: Settings, layout: Layout) -> tuple[float, float] | None:
    if "late_weight" not in layout.row:
        return None
    varies = (settings.randomize or scenario.randomize) and scenario.reward.kind == "cost"
    lowest, highest = LATE_WEIGHT_FACTORS if varies else (1, 1)
    return lowest * scenario.late_weight, highest * scenario.late_weight


def read_run(folder: Path) -> Run:
    path = folder / RECORD
    if not path.is_file():
        raise InputError(f"{folder}: not a run folder: it has no {RECORD}")
    if path.stat().st_size > _MAX_RECORD_BYTES:
        raise InputError(f"{path}: larger than the limit of {_MAX_RECORD_BYTES // 2**20} MiB")
    try:
        content = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: not valid JSON: {error}") from None
    found = content.get("format_version") if isinstance(content, dict) else None
    if found == 1:
        content = _from_format_1(content)
    elif found != FORMAT_VERSION:
        raise InputError(
            f"{path}: format_version is {found}, and this release reads 1 to {FORMAT_VERSION}; "
            "a later scaleenv may have written it"
        )
    return validate(Run, content, lambda keys: str(path))


def _from_format_1(content: dict[str, Any]) -> dict[str, Any]:
    """It had a version of the observation, which was always 1, in place of the features' names."""
    layouts = read_document(CONFIGS / "migrations" / "layouts-1.yaml").content
    kept = {key: value for key, value in content.items() if key != "observation_version"}
    return kept | {"format_version": 2, "layout": layouts.get(str(content.get("task")), {})}


def write_run(folder: Path, run: Run) -> None:
    write_text(folder / RECORD, run.model_dump_json(indent=2) + "\n")


def refuse_used_folder(folder: Path, overwrite: bool) -> None:
    if (folder / RECORD).exists():
        if not overwrite:
            raise InputError(
                f"{folder}: holds a run; pass --resume to go on, or --overwrite to replace it"
            )
    elif folder.is_dir():
        for name in (SCENARIO, TENSORBOARD, MODEL, WEIGHTS, CHECKPOINT, START, REPLICAS):
            if (folder / name).exists():
                raise InputError(
                    f"{folder}: is not a run, and its {name} would be lost; choose another --out"
                )


def create_run(folder: Path, run: Run, scenario: Scenario) -> None:
    """Replaces an earlier run's own files, and leaves whatever else is in the folder."""
    make_folder(folder)
    write_run(folder, run)
    shutil.rmtree(folder / TENSORBOARD, ignore_errors=True)
    if (folder / REPLICAS / RECORD).exists():
        shutil.rmtree(folder / REPLICAS)
    for name in (MODEL, WEIGHTS, CHECKPOINT, f"{START}/{RECORD}", f"{START}/{WEIGHTS}"):
        (folder / name).unlink(missing_ok=True)
    write_text(folder / SCENARIO, scenario.to_yaml())
