"""The options that commands share, and the scenario that they come to."""

import inspect
import os
import re
from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from scaleenv import InputError, Scenario, load_scenario
from scaleenv.errors import suggest
from scaleenv.scenario.overrides import parse_assignments

_TASK_OF_FLAG = {"nodes": "place", "pods": "place", "tianchi": "colocate", "dataset": "colocate"}
SERIES = "[SERVICE=]FILE[:COLUMN]"


def _reading(text: str) -> Any:
    return Option(help=text, rich_help_panel="How to read a trace, where it is ambiguous")


ScenarioName = Annotated[
    str, Argument(metavar="SCENARIO", help="A name from `scaleenv list`, or a YAML file.")
]
Assignments = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Change a scenario key: services.0.startup=2m."),
]
Traces = Annotated[
    list[str] | None,
    Option(metavar=SERIES, help="Take a service's load from this trace. Repeat it for others."),
]
ReplicaCounts = Annotated[
    list[str] | None,
    Option(metavar=SERIES, help="Exported replica counts, to check simulated `current` against."),
]
NodeFile = Annotated[
    Path | None, Option(metavar="FILE", help="Placement: a table of nodes, or kubectl's list.")
]
PodFile = Annotated[
    Path | None, Option(metavar="FILE", help="Placement: a table of pods, or kubectl's list.")
]
Tianchi = Annotated[
    Path | None, Option(metavar="DIR", help="Co-location: a folder of the competition's files.")
]
Dataset = Annotated[
    str | None, Option(metavar="NAME", help="Co-location: which of the folder's data sets.")
]
Steps = Annotated[
    int | None, Option(help="Steps of the environment in a training, in place of its settings'.")
]
Objective = Annotated[
    str | None,
    Option(help="The metric, or `return`, that tuning and the choice of checkpoint go by."),
]
MaxLate = Annotated[
    str | None,
    Option(help="A goal for late requests, such as 0.1%, that autoscalers are set to meet."),
]
AllowCode = Annotated[
    bool, Option("--allow-code", help="Let run folders import the modules that they name.")
]
Column = Annotated[str | None, _reading("The column or series that holds the load, or `sum`.")]
TimeColumn = Annotated[str | None, _reading("The column that holds the times.")]
Values = Annotated[
    Literal["count", "rate", "counter", "events"] | None, _reading("What a row means.")
]
DateOrder = Annotated[Literal["day-first", "month-first"] | None, _reading("As in 01/02/2024.")]
Decimal = Annotated[Literal[".", ","] | None, _reading("The decimal mark.")]
Timezone = Annotated[str | None, _reading("A zone such as Europe/Berlin.")]
Gaps = Annotated[Literal["hold", "zero"] | None, _reading("What a missing row means.")]

READING_FLAGS = {
    "column": Column,
    "time_column": TimeColumn,
    "values": Values,
    "date_order": DateOrder,
    "decimal": Decimal,
    "timezone": Timezone,
    "gaps": Gaps,
}
SCENARIO_FLAGS = {
    "assignments": Assignments,
    "nodes": NodeFile,
    "pods": PodFile,
    "tianchi": Tianchi,
    "dataset": Dataset,
    "trace": Traces,
    **READING_FLAGS,
}
Command = Callable[..., None]


def also_taking(flags: Mapping[str, Any]) -> Callable[[Command], Command]:
    """Adds these optional flags to a command, which finds them in its context's `params`."""

    def extend(command: Command) -> Command:
        @wraps(command)
        def extended(**given: Any) -> None:
            command(**{name: value for name, value in given.items() if name not in flags})

        own = inspect.signature(command).parameters.values()
        added = [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind)
            for name, kind in flags.items()
        ]
        extended.__signature__ = inspect.Signature([*own, *added])  # type: ignore[attr-defined]
        return extended

    return extend


def reading_options(flags: Mapping[str, Any]) -> dict[str, Any]:
    return {key: flags[key] for key in READING_FLAGS if flags[key] is not None}


def chosen_scenario(flags: Mapping[str, Any]) -> Scenario:
    """`flags` are a command's parameters, by name."""
    overrides = parse_assignments(flags["assignments"] or ())
    traces, reading = flags["trace"] or (), reading_options(flags)
    overrides = _files_given(flags) | overrides
    scenario = load_scenario(flags["scenario"], overrides, allow_code=flags["allow_code"])
    if not (traces or reading):
        return scenario
    if not hasattr(scenario, "loads"):
        raise InputError(f"--trace: the {scenario.task} task has no request load")
    files = assign_series("--trace", traces, *service_names(scenario))
    own = [i for i, load in enumerate(scenario.loads()) if hasattr(load, "trace")]
    if not (files or own):
        raise InputError(f"--{next(iter(reading)).replace('_', '-')}: needs --trace")
    changes: dict[str, Any] = {}
    for number in files or own:
        keys = reading | files.get(number, {})
        if files and number in own:
            keys = {"column": None} | keys  # it was the other file's
        elif files and getattr(scenario.services[number], "current", None):  # type: ignore[attr-defined]
            keys = {"mean_rps": None} | keys  # an imported service's own level, not the invented
        changes |= {f"services.{number}.load.{key}": value for key, value in keys.items()}
    kept = {key: value for key, value in changes.items() if value is not None}
    overrides = changes | overrides | kept
    return load_scenario(flags["scenario"], overrides, allow_code=flags["allow_code"])


def _files_given(flags: Mapping[str, Any]) -> dict[str, Any]:
    given = {key: str(flags[key]) for key in _TASK_OF_FLAG if flags.get(key)}
    if not given:
        return {}
    scenario: Any = load_scenario(flags["scenario"], allow_code=True)
    for key in given:
        if scenario.task != _TASK_OF_FLAG[key]:
            raise InputError(
                f"--{key}: is for {_TASK_OF_FLAG[key]} scenarios, not {scenario.task} ones"
            )
    if scenario.task == "place":
        return {key: {"file": file} for key, file in given.items()}
    if not (folder := given.get("tianchi") or getattr(scenario.data, "tianchi", None)):
        raise InputError("--dataset: needs --tianchi")
    return {"data": {"tianchi": folder, "dataset": given.get("dataset")}}


def service_names(scenario: Any) -> tuple[list[str], list[str]]:
    """All the services, and those that take load from outside."""
    names = [service.name for service in scenario.services]
    loads = zip(names, scenario.loads(), strict=True)
    return names, [name for name, load in loads if load.mean_rps != 0]


def assign_series(
    flag: str, given: Sequence[str], names: Sequence[str], likely: Sequence[str]
) -> dict[int, dict[str, str]]:
    """Each service's `trace` and `column`, by its number. With one `likely`, none need be named."""
    assigned: dict[int, dict[str, str]] = {}
    for text in given:
        name, equals, source = text.partition("=")
        if not equals or is_file(file_and_column(text)["trace"]):
            name, source = (likely or names)[0], text
            if len(likely) > 1:
                raise InputError(
                    f"{flag} {text}: several services take outside load; "
                    f"name one, as in {flag} {name}={text}"
                )
        if name not in names:
            raise InputError(f"{flag} {text}: no service {name!r}; {suggest(name, names)}")
        if not source:
            raise InputError(f"{flag} {text}: expected {SERIES}")
        if names.index(name) in assigned:
            raise InputError(f"{flag}: two are given for one service, {name!r}")
        assigned[names.index(name)] = file_and_column(source)
    return assigned


def file_and_column(source: str) -> dict[str, str]:
    """Both may hold colons, so the file is the longest beginning that names one."""
    file = source
    while not is_file(file) and ":" in file:
        file = file.rpartition(":")[0]
    column = source[len(file) + 1 :]
    if not is_file(file):
        return {"trace": source}
    return {"trace": file, "column": column} if column else {"trace": file}


def is_file(name: str) -> bool:
    return os.path.isfile(os.path.expanduser(name))  # noqa: PTH111, PTH113 (these never raise)


def percentage(text: str | None) -> float | None:
    """Of --max-late. A bare 0.1 could be a share or a percentage."""
    if text is None:
        return None
    found = re.fullmatch(r"\s*(\d*[.,]?\d+)\s*%\s*", text)
    if not (found and 0 < (percent := float(found[1].replace(",", "."))) < 100):
        raise InputError(f"--max-late {text}: should be above 0% and under 100%, written as 0.1%")
    return percent
