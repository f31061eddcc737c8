"""From a name, a path or an object, plus overrides, to a checked scenario."""

import copy
from collections.abc import Mapping
from dataclasses import replace
from importlib.resources import files
from pathlib import Path
from typing import Any

from ..errors import InputError, suggest
from ..plugins import reference_of
from .autoscale import AutoscaleScenario
from .base import Scenario, Section
from .cluster import ClusterScenario
from .colocate import ColocateScenario
from .documents import Document, read_document
from .overrides import apply_overrides, is_overridden
from .place import PlaceScenario
from .provision import ProvisionScenario
from .reclaim import ReclaimScenario
from .validation import Keys, validate

ScenarioSource = str | Path | Scenario | Mapping[str, Any]

CONFIGS = Path(str(files("scaleenv_configs")))
TASKS: dict[str, type[Scenario]] = {
    "autoscale": AutoscaleScenario,
    "place": PlaceScenario,
    "provision": ProvisionScenario,
    "cluster": ClusterScenario,
    "reclaim": ReclaimScenario,
    "colocate": ColocateScenario,
}
# Each under its parent.
_FILE_KEYS = (
    *(("data", "tianchi"), ("nodes", "file"), ("pods", "file")),
    *(("load", "trace"), ("replica_counts", "trace")),
)
RUN_RECORD = "run.json"  # what makes a folder a run


def list_scenarios() -> list[str]:
    """The names of the built-in scenarios, such as `autoscale/diurnal`."""
    paths = sorted((CONFIGS / "scenarios").glob("*/*.yaml"))
    return [f"{path.parent.name}/{path.stem}" for path in paths]


def load_scenario(
    source: ScenarioSource, overrides: Mapping[str, Any] | None = None, *, allow_code: bool = False
) -> Scenario:
    """A built-in's name, a YAML file, its keys or a `Scenario`, with dotted keys overridden.

    A file in a run folder may be anyone's, so it names no function unless `allow_code`.
    """
    if isinstance(source, Scenario) and not overrides:
        return source
    document = _on_its_base(_document(source))
    if not isinstance(document.content, dict) or "task" not in document.content:
        raise InputError(f"{document.source}: not a scenario: it has no `task` key")
    task = str(document.content["task"])
    if task not in TASKS:
        raise InputError(f"{document.place(['task'])}: unknown task; {suggest(task, TASKS)}")

    overrides = overrides or {}
    content = apply_overrides(_with_default_lists(document.content, TASKS[task]), overrides)
    _anchor_files(content, Path.cwd())

    def place(keys: Keys) -> str:
        # Only a user's file has lines, and only it can be wrong without an override.
        if (overrides and document.root is None) or is_overridden(content, overrides, keys):
            return f"{document.source}, as overridden"
        return document.place(keys)

    scenario = validate(TASKS[task], content, place)
    if not (allow_code or isinstance(source, Scenario | Mapping)):
        _refuse_code_of_a_run(Path(source), scenario, overrides)
    return scenario


def _refuse_code_of_a_run(path: Path, scenario: Scenario, overrides: Mapping[str, Any]) -> None:
    if path.is_file() and any(p.with_name(RUN_RECORD).exists() for p in (path, path.resolve())):
        for reference in set(scenario.code()) - _functions_in(overrides):
            raise InputError(
                f"{path}: is part of a run, and needs the code of {reference}; "
                "if you trust it, pass --allow-code (load_scenario's allow_code=True)"
            )


def _functions_in(given: Any) -> set[str]:
    if isinstance(given, Mapping | list | tuple):
        items = given.values() if isinstance(given, Mapping) else given
        return {name for item in items for name in _functions_in(item)}
    return {reference_of(given) if callable(given) else str(given)}


def _document(source: ScenarioSource) -> Document:
    if isinstance(source, Scenario):
        return Document("the scenario", source.to_dict())
    if isinstance(source, Mapping):
        return Document("the scenario", copy.deepcopy(dict(source)))
    if not isinstance(source, str | Path):
        raise InputError(f"scenario: should be a name, a path or a Scenario, not {source!r}")
    path, built_in = Path(source), list_scenarios()
    if str(source) in built_in:
        return Document(str(source), read_document(CONFIGS / f"scenarios/{source}.yaml").content)
    if not path.exists() and path.suffix not in (".yaml", ".yml", ".json"):
        likely = [name for name in built_in if name.endswith(f"/{source}")] or built_in
        raise InputError(f"{source}: no such scenario or file; {suggest(str(source), likely)}")
    if (path / RUN_RECORD).is_file():
        raise InputError(
            f"{source}: is a run, which is an agent; its scenario is {path / 'scenario.yaml'}"
        )
    document = read_document(path)
    _anchor_files(document.content, path.parent)
    return document


def _on_its_base(document: Document) -> Document:
    """`base` names a built-in scenario, whose top-level keys stand where the document has none."""
    if not (isinstance(document.content, dict) and "base" in document.content):
        return document
    own = dict(document.content)
    base, known = str(own.pop("base")), list_scenarios()
    if base not in known:
        raise InputError(f"{document.place(['base'])}: base: unknown; {suggest(base, known)}")
    return replace(document, content=_on_its_base(_document(base)).content | own)


def _with_default_lists(content: dict[str, Any], model: type[Scenario]) -> dict[str, Any]:
    """Spell out lists that were left to their defaults, so that overrides can reach their items."""
    lists = {
        key: [item.model_dump(mode="json", exclude_unset=True) for item in field.default]
        for key, field in model.model_fields.items()
        if isinstance(field.default, tuple) and all(isinstance(x, Section) for x in field.default)
    }
    return lists | content


def _anchor_files(content: Any, folder: Path, parent: str = "") -> None:
    """Make the paths of data files absolute, in place."""
    if isinstance(content, list):
        for item in content:
            _anchor_files(item, folder)
    elif isinstance(content, dict):
        for key, value in content.items():
            if (parent, key) in _FILE_KEYS and isinstance(value, str | Path):
                try:
                    content[key] = str((folder / Path(value).expanduser()).resolve())
                except (RuntimeError, ValueError, OSError) as error:
                    raise InputError(f"{parent}.{key}: {value!r} is no path: {error}") from None
            else:
                _anchor_files(value, folder, key)
