"""A cell is one agent, or one seed of a method, on one scenario."""

import re
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from scaleenv import InputError, Scenario, load_scenario
from scaleenv.plugins import hash_code
from scaleenv.scenario.loading import RUN_RECORD

from ..baselines.base import TUNED
from ..core import runs
from ..core.files import files_in
from ..core.identity import digest, hash_files
from ..core.seeds import curve_of, seed_folder, seeds_in
from ..core.settings import Settings
from ..evaluation.comparison import compare
from ..evaluation.recipes import baseline_names, factory_in, resolve
from ..learning.algorithms import find_algorithm
from ..tasks import objective_of
from ..training import train
from .suite import Case
from .workers.jobs import Job

RUN = "run"  # where, in its scratch folder, a job trains
_FACTORY = re.compile(r"[A-Za-z_][\w.]*:[A-Za-z_]\w*")
_IN_OPTION = re.compile(rf"=({_FACTORY.pattern})(?=[:+]|$)")


@dataclass(frozen=True)
class Cell:
    case: Case
    agent: str  # as the tables name it
    seed: int | None
    key: str
    job: Job
    training_key: str = ""  # of the run alone, which outlives a change of the test episodes
    run: Path = Path()  # where that is kept, under the output folder

    @property
    def title(self) -> str:
        return f"{self.case.name}, {self.agent}" + (
            "" if self.seed is None else f", seed {self.seed}"
        )


def cells_of(case: Case, allow_code: bool) -> Iterator[Cell]:
    world = identity_of(case.scenario)
    for agent in case.agents:
        for seed, name in seeds_in(agent).items() or [(None, agent)]:
            yield _agent_cell(case, world, agent, seed, name, allow_code)
    for method, settings in case.methods.items():
        find_algorithm(settings)
        for seed in range(case.seeds):
            yield _method_cell(case, world, method, settings, seed)


def identity_of(scenario: Scenario) -> str:
    described = load_scenario(scenario, {"description": ""})
    return digest(described.identity(), [hash_code(name) for name in scenario.code()])


def _agent_cell(
    case: Case, world: str, agent: str, seed: int | None, name: str, allow_code: bool
) -> Cell:
    folders = _run_folders(name)
    code = _IN_OPTION.findall(name)
    if own := factory_in(name):
        code.append(own)
    else:
        _check_name(name, case.scenario, allow_code)
    for folder in folders if allow_code else ():
        code += runs.read_run(Path(folder)).settings.code
    inputs = (*folders, *(case.files if code else ()))
    key = digest(world, case.episodes, name, _hash_inputs(inputs, code))
    arguments = {"episodes": case.episodes, "agent": name, "allow_code": allow_code}
    return Cell(case, agent, seed, key, job_on(case.scenario, play_agent, arguments, inputs, code))


def _method_cell(case: Case, world: str, method: str, settings: Settings, seed: int) -> Cell:
    code, title = settings.code, "family" if settings.scenarios else case.name
    inputs, own = case.files if code else (), settings.model_dump(mode="json")
    learns_from = [identity_of(load_scenario(name)) for name in settings.scenarios] or world
    method_key = digest(learns_from, own, _hash_inputs(inputs, code))
    arguments = {"episodes": case.episodes, "settings": own | {"seed": seed}}
    job = job_on(case.scenario, train_and_play, arguments, inputs, code)
    folder = Path("runs", _file_name(title), f"{_file_name(method)}-{method_key[:8]}")
    tested = [world] * bool(settings.scenarios)
    keys = digest(method_key, seed, case.episodes, *tested), digest(method_key, seed, title)
    return Cell(case, method, seed, keys[0], job, keys[1], seed_folder(folder, seed))


def job_on(
    scenario: Scenario, function: Any, arguments: dict[str, Any], inputs: Any = (), code: Any = ()
) -> Job:
    arguments = {"scenario": scenario.to_dict(), **arguments}
    return Job(function, arguments, (*scenario.files(), *inputs), (*scenario.code(), *code))


def play_agent(
    scratch: Path, scenario: dict[str, Any], episodes: int, agent: str, allow_code: bool
) -> dict[str, Any]:
    return _play(_loaded(scratch, scenario), {"": agent}, episodes, allow_code)


def train_and_play(
    scratch: Path,
    scenario: dict[str, Any],
    episodes: int,
    settings: dict[str, Any],
    kept: str | None = None,
) -> dict[str, Any]:
    """`kept` is the run, if it was trained before."""
    began = time.process_time()
    learned = (
        load_scenario(settings["scenarios"][0]).to_dict() if settings["scenarios"] else scenario
    )
    run = Path(kept) if kept else train_in(scratch, learned, settings)
    about = {"training_seconds": time.process_time() - began, "curve": curve_of(run)}
    agents = {"": str(run)}
    if (run / runs.START / runs.RECORD).exists():
        agents[f"/{runs.START}"] = str(run / runs.START)
    played = _play(_loaded(scratch, scenario), agents, episodes, allow_code=True)
    return played | about | {"note": "", "objective": objective_of(runs.read_run(run))}


def train_in(scratch: Path, scenario: dict[str, Any], settings: dict[str, Any]) -> Path:
    """From the start, since a resumed run would end otherwise than one that was never stopped."""
    config = scratch / "settings.yaml"
    config.write_text(yaml.safe_dump(settings), encoding="utf-8")
    return train(_loaded(scratch, scenario), scratch / RUN, config=config, baselines=False)


def _play(
    scenario: Scenario, agents: dict[str, str], episodes: int, allow_code: bool
) -> dict[str, Any]:
    """The keys of `agents` are endings for the cell's name."""
    comparison = compare(scenario, list(agents.values()), episodes, 0, allow_code=allow_code)
    recipe = comparison.recipes[agents[""]]
    metrics = {k: comparison.results[name].metrics.to_dict("list") for k, name in agents.items()}
    about = {"role": recipe.role, "note": recipe.note, "scenario_notes": comparison.notes}
    return {"metrics": metrics, "worth": comparison.worth, **about}


def _loaded(scratch: Path, scenario: dict[str, Any]) -> Scenario:
    path = scratch / "scenario.yaml"
    path.write_text(yaml.safe_dump(scenario, sort_keys=False), encoding="utf-8")
    return load_scenario(path)


def _run_folders(agent: str) -> list[str]:
    """Those that a name holds: itself, parts of a stack, or options. A start needs its run."""
    found = []
    for part in dict.fromkeys([agent, *re.split(r"[+:=]", agent)]):
        if part and (Path(part) / RUN_RECORD).is_file():
            inner = Path(part).name == runs.START and (Path(part).parent / RUN_RECORD).is_file()
            found.append(str(Path(part).parent) if inner else part)
    return found


def _check_name(agent: str, scenario: Scenario, allow_code: bool) -> None:
    """Before hours are spent, and without the tuning that building a baseline may take."""
    if agent.partition(":")[0] not in baseline_names(scenario.task):
        untuned = agent.replace(TUNED, "") if scenario.task == "cluster" else agent
        try:
            resolve(agent if Path(agent).exists() else untuned, scenario, allow_code=allow_code)
        except InputError as error:
            raise InputError(f"{error} (in the {scenario.task} task)") from None


def _hash_inputs(inputs: Any, code: list[str]) -> list[str]:
    return [*(hash_files(files_in(Path(name))) for name in inputs), *map(hash_code, code)]


def _file_name(name: str) -> str:
    return re.sub(r"[^\w-]+", "-", name).strip("-")[:80] or "unnamed"
