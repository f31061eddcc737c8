"""`module:name`: how a user's own code is named in a scenario or on the command line."""

import hashlib
import importlib
import secrets
import sys
from collections.abc import Callable, Sequence
from modulefinder import ModuleFinder
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator

from .errors import InputError

# Functions that came from Python and that no import would find, such as lambdas.
_nameless: dict[str, Callable[..., Any]] = {}
_THIS_PROCESS = secrets.token_hex(8)
_OWN_PACKAGES = ("scaleenv", "scaleenv_agents", "scaleenv_configs")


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


def checked_rewards(reference: str, returned: Any, shapes: Sequence[tuple[int, ...]]) -> Any:
    rewards = np.asarray(returned)
    if rewards.shape not in shapes or rewards.dtype.kind not in "biuf":
        raise InputError(
            f"reward {reference}: should return numbers of shape {' or '.join(map(str, shapes))}, "
            f"with a row for each environment; not {rewards.dtype} {rewards.shape}"
        )
    if not np.isfinite(rewards).all():
        raise InputError(f"reward {reference}: it returned a NaN or an infinity")
    return rewards


def fingerprint(reference: str) -> str:
    """For a cache. A function may read any file, so nothing is kept for another process."""
    return _THIS_PROCESS + ("" if reference in _nameless else hash_code(reference))


def hash_code(reference: str) -> str:
    """Of its sources; for an installed library, of its module and its version."""
    files, name = sources_of(reference)[1], reference.partition(":")[0]
    release = "" if files else getattr(sys.modules[name.partition(".")[0]], "__version__", "")
    files = files or [Path(own) for own in [getattr(sys.modules[name], "__file__", None)] if own]
    return hashlib.sha256(
        b"\0".join([str(release).encode(), *map(Path.read_bytes, files)])
    ).hexdigest()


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
    finder: Any = _Finder([str(root)], excludes=_OWN_PACKAGES)
    finder.import_hook(name)
    return root, sorted(Path(one.__file__) for one in finder.modules.values() if one.__file__)


class _Finder(ModuleFinder):
    def import_module(self: Any, part: str, name: str, parent: Any) -> Any:
        try:
            return super().import_module(part, name, parent)
        except AttributeError:  # it fails on a package that has no __init__.py
            package = self.add_module(name)
            package.__path__ = [str(Path(self.path[0], *name.split(".")))]
            return package


def _well_formed(reference: str) -> bool:
    module_name, _, name = reference.partition(":")
    return all(part.isidentifier() for part in (name, *module_name.split(".")))


Code = Annotated[str, BeforeValidator(reference_of)]
