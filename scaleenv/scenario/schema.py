"""A JSON Schema of scenario files as people type them, made from the models."""

import json
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic.json_schema import GenerateJsonSchema, models_json_schema

from .. import plugins
from . import autoscale, cluster, constraints, load, place, reclaim, serving, units
from .base import spell_out_function
from .loading import TASKS, list_scenarios

Schema = dict[str, Any]

_DEFINITIONS = "#/definitions/"
_NUMBER = r"(\d+\.?\d*|\.\d+)"
_EXPONENT = r"[eE][+-]?\d{1,3}"
_DURATION: Schema = {
    "description": "A duration such as 250ms, 30s, 5m or 1h30m. A bare number is seconds.",
    "type": ["string", "number"],
    "pattern": rf"^({_NUMBER}({_EXPONENT})?|({_NUMBER} ?(ms|us|d|h|m|s) ?)+)$",
    "minimum": 0,
}
_QUANTITY: Schema = {
    "description": "A Kubernetes quantity such as 500m, 2 or 512Mi.",
    "type": ["string", "number"],
    "pattern": rf"^\+?{_NUMBER}({_EXPONENT}|[KMGTPE]i|[numkMGTPE])?$",
    "minimum": 0,
}
_TEXT: Schema = {"type": ["string", "integer", "boolean"]}
_FUNCTION: Schema = {"type": "string", "pattern": r"^[^\s:]+:[^\s:]+$"}


def _either(*choices: Schema) -> Schema:
    return {"anyOf": list(choices)}


def _regulator(parsed: Schema) -> Schema:
    return _either(_first_kind_unless_given(parsed), {"enum": [*_kinds(parsed), None]})


def _kinds(union: Schema) -> list[str]:
    return [kind for choice in union["anyOf"] for kind in choice["properties"]["kind"]["enum"]]


def _first_kind_unless_given(union: Schema) -> Schema:
    del union["anyOf"][0]["required"]
    return union


# For each function that reads a value before its model does: from what it gives to what it takes.
_TYPED: dict[Any, Callable[[Schema], Schema]] = {
    units.parse_duration: lambda _: {"unit": "Duration"},
    units._capped_millis: lambda _: {"unit": "Quantity"},
    units._capped_bytes: lambda _: {"unit": "Quantity"},
    plugins.reference_of: lambda _: dict(_FUNCTION),
    constraints._as_text: lambda _: dict(_TEXT),
    constraints._as_requirements: lambda parsed: _either(
        parsed,
        {
            "type": "object",
            "additionalProperties": _either(_TEXT, {"type": "array", "items": _TEXT}),
        },
    ),
    serving._as_count: lambda parsed: _either(parsed, {"type": "integer", "minimum": 0}),
    serving._as_duration: lambda parsed: _either(parsed, {"unit": "Duration"}),
    spell_out_function: lambda parsed: _either(parsed, _FUNCTION),
    load.PatternLoad._fill_from_pattern: lambda parsed: parsed,
    autoscale.Reward._custom_if_it_has_a_function: lambda parsed: parsed,
    autoscale._factor_range: lambda _: {
        "type": ["number", "array"],
        "items": {"type": "number"},
        "minItems": 2,
        "maxItems": 2,
    },
    cluster._as_roles: lambda parsed: _either(
        parsed,
        {"type": "string", "pattern": "^ *({0})( *, *({0}))* *$".format("|".join(cluster.ROLES))},
    ),
    place.PlaceScenario._fill_by_default: _first_kind_unless_given,
    reclaim._spell_out_kind: _regulator,
}


class _AsTyped(GenerateJsonSchema):
    def function_before_schema(self, schema: Any) -> Schema:
        return _TYPED[schema["function"]["function"]](self.generate_inner(schema["schema"]))

    def tagged_union_schema(self, schema: Any) -> Schema:
        choices = {tag: self.generate_inner(own) for tag, own in schema["choices"].items()}
        if callable(schema["discriminator"]):  # told apart by their keys
            return _either(*choices.values())
        key = schema["discriminator"]
        return _either(
            *(
                {"allOf": [own], "properties": {key: {"enum": [tag]}}, "required": [key]}
                for tag, own in choices.items()
            )
        )

    def model_schema(self, schema: Any) -> Schema:
        own, defaults = super().model_schema(schema), _defaults(schema["cls"])
        for key, entry in own["properties"].items():
            entry.pop("default", None)
            if isinstance(defaults.get(key), str | int | float):
                entry["default"] = defaults[key]
        return own

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def _defaults(model: type[BaseModel]) -> dict[str, Any]:
    """As a file would hold them: `512Mi`, not a count of bytes."""
    section = model.model_construct()
    with suppress(ValidationError):  # some keys have no default
        section = model()
    return section.model_dump(mode="json", warnings=False)


def _with_its_unit(entry: Schema) -> Schema:
    """pydantic follows every reference, so those to our own definitions are made after it."""
    if not isinstance(entry.get("unit"), str):
        return entry
    # Bounds go: they are on parsed amounts, such as millicores, and say nothing of the text.
    default = {"default": entry["default"]} if "default" in entry else {}
    return {"$ref": _DEFINITIONS + entry["unit"], **default}


def scenario_schema() -> str:
    models: list[Any] = [(model, "validation") for model in TASKS.values()]
    references, parts = models_json_schema(
        models, ref_template=_DEFINITIONS + "{model}", schema_generator=_AsTyped
    )
    definitions = json.loads(json.dumps(parts["$defs"]), object_hook=_with_its_unit)
    definitions |= {"Duration": _DURATION, "Quantity": _QUANTITY}
    definitions["Reward"] = _either(definitions["Reward"], _FUNCTION)
    by_task = []
    for task, model in TASKS.items():
        definitions[model.__name__]["properties"]["base"] = {}
        named = {"required": ["task"], "properties": {"task": {"const": task}}}
        inherited: Schema = {"not": {"required": ["task"]}, "required": ["base"]}
        inherited["properties"] = {"base": {"pattern": f"^{task}/"}}
        by_task.append({"if": _either(named, inherited), "then": references[model, "validation"]})
    base = "A built-in scenario, whose top-level keys stand where this file has none."
    schema = {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "A scaleenv scenario",
        "type": "object",
        "properties": {
            "task": {"enum": list(TASKS)},
            "base": {"description": base, "enum": list_scenarios()},
        },
        "anyOf": [{"required": ["task"]}, {"required": ["base"]}],
        "allOf": by_task,
        "definitions": definitions,
    }
    return json.dumps(schema, indent=1)
