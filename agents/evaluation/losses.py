"""A search's losses, worked out ahead on other cores. No result depends on how many there are."""

import multiprocessing
import os
import signal
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from scaleenv.envs.threads import thread_count

_loss: Callable[[str], float]  # in a worker


class Losses:
    """`tried` has those that were asked for, and none that was only guessed to be next."""

    def __init__(self, loss: Callable[[str], float]) -> None:
        self.loss, self.workers = loss, 0
        self.pool: Any = None
        self.tried: dict[str, float] = {}
        self.started: dict[str, Any] = {}

    def __call__(self, key: str) -> float:
        if key not in self.tried:
            self.expect([key])
            self.tried[key] = self.started.pop(key).get() if self.pool else self.loss(key)
        return self.tried[key]

    def expect(self, keys: Iterable[str]) -> None:
        """Start on the first few of those that are likely to be asked for next."""
        first: set[str] = set()
        for key in keys if self.pool else ():
            if key not in self.tried and key not in self.started:
                self.started[key] = self.pool.apply_async(_work, (key,))
            first |= {key} - self.tried.keys()
            if len(first) == self.workers:
                break

    @contextmanager
    def on_every_core(self, wanted: bool) -> Iterator[None]:
        """Forked workers have the kernels and the user's code as they are. Only Linux may fork."""
        may_fork = sys.platform == "linux" and not multiprocessing.current_process().daemon
        if not (wanted and may_fork and thread_count() > 1):
            yield
            return
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            pool = multiprocessing.get_context("fork").Pool(thread_count(), _adopt, (self.loss,))
        with pool:
            self.pool, self.workers = pool, thread_count()
            yield


def _adopt(loss: Callable[[str], float]) -> None:
    global _loss
    _loss, os.environ["OMP_NUM_THREADS"] = loss, "1"
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends them
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(1)


def _work(key: str) -> float:
    return _loss(key)
