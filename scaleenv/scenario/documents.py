"""YAML that may come from anyone: bounded in size, and able to say which line a key is on."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from ..errors import InputError

MAX_BYTES = 4 * 2**20
MAX_VALUES = 200_000
MAX_DEPTH = 40

# Only its events are used: they come without recursion, and many times faster than in Python.
_FAST_PARSER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


@dataclass(frozen=True)
class Document:
    source: str
    content: Any
    root: yaml.Node | None = None

    def place(self, keys: Sequence[str | int]) -> str:
        """The source, with the line of the deepest of these nested keys that it holds."""
        node, line = self.root, None
        for key in keys:
            found = _children(node).get(str(key))
            if not found:
                break
            line, node = found
        return self.source if line is None else f"{self.source}, line {line}"


def read_document(path: Path) -> Document:
    return parse_document(read_bytes(path, MAX_BYTES), str(path))


def read_bytes(path: Path, limit: int) -> bytes:
    try:
        with path.open("rb") as file:
            raw = file.read(limit + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    if len(raw) > limit:
        raise InputError(f"{path}: larger than the limit of {limit // 2**20} MiB")
    return raw


def parse_document(text: str | bytes, source: str) -> Document:
    try:
        try:
            _refuse_oversize(text, source, _FAST_PARSER)
        except yaml.MarkedYAMLError:  # the slow parser names the character at fault, such as a tab
            _refuse_oversize(text, source, yaml.SafeLoader)
        loader = _Loader(text)
        root = loader.get_single_node()
        return Document(source, None if root is None else loader.construct_document(root), root)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        cause = " ".join(filter(None, [error.context, error.problem]))
        raise InputError(f"{source}{line}: not valid YAML: {cause}") from None
    except (yaml.YAMLError, UnicodeError):
        raise InputError(f"{source}: not UTF-8 or UTF-16 text") from None
    except InputError:
        raise
    except (ValueError, OverflowError):
        raise InputError(f"{source}: not valid YAML: a \\U escape names no character") from None


class _Loader(yaml.SafeLoader):
    """Without YAML 1.1's silent misreadings: a repeated key, `15:00` as 900, `010` as 8."""

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node, seen = super().compose_mapping_node(anchor), set()
        for key in (key for key, _ in node.value if isinstance(key, yaml.ScalarNode)):
            if key.value in seen:
                raise _error_at(key, f"{key.value!r} is given twice")
            seen.add(key.value)
        return node

    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        kind = node.tag.rpartition(":")[2]
        try:
            if kind in ("int", "float") and ":" in node.value:
                return node.value
            if kind == "int" and re.fullmatch(r"[+-]?[0-9_]+", node.value):
                return int(node.value.replace("_", ""))
            return super().construct_object(node, deep)
        except (ValueError, LookupError, AttributeError, TypeError):  # PyYAML lets these through
            raise _error_at(node, f"{str(node.value)[:60]!r} is not a valid {kind}") from None


def _error_at(node: yaml.Node, problem: str) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=node.start_mark)


def _children(node: yaml.Node | None) -> dict[str, tuple[int, yaml.Node]]:
    if isinstance(node, yaml.MappingNode):
        return {str(key.value): (key.start_mark.line + 1, value) for key, value in node.value}
    if isinstance(node, yaml.SequenceNode):
        return {str(i): (item.start_mark.line + 1, item) for i, item in enumerate(node.value)}
    return {}


@dataclass
class _Size:
    values: int = 1
    characters: int = 0
    depth: int = 0


def _refuse_oversize(text: str | bytes, source: str, parser: Any) -> None:
    """Measure the document as it will be once aliases are expanded, before building any of it."""
    anchored: dict[str | None, _Size] = {}
    enclosing: list[_Size] = []
    values = characters = 0
    for event in yaml.parse(text, parser):
        if isinstance(event, yaml.CollectionEndEvent):
            enclosing.pop()
        if not isinstance(event, yaml.NodeEvent):
            continue
        size = _Size(characters=len(getattr(event, "value", "")))
        if isinstance(event, yaml.AliasEvent):
            size = anchored.get(event.anchor, size)
        else:
            anchored[event.anchor] = size
        values, characters = values + size.values, characters + size.characters
        holds_itself = any(size is outer for outer in enclosing)
        if holds_itself or len(enclosing) + size.depth > MAX_DEPTH:
            raise InputError(f"{source}: nested more than {MAX_DEPTH} deep")
        if values > MAX_VALUES or characters > MAX_BYTES:
            raise InputError(
                f"{source}: more than {MAX_VALUES:,} values or {MAX_BYTES // 2**20} MiB of text, "
                "counting aliases in full"
            )
        for levels, outer in enumerate(reversed(enclosing), start=1):
            outer.values += size.values
            outer.characters += size.characters
            outer.depth = max(outer.depth, levels + size.depth)
        if isinstance(event, yaml.CollectionStartEvent):
            enclosing.append(size)
