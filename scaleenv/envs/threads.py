"""Spreading the rows of a large batch over the cores. No result depends on how many there are."""

import inspect
import os
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

import numpy as np

from ..jit import Function

_LEAST_ROWS = 8  # for a thread
_LEAST_SECONDS = 150e-6  # of work for a thread: waking one takes about a third of that


def core_count() -> int:
    """Those that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def thread_count() -> int:
    """`OMP_NUM_THREADS`, as in NumPy and PyTorch, or else every core."""
    asked = os.environ.get("OMP_NUM_THREADS", "")
    return (asked.isdigit() and int(asked)) or core_count()


def spread(kernel: Function, size: int) -> Function:
    """The kernel, for a batch of this size. It must write to no row outside its argument `mask`."""
    most = min(thread_count(), size // _LEAST_ROWS)
    return _Spread(kernel, most) if most > 1 else kernel  # type: ignore[return-value]


class _Spread:
    """It takes as many threads as the work of its last call would have kept busy."""

    def __init__(self, kernel: Callable[..., Any], most: int) -> None:
        self.kernel, self.most, self.threads = kernel, most, 1
        self.mask_at = list(inspect.signature(kernel).parameters).index("mask")

    def __call__(self, *arguments: Any) -> Any:
        if self.threads == 1:
            result, seconds = self._timed(arguments)
        else:
            result, seconds = self._in_parts(arguments)
        self.threads = min(max(int(seconds / _LEAST_SECONDS), 1), self.most)
        return result

    def _timed(self, arguments: Any) -> tuple[Any, float]:
        began = time.perf_counter()
        return self.kernel(*arguments), time.perf_counter() - began

    def _in_parts(self, arguments: tuple[Any, ...]) -> tuple[Any, float]:
        mask = arguments[self.mask_at]
        masks, parts = np.zeros((self.threads, len(mask)), np.bool_), []
        for thread, own in enumerate(masks):
            rows = slice(len(mask) * thread // len(masks), len(mask) * (thread + 1) // len(masks))
            own[rows], part = mask[rows], list(arguments)
            part[self.mask_at] = own
            parts.append(part)
        helpers = [_pool(os.getpid()).submit(self._timed, part) for part in parts[1:]]
        result, seconds = self._timed(parts[0])
        for helper, part in zip(helpers, parts[1:], strict=True):
            # On a busy machine, doing the part is quicker than waiting for its thread to start.
            seconds += (self._timed(part) if helper.cancel() else helper.result())[1]
        masks.any(axis=0, out=mask)  # a kernel may stop rows
        return result, seconds


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One for each process, since a fork keeps no threads."""
    return ThreadPoolExecutor(core_count(), "scaleenv")
