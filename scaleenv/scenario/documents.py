"""YAML that may come from anyone: bounded in size, and able to say which line a key is on."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from ..errors import InputError

MAX_BYTES = 4 * 2**20
MAX_VALUES = 200_000
MAX_DEPTH = 40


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
    try:
        with path.open("rb") as file:
            raw = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    if len(raw) > MAX_BYTES:
        raise InputError(f"{path}: larger than the limit of {MAX_BYTES // 2**20} MiB")
    return parse_document(raw, str(path))


def parse_document(text: str | bytes, source: str) -> Document:
    try:
        loader = yaml.SafeLoader(text)
        root = loader.get_single_node()
        if root is None:
            return Document(source, None)
        _check(root, source)
        return Document(source, loader.construct_document(root), root)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        cause = " ".join(filter(None, [error.context, error.problem]))
        raise InputError(f"{source}{line}: not valid YAML: {cause}") from None
    except yaml.YAMLError:
        raise InputError(f"{source}: not UTF-8 or UTF-16 text") from None
    except RecursionError:
        raise InputError(f"{source}: nested more than {MAX_DEPTH} deep") from None
    except InputError:
        raise
    except ValueError as error:  # such as a date that does not exist
        raise InputError(f"{source}: not valid YAML: {error}") from None


def _children(node: yaml.Node | None) -> dict[str, tuple[int, yaml.Node]]:
    if isinstance(node, yaml.MappingNode):
        return {str(key.value): (key.start_mark.line + 1, value) for key, value in node.value}
    if isinstance(node, yaml.SequenceNode):
        return {str(i): (item.start_mark.line + 1, item) for i, item in enumerate(node.value)}
    return {}


def _check(root: yaml.Node, source: str) -> None:
    """Walk the tree as it will be once aliases are expanded, before anything expands them."""
    waiting, seen = [(root, 0)], 0
    while waiting:
        node, depth = waiting.pop()
        if depth > MAX_DEPTH:
            raise InputError(f"{source}: nested more than {MAX_DEPTH} deep")
        children = node.value if isinstance(node, yaml.SequenceNode) else []
        if isinstance(node, yaml.MappingNode):
            _refuse_repeated_keys(node, source)
            children = [part for pair in node.value for part in pair]
        seen += len(children)
        if seen > MAX_VALUES:
            raise InputError(f"{source}: more than {MAX_VALUES:,} values, counting aliases in full")
        waiting += [(child, depth + 1) for child in children]


def _refuse_repeated_keys(node: yaml.MappingNode, source: str) -> None:
    seen = set()
    for key, _ in node.value:
        if isinstance(key, yaml.ScalarNode):
            if key.value in seen:
                line = key.start_mark.line + 1
                raise InputError(f"{source}, line {line}: {key.value!r} is given twice")
            seen.add(key.value)
