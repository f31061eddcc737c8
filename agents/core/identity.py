"""Hashes of all that a result depends on, and the cache of those that are slow to compute."""

import hashlib
import json
import os
from collections.abc import Callable, Iterable
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar

import scaleenv
from scaleenv.caches import cache_folder
from scaleenv.scenario.loading import CONFIGS

from .files import files_in

Result = TypeVar("Result")

_LIBRARIES = ("numpy", "numba", "scipy", "torch", "stable-baselines3", "sb3-contrib", "optuna")
# These cannot change a score. A scenario counts by what it says, and not by its file.
_BYSTANDERS = {"__pycache__", "calibration", "charts", "cli", "importer", "live", "paper"}
_BYSTANDERS |= {"scenarios", "suites", "verdict"}


def digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


def hash_files(paths: Iterable[Path]) -> str:
    return digest([hashlib.sha256(path.read_bytes()).hexdigest() for path in paths])


@cache
def installation() -> dict[str, str]:
    """A hash of scaleenv's own files, and the versions of the libraries that do its sums."""
    own = [
        path
        for package in (Path(scaleenv.__file__).parent, Path(__file__).parents[1], CONFIGS)
        for path in files_in(package)
        if not (_BYSTANDERS & set(path.relative_to(package).parts) or path.name.startswith("."))
    ]
    versions = {name: version(name).partition("+")[0] for name in _LIBRARIES}
    return {"scaleenv": hash_files(own)} | versions


def cached(inputs: Any, compute: Callable[[], Result]) -> Result:
    """What `compute` gave for these inputs, which are plain data, in this very installation."""
    import joblib

    folder = os.environ.get("SCALEENV_TUNING_CACHE") or cache_folder() / "tuning"
    memory = joblib.Memory(folder, verbose=0).cache(_result, ignore=["compute"])
    return memory(digest(installation(), inputs), compute)


def _result(key: str, compute: Callable[[], Result]) -> Result:
    return compute()
