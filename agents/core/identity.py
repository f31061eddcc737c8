"""Hashes of all that a job's answer depends on, so that a kept one is never served stale."""

import ast
import hashlib
import json
import sys
from collections.abc import Iterable, Iterator
from functools import cache
from importlib.metadata import version
from importlib.util import resolve_name
from pathlib import Path
from typing import Any

import scaleenv
from scaleenv.plugins import import_callable
from scaleenv.scenario.loading import CONFIGS

from .jobs import files_in

_LIBRARIES = ("numpy", "numba", "scipy", "torch", "stable-baselines3", "sb3-contrib", "optuna")
# These cannot change a score. A scenario counts by what it says, and not by its file.
_BYSTANDERS = {"__pycache__", "calibration", "charts", "cli", "importer", "live", "paper"}
_BYSTANDERS |= {"scenarios", "suites", "verdict"}
_OWN_PACKAGES = ("scaleenv", "scaleenv_agents", "scaleenv_configs")


def digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


def hash_files(paths: Iterable[Path]) -> str:
    return digest([hashlib.sha256(path.read_bytes()).hexdigest() for path in paths])


@cache
def installation() -> dict[str, str]:
    """A hash of scaleenv's own files, and the versions of the libraries that do its sums."""
    own = [
        path
        for package in (Path(scaleenv.__file__).parent, Path(__file__).parents[2], CONFIGS)
        for path in files_in(package)
        if not (_BYSTANDERS & set(path.relative_to(package).parts) or path.name.startswith("."))
    ]
    versions = {name: version(name).partition("+")[0] for name in _LIBRARIES}
    return {"scaleenv": hash_files(own)} | versions


def hash_code(reference: str) -> str:
    root, files = sources_of(reference)
    return hash_files(files) if root else _module_version(reference)


def sources_of(reference: str) -> tuple[Path | None, list[Path]]:
    """The folder that `module:name` is imported from, and what it imports from the same one.

    An installed library has none: every machine is expected to have it.
    """
    import_callable(reference)
    name = reference.partition(":")[0]
    file = Path(getattr(sys.modules[name], "__file__", None) or "site-packages").absolute()
    if {"site-packages", "dist-packages"} & set(file.parts) or name.startswith(_OWN_PACKAGES):
        return None, []
    root = file.parents[name.count(".") + (file.stem == "__init__")]
    found: set[Path] = set()
    waiting = [name]
    while waiting:
        parts = waiting.pop().split(".")
        for depth in range(1, len(parts) + 1) if parts[0] not in _OWN_PACKAGES else ():
            stem = root.joinpath(*parts[:depth])
            for path in {stem.with_name(f"{stem.name}.py"), stem / "__init__.py"} - found:
                if path.is_file():
                    found.add(path)
                    waiting += _imports(path, ".".join(path.parent.relative_to(root).parts))
    return root, sorted(found)


def _imports(path: Path, package: str) -> Iterator[str]:
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.level <= len(package and package.split(".")):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


def _module_version(reference: str) -> str:
    name = reference.partition(":")[0]
    file = getattr(sys.modules[name], "__file__", None)
    release = getattr(sys.modules[name.partition(".")[0]], "__version__", "")
    return digest(str(release), hash_files([Path(file)] if file else []))
