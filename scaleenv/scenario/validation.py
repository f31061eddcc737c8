"""Turning pydantic's errors into one message that names the place and the cause."""

from collections.abc import Callable, Iterator, Sequence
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
        first = error.errors()[0]
        keys, known = _follow(model, first["loc"])
        if first["type"] == "extra_forbidden":
            cause = f"unknown key; {suggest(str(keys[-1]), known)}"
        elif first["type"] == "missing":
            cause = "this key is required"
        elif first["type"] == "union_tag_not_found":
            cause = "needs a `kind`"
        elif first["type"] == "value_error":
            cause = first["msg"].removeprefix("Value error, ")
        else:
            expected = first["msg"].replace("Input should", "should").replace("tuple", "list")
            cause = f"{expected}, not {str(first['input'])[:60]!r}"
        parts = [place(keys), ".".join(map(str, keys)), cause]
        raise InputError(": ".join(filter(None, parts))) from None


def _follow(model: type[BaseModel], location: Keys) -> tuple[Keys, list[str]]:
    """The location without the tags of unions, and the keys allowed beside its last one."""
    keys: list[str | int] = []
    candidates, known = [model], []
    for key in location:
        if isinstance(key, str) and len(candidates) > 1:
            candidates = [c for c in candidates if _has_tag(c, key)][:1]
            continue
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
