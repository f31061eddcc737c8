"""Compiling each helper once and with its kernel, and saying so when that takes long."""

import gc
import logging
import time
from collections.abc import Callable
from typing import Any

from numba import types
from numba.core import event
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.registry import CPUDispatcher

_QUIET, _BETWEEN_MESSAGES = 2.0, 4.0  # seconds


class _Unfinished(JITCodeLibrary):
    """Numba would optimise a helper and make machine code of it, and again inside each caller."""

    def _optimize_final_module(self) -> None: ...

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0

    @property
    def codegen(self) -> "_Unfinished":
        return self

    def set_env(self, name: str, env: object) -> None: ...


class _HelperCompiler(Compiler):
    def __init__(self, typing: Any, target: Any, library: None, *rest: Any) -> None:
        super().__init__(typing, target, _Unfinished(target.codegen(), "helper"), *rest)


class Helper(CPUDispatcher):
    """What kernels call in place of a plain function. Python cannot call it."""

    def __init__(self, function: Callable[..., Any], **options: Any) -> None:
        options |= {"nopython": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
        super().__init__(function, targetoptions=options, pipeline_class=_HelperCompiler)
        vars(function).update(_numba_type_=types.Dispatcher(self), helper=self)

    def get_call_template(self, arguments: Any, keywords: Any) -> Any:
        """Each constant and each width of integer would be compiled apart."""
        plain = map(types.unliteral, arguments)
        wide = [types.int64 if own in types.signed_domain else own for own in plain]
        template, signature, given, keywords = super().get_call_template(wide, keywords)
        template.cases = [self.overloads[tuple(given)].signature]
        return template, signature, given, keywords


def _helpers_of(function: Any, found: set[Any]) -> set[Any]:
    for name in function.__code__.co_names:
        callee = function.__globals__.get(name)
        if isinstance(helper := getattr(callee, "helper", None), Helper) and helper not in found:
            found.add(helper)
            _helpers_of(callee, found)
    return found


class _Progress(event.Listener):
    def __init__(self) -> None:
        self.kernel: Any = None
        self.spent, self.next_message = 0.0, _QUIET

    def on_start(self, started: Any) -> None:
        dispatcher = started.data["dispatcher"]
        if self.kernel is None and dispatcher.py_func.__module__.startswith("scaleenv"):
            self.kernel, self.since, self.collecting = dispatcher, time.monotonic(), gc.isenabled()
            gc.disable()  # which takes a fifth of the time, and finds little

    def on_end(self, ended: Any) -> None:
        if self.kernel is None:
            return
        now, function = time.monotonic(), self.kernel.py_func
        self.spent, self.since = self.spent + now - self.since, now
        if self.spent >= self.next_message:
            self.next_message, helpers = (
                self.spent + _BETWEEN_MESSAGES,
                _helpers_of(function, set()),
            )
            done = sum(bool(helper.overloads) for helper in helpers) + bool(self.kernel.overloads)
            logging.getLogger("scaleenv").warning(
                "scaleenv: compiling, on first use only: %s.%s, %d of %d functions (%.0f s in all)",
                function.__module__.removeprefix("scaleenv."), function.__name__,
                done, len(helpers) + 1, self.spent,
            )  # fmt: skip
        if ended.data["dispatcher"] is self.kernel:
            self.kernel = None
            if self.collecting:
                gc.enable()


PROGRESS = _Progress()
event.register("numba:compile", PROGRESS)
