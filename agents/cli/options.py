"""The options that commands share, and the scenario that they come to."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from scaleenv import InputError, Scenario, load_scenario
from scaleenv.errors import suggest
from scaleenv.scenario.overrides import parse_assignments

READING_KEYS = ("column", "time_column", "values", "date_order", "decimal", "timezone", "gaps")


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
    Option(metavar="FILE", help="Take the load from this trace. SERVICE=FILE picks the service."),
]
NodeFile = Annotated[
    Path | None, Option(metavar="FILE", help="Placement: a table of nodes, or kubectl's list.")
]
PodFile = Annotated[
    Path | None, Option(metavar="FILE", help="Placement: a table of pods, or kubectl's list.")
]
Objective = Annotated[
    str | None,
    Option(help="The metric, or `return`, that tuning and the choice of checkpoint go by."),
]
AllowCode = Annotated[
    bool, Option("--allow-code", help="Let run folders import the modules that they name.")
]
Column = Annotated[str | None, _reading("The column that holds the load.")]
TimeColumn = Annotated[str | None, _reading("The column that holds the times.")]
Values = Annotated[Literal["count", "rate", "events"] | None, _reading("What a row means.")]
DateOrder = Annotated[Literal["day-first", "month-first"] | None, _reading("As in 01/02/2024.")]
Decimal = Annotated[Literal[".", ","] | None, _reading("The decimal mark.")]
Timezone = Annotated[str | None, _reading("A zone such as Europe/Berlin.")]
Gaps = Annotated[Literal["hold", "zero"] | None, _reading("What a missing row means.")]


def reading_options(flags: Mapping[str, Any]) -> dict[str, Any]:
    return {key: flags[key] for key in READING_KEYS if flags[key] is not None}


def chosen_scenario(flags: Mapping[str, Any]) -> Scenario:
    """`flags` are a command's parameters, by name."""
    overrides = parse_assignments(flags["assignments"] or ())
    traces, reading = flags["trace"] or (), reading_options(flags)
    for key in ("nodes", "pods"):
        if flags[key]:
            if (task := load_scenario(flags["scenario"], allow_code=True).task) != "place":
                raise InputError(f"--{key}: is for placement scenarios, not {task} ones")
            overrides[key] = {"file": str(flags[key])}
    scenario = load_scenario(flags["scenario"], overrides, allow_code=flags["allow_code"])
    if not (traces or reading):
        return scenario
    if not hasattr(scenario, "loads"):
        raise InputError(f"--trace: the {scenario.task} task has no request load")
    files = dict(_assign(trace, scenario) for trace in traces)
    if len(files) < len(traces):
        raise InputError("--trace: two are given for one service")
    own = [i for i, load in enumerate(scenario.loads()) if hasattr(load, "trace")]
    if not (files or own):
        raise InputError(f"--{next(iter(reading)).replace('_', '-')}: needs --trace")
    for service in files or own:
        keys = reading | ({"trace": files[service]} if files else {})
        overrides |= {f"services.{service}.load.{key}": value for key, value in keys.items()}
    return load_scenario(flags["scenario"], overrides, allow_code=flags["allow_code"])


def _assign(trace: str, scenario: Any) -> tuple[int, str]:
    """The service that a `--trace` is for, and its file."""
    names: Sequence[str] = [service.name for service in scenario.services]
    name, equals, file = trace.partition("=")
    if equals and not Path(trace).exists():
        if name not in names:
            raise InputError(f"--trace {trace}: no service {name!r}; {suggest(name, names)}")
        return names.index(name), file
    entries = [i for i, load in enumerate(scenario.loads()) if load.mean_rps != 0] or [0]
    if len(entries) > 1:
        raise InputError(
            f"--trace {trace}: several services take outside load; "
            f"name one, as in --trace {names[entries[0]]}={trace}"
        )
    return entries[0], trace
