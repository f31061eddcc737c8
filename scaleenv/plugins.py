"""`module:name`: how a user's own code is named in a scenario or on the command line."""

import hashlib
import importlib
import inspect
import secrets
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator

from .errors import InputError

# Functions that came from Python and that no import would find, such as lambdas.
_nameless: dict[str, Callable[..., Any]] = {}
_THIS_PROCESS = secrets.token_hex(8)


def import_callable(reference: str) -> Callable[..., Any]:
    """Installed modules come first, then those in the working folder."""
    if reference in _nameless:
        return _nameless[reference]
    if "#" in reference:
        raise InputError(f"{reference}: existed only in the process that passed it; pass it again")
    if not _well_formed(reference):
        raise InputError(f"{reference}: expected module:name, such as my_package.agents:build")
    module_name, _, name = reference.partition(":")
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        found = getattr(importlib.import_module(module_name), name, None)
    except ImportError as error:
        raise InputError(f"{reference}: {error}") from None
    if not callable(found):
        raise InputError(f"{reference}: {module_name} has no function or class {name!r}")
    return found


def reference_of(code: object) -> str:
    """A name that `import_callable` turns back into the function, so that scenarios stay data."""
    if isinstance(code, str) and _well_formed(code.partition("#")[0]):
        return code
    if not callable(code):
        raise ValueError(f"should be a function, or its name as module:function, not {code!r}")
    module, name = getattr(code, "__module__", None) or "__main__", getattr(code, "__name__", "")
    if module != "__main__" and getattr(sys.modules.get(module), name, None) is code:
        return f"{module}:{name}"
    known = next((key for key, value in _nameless.items() if value == code), None)
    reference = known or f"{module}:{name.strip('<>') or 'callable'}#{len(_nameless) + 1}"
    _nameless[reference] = code
    return reference


def fingerprint(reference: str) -> str:
    """Changes when the function's module does, so that no cache outlives an edit."""
    if reference not in _nameless:
        file = getattr(inspect.getmodule(import_callable(reference)), "__file__", None)
        if file:
            return hashlib.sha256(Path(file).read_bytes()).hexdigest()
    return _THIS_PROCESS


def _well_formed(reference: str) -> bool:
    module_name, _, name = reference.partition(":")
    return all(part.isidentifier() for part in (name, *module_name.split(".")))


Code = Annotated[str, BeforeValidator(reference_of)]
