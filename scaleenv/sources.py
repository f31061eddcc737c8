"""Hashes of the kernels' source files, on which the caches are keyed."""

import hashlib
import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path

_PACKAGE = Path(__file__).parent
_MARKS = [b"@kernel", b"@step_kernel", b"@inline", b"@routine", b"@vectorised", b"= record("]
_MARKS += [b"Kernels call", b"kernels call", b"(Struct)"]
_CONSTANT = re.compile(rb"^[A-Z_][A-Z_\d, ]* = .*", re.MULTILINE)
_IMPORT = re.compile(r"^from (\.+|scaleenv\b\.?)([\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


@cache
def hash_reachable(*modules: Path) -> str:
    """Of the compiled code and the constants in these files, and in all that they import."""
    reached, waiting = set(modules), list(modules)
    while waiting:
        found = _imported_by(waiting.pop()) - reached
        reached |= found
        waiting += found
    return _hash(reached)


def hash_task(task: str, *modules: Path) -> str:
    """Of what plays a task's episodes, with the rules that `modules` import."""
    return hash_reachable(_PACKAGE / "envs" / task / "batch.py", *modules)


def _hash(paths: Iterable[Path]) -> str:
    sources = sorted(_what_is_compiled(path.read_bytes()) for path in paths)
    return hashlib.sha256(b"".join(sources)).hexdigest()[:16]


def _what_is_compiled(source: bytes) -> bytes:
    has_kernels = any(mark in source for mark in _MARKS)
    return source if has_kernels else b"".join(_CONSTANT.findall(source))


@cache
def _imported_by(module: Path) -> set[Path]:
    stems = []
    for start, dotted, names in _IMPORT.findall(module.read_text(encoding="utf-8")):
        root = module.parents[len(start) - 1] if start.startswith(".") else _PACKAGE
        stem = root.joinpath(*dotted.split("."))
        stems += [stem, *(stem / name for name in re.findall(r"\w+", names))]
    files = (file for stem in stems for file in (stem.with_suffix(".py"), stem / "__init__.py"))
    return {file for file in files if file.is_file()}
