"""Where scaleenv keeps what it can compute again."""

import os
import tempfile
from functools import cache
from pathlib import Path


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
