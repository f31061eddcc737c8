"""How kernels are compiled and cached, and the array types that they work on."""

import os
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

from .caches import cache_folder, hash_package
from .compiling import Helper

Floats: TypeAlias = NDArray[np.floating]
Ints: TypeAlias = NDArray[np.integer]
Bools: TypeAlias = NDArray[np.bool_]
Records: TypeAlias = NDArray[Any]
Record: TypeAlias = Any  # one element of Records; kernels read its fields as attributes

# Casts for kernels.
whole = cast(Callable[[Any], int], np.int64)
single = cast(Callable[[Any], float], np.float32)

Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels allocate nothing, so they need not count references, which costs more than they do.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "fastmath": False}
_CHECKED = "-checked" if os.environ.get("NUMBA_BOUNDSCHECK") == "1" else ""


def record(**fields: Any) -> np.dtype[np.void]:
    """The dtype of a table's rows."""
    return np.dtype(list(fields.items()), align=True)


def kernel(function: Function) -> Function:
    """Compile a function that Python calls."""
    # A folder for these very sources: Numba's own check misses an edit to a callee in another file.
    packages = dict.fromkeys((__package__, function.__module__.partition(".")[0]))
    sources = "-".join(map(hash_package, packages))
    ours = str(cache_folder() / "kernels" / f"{sources}{_CHECKED}")
    # Numba reads the folder when it decorates; other packages' functions keep their own.
    theirs, numba.config.CACHE_DIR = numba.config.CACHE_DIR, ours
    try:
        return cast(
            Function,
            numba.njit(cache=True, nogil=True, no_cfunc_wrapper=True, **_OPTIONS)(function),
        )
    finally:
        numba.config.CACHE_DIR = theirs


def step_kernel(function: Function) -> Function:
    """A kernel that is only ever given its first call's types, so they are not checked again.

    For a single environment, checking the types of some forty arrays is half of a step.
    """
    dispatcher: Any = kernel(function)
    if numba.config.DISABLE_JIT or _CHECKED:
        return cast(Function, dispatcher)
    compiled = None

    @wraps(function)
    def call(*arguments: Any) -> Any:
        nonlocal compiled
        if compiled is None:
            compiled = dispatcher.compile(tuple(map(numba.typeof, arguments)))
        return compiled(*arguments)

    return cast(Function, call)


def inline(function: Function) -> Function:
    """Let kernels call a function. Python still calls it as it is written."""
    Helper(function, forceinline=True, **_OPTIONS)
    return function


def routine(function: Function) -> Function:
    """The same for a large function with many callers, which would be slow to compile inlined."""
    Helper(function, forceinline=False, **_OPTIONS)
    return function


def vectorised(function: Function) -> Function:
    """`inline`, for a loop whose sum may be taken in any order, and so several terms at a time."""
    Helper(function, forceinline=True, **_OPTIONS | {"fastmath": True})
    return function
