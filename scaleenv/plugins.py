"""`module:name`: how a user's own code is named in a scenario or on the command line."""

import importlib
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from .errors import InputError


def import_callable(reference: str) -> Callable[..., Any]:
    """Installed modules come first, then those in the working folder."""
    module_name, _, name = reference.partition(":")
    if not (name.isidentifier() and all(part.isidentifier() for part in module_name.split("."))):
        raise InputError(f"{reference}: expected module:name, such as my_package.agents:build")
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        found = getattr(importlib.import_module(module_name), name, None)
    except ImportError as error:
        raise InputError(f"{reference}: {error}") from None
    if not callable(found):
        raise InputError(f"{reference}: {module_name} has no function or class {name!r}")
    return found
