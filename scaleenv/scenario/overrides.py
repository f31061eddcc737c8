"""`services.0.startup=2m`: changing one key of a document that has not been validated yet."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from copy import deepcopy
from typing import Any

from ..errors import InputError, suggest
from .documents import parse_document

# These keys choose what their section is, so the old variant's other keys make no sense after.
_VARIANT_KEYS = ("kind", "pattern", "trace", "function")
_KEPT_BETWEEN_VARIANTS = ("mean_rps", "churn")


def parse_assignments(assignments: Iterable[str]) -> dict[str, Any]:
    """`KEY=VALUE` texts, each value read as YAML."""
    overrides = {}
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not (key and equals):
            raise InputError(f"--set {assignment}: expected KEY=VALUE")
        overrides[key] = parse_document(value, f"--set {key}").content
    return overrides


def apply_overrides(content: dict[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    content = _unshared(content)
    variants_first = sorted(
        overrides, key=lambda key: (key.count("."), not key.endswith(_VARIANT_KEYS))
    )
    for dotted in variants_first:
        *parents, last = dotted.split(".")
        section: Any = content
        for key in parents:
            position = _position(section, key, dotted)
            if isinstance(section, dict) and section.get(position) is None:
                section[position] = {}
            section = section[position]
        position = _position(section, last, dotted)
        if isinstance(section, dict) and _changes_variant(section, last, overrides[dotted]):
            for key in section.keys() - _KEPT_BETWEEN_VARIANTS:
                del section[key]
        section[position] = _unshared(overrides[dotted])
    return content


def is_overridden(content: Any, overrides: Iterable[str], keys: Sequence[str | int]) -> bool:
    """Whether an override set the value under these keys, naming list items in either way."""

    def leads_there(dotted: str) -> bool:
        section, parts = content, dotted.split(".")
        for part, key in zip(parts, keys, strict=False):
            name = section[int(key)].get("name") if isinstance(section, list) else key
            if part not in (str(key), name):
                return False
            section = section[key]
        return len(parts) <= len(keys)

    with suppress(LookupError, TypeError, AttributeError):
        return any(map(leads_there, overrides))
    return True  # an override replaced what the keys lead through


def _unshared(value: Any) -> Any:
    """A copy in which YAML aliases are apart, so that an override changes one place only."""
    if isinstance(value, Mapping):
        return {key: _unshared(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_unshared(item) for item in value]
    return value if callable(value) else deepcopy(value)


def _changes_variant(section: dict[str, Any], key: str, value: Any) -> bool:
    if key in ("trace", "function"):
        return key not in section
    return key in _VARIANT_KEYS and section.get(key) != value


def _position(section: Any, key: str, dotted: str) -> Any:
    """A mapping's key, or the index of a list's item given by number or by name."""
    if isinstance(section, dict):
        return key
    if not isinstance(section, list):
        raise InputError(f"override {dotted}: {key!r} is inside a value that has no keys")
    names = [str(item.get("name", "")) if isinstance(item, dict) else "" for item in section]
    if key.isdecimal() and int(key) < len(section):
        return int(key)
    if key and key in names:
        return names.index(key)
    choices = [*map(str, range(len(section))), *filter(None, names)]
    raise InputError(f"override {dotted}: no item {key!r}; {suggest(key, choices)}")
