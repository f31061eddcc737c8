"""A piece of work that gives the same answer in any process, and never raises."""

import random
import time
import traceback
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from scaleenv import InputError, InputWarning

from ...core.files import files_in


@dataclass(frozen=True)
class Job:
    """`function(scratch, **arguments)`. What it writes in the empty folder `scratch` comes back."""

    function: Callable[..., dict[str, Any]]
    arguments: dict[str, Any]  # plain data
    inputs: tuple[str, ...] = ()  # the files and folders that it reads
    code: tuple[str, ...] = ()  # the user's `module:name` that it imports


@dataclass(frozen=True)
class Outcome:
    value: dict[str, Any] = field(default_factory=dict)
    files: dict[str, bytes] = field(default_factory=dict)
    cpu_seconds: float = 0.0
    error: str = ""
    traceback: str = ""


def perform(job: Job) -> Outcome:
    import torch

    from ...core.determinism import lean_torch

    # A user's agent may draw from these, and must not feel which job came before.
    random.seed(0)
    np.random.seed(0)  # noqa: NPY002
    torch.manual_seed(0)
    began = time.process_time()
    with (
        TemporaryDirectory(prefix="scaleenv-") as name,
        lean_torch(),
        warnings.catch_warnings(action="ignore", category=InputWarning),
    ):
        try:
            value = job.function(Path(name), **job.arguments)
        except (Exception, SystemExit) as error:
            if isinstance(error, SystemError):  # Numba may turn an interrupt into this
                raise
            kind = "" if isinstance(error, InputError) else f"{type(error).__name__}: "
            return Outcome(error=f"{kind}{error}", traceback=traceback.format_exc())
        files = {str(path.relative_to(name)): path.read_bytes() for path in files_in(Path(name))}
    return Outcome(value, files, time.process_time() - began)
