"""Where scaleenv keeps what it can compute again."""

import hashlib
import os
import sys
import tempfile
from collections.abc import Callable
from functools import cache, lru_cache
from pathlib import Path
from typing import Any


@cache
def cache_folder() -> Path:
    """`SCALEENV_CACHE`, else the user's cache; a temporary folder if that cannot be written."""
    home = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser()
    folder = Path(os.environ.get("SCALEENV_CACHE") or home / "scaleenv")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return Path(tempfile.mkdtemp(prefix="scaleenv-"))
    return folder


@cache
def hash_package(name: str) -> str:
    """Of all its source files, or of the one if it is a module."""
    module = sys.modules[name]
    files = sorted(
        x for folder in getattr(module, "__path__", ()) for x in Path(folder).rglob("*.py")
    )
    files = files or [Path(module.__file__ or "")]
    return hashlib.sha256(b"\0".join(map(Path.read_bytes, files))).hexdigest()[:16]


def read_once(reader: Callable[..., Any], file: str, **options: Any) -> Any:
    """`reader(path, **options)`, remembered until the file changes."""
    path = Path(file)
    version = (path.stat().st_mtime_ns, path.stat().st_size) if path.exists() else None
    return _read_version(reader, path, version, **options)


@lru_cache(maxsize=8)
def _read_version(reader: Callable[..., Any], path: Path, version: object, **options: Any) -> Any:
    return reader(path, **options)
