"""Turning pydantic's errors into one message that names the place and the cause."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import reduce
from operator import getitem
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError

from ..errors import InputError, suggest

Model = TypeVar("Model", bound=BaseModel)
Keys = Sequence[str | int]


def validate(model: type[Model], content: Any, place: Callable[[Keys], str]) -> Model:
    """`content` as a `model`. `place` says where the value under some nested keys came from."""
    try:
        return model.model_validate(content)
    except ValidationError as error:
        errors = error.errors()
        # A misspelt key also leaves the right one missing, and the misspelling is the news.
        first = next((e for e in errors if e["type"] == "extra_forbidden"), errors[0])
        keys, known = _follow(model, first["loc"])
        parts = [place(keys), ".".join(map(str, keys)), _cause(first, keys, known, content)]
        raise InputError(": ".join(filter(None, parts))) from None


def _cause(error: Mapping[str, Any], keys: Keys, known: list[str], content: Any) -> str:
    context = error.get("ctx", {})
    value = _as_written(content, keys, error["input"])
    written = "empty" if value is None else repr(str(value)[:60])
    match error["type"]:
        case "extra_forbidden" | "invalid_key":
            return f"unknown key; {suggest(str(keys[-1]), known)}"
        case "missing":
            return "this key is required"
        case "union_tag_not_found":
            return "needs a `kind`"
        case "union_tag_invalid":
            kinds = context["expected_tags"].replace("'", "").split(", ")
            return f"unknown kind {context['tag'][:60]!r}; {suggest(context['tag'], kinds)}"
        case "value_error":
            return error["msg"].removeprefix("Value error, ")
        case "model_type" | "model_attributes_type" | "dict_type":
            return f"should hold keys, as in {{key: value}}, not {written}"
        case "string_type" if not isinstance(error["input"], list | dict | None):
            return f"should be text, but YAML reads it as {error['input']}; put it in quotes"
        case "too_short":
            return f"needs at least {context['min_length']} item(s)"
        case "too_long":
            return f"takes at most {context['max_length']} items"
    expected = error["msg"].replace("Input should", "should").replace("tuple", "list")
    return f"{expected}, not {written}"


def _as_written(content: Any, keys: Keys, otherwise: Any) -> Any:
    """The value before units were parsed: `2h`, where pydantic has 7200.0."""
    try:
        return reduce(getitem, keys, content)
    except (LookupError, TypeError):
        return otherwise


def _follow(model: type[BaseModel], location: Keys) -> tuple[Keys, list[str]]:
    """The location without the tags of unions, and the keys allowed beside its last one."""
    keys: list[str | int] = []
    candidates, known = [model], []
    for key in location:
        if isinstance(key, str) and len(candidates) > 1:
            candidates = [c for c in candidates if _has_tag(c, key)][:1]
            continue
        if key != "[key]":  # pydantic's mark for a fault in a mapping's key
            keys.append(key)
        if isinstance(key, str) and candidates:
            fields = candidates[0].model_fields
            known = list(fields)
            candidates = list(_models_in(fields[key].annotation)) if key in fields else []
    return keys, known


def _has_tag(model: type[BaseModel], tag: str) -> bool:
    """A variant is tagged by its `kind`, or as `<key>` by a key that only it has."""
    fields = model.model_fields
    return tag.strip("<>") in fields if "<" in tag else fields["kind"].default == tag


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _models_in(argument)
