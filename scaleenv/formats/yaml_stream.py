"""Streams of YAML documents as kubectl reads them, at any size that a cluster's dump reaches.

PyYAML's loaders recurse, and keep a tree several times the size of the text. This builds plain
values from the parser's events. Fractions and dates stay text, so that quantities stay exact.
"""

import re
from collections.abc import Container, Iterator
from dataclasses import dataclass
from typing import Any

import yaml

_PARSER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_MAX_DEPTH = 200  # a custom resource's schema nests deeply
_MAX_ALIASED = 1_000_000
_WHOLE = re.compile(r"[+-]?(0|[1-9][0-9]{0,18})")
_WORDS = {
    spelt: value
    for value, words in ((None, "null ~"), (True, "true yes on"), (False, "false no off"))
    for word in words.split()
    for spelt in (word, word.title(), word.upper())
} | {"": None}


class Mapped(dict[str, Any]):
    """A mapping that knows its line."""

    __slots__ = ("line",)
    line: int


@dataclass(slots=True)
class _Open:
    value: Any
    anchor: str | None
    values_before: int
    key: str | None = None


def documents(text: str, dropped: Container[str] = ()) -> Iterator[Any]:
    """Values under the `dropped` keys are not kept. Raises `yaml.YAMLError`."""
    stack: list[_Open] = []
    anchors: dict[str | None, tuple[Any, int]] = {}
    values = aliased = 0
    event: Any
    for event in yaml.parse(text, _PARSER):
        kind, size = type(event), 1
        if kind is yaml.ScalarEvent:
            is_key = stack and stack[-1].key is None and type(stack[-1].value) is Mapped
            value = event.value if is_key or not event.implicit[0] else _plain(event.value)
            anchor = event.anchor
        elif kind is yaml.MappingStartEvent or kind is yaml.SequenceStartEvent:
            if len(stack) >= _MAX_DEPTH:
                raise _error(event, f"nested more than {_MAX_DEPTH} deep")
            stack.append(_Open(_empty(event), event.anchor, values))
            continue
        elif kind is yaml.MappingEndEvent or kind is yaml.SequenceEndEvent:
            closed = stack.pop()
            value, anchor, size = closed.value, closed.anchor, 1 + values - closed.values_before
        elif kind is yaml.AliasEvent:
            if event.anchor not in anchors:
                raise _error(event, "an alias has no anchor before it")
            (value, size), anchor = anchors[event.anchor], None
            values, aliased = values + size, aliased + size
            if aliased > _MAX_ALIASED:
                raise _error(event, f"aliases repeat more than {_MAX_ALIASED:,} values")
        else:
            continue
        values += 1
        if anchor:
            anchors[anchor] = (value, size)
        if stack:
            _add(stack[-1], value, event, dropped)
        else:
            yield value


def _plain(text: str) -> Any:
    return int(text) if _WHOLE.fullmatch(text) else _WORDS.get(text, text)


def _empty(event: Any) -> Any:
    if type(event) is yaml.SequenceStartEvent:
        return []
    mapping = Mapped()
    mapping.line = event.start_mark.line + 1
    return mapping


def _add(parent: _Open, value: Any, event: Any, dropped: Container[str]) -> None:
    if type(parent.value) is list:
        parent.value.append(value)
    elif parent.key is None:
        if isinstance(value, dict | list):
            raise _error(event, "a key is itself a list or a mapping")
        parent.key = str(value)
    else:
        if parent.key == "<<":
            for merged in value if isinstance(value, list) else [value]:
                if not isinstance(merged, dict):
                    raise _error(event, "<< takes a mapping")
                parent.value.update(merged | parent.value)
        elif parent.key not in dropped or not isinstance(value, dict | list):
            parent.value[parent.key] = value
        parent.key = None


def _error(event: Any, problem: str) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=event.start_mark)
