"""Turns functions into machine code with numba, which keeps it on disk, and says when that is happening."""

import logging
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numba
from numba.core import event
from numba.core.runtime import rtsys

from causalweave.progress import COMPILING

_LOG = logging.getLogger("causalweave")


def compiled(function: Callable[..., Any], **options: str) -> Any:
    """The function as a kernel that releases the GIL. It is compiled, or loaded from disk, on first use."""
    jit = partial(numba.njit, function, nogil=True, error_model="numpy", **options)
    try:
        dispatcher = jit(cache=True)
    except RuntimeError:  # numba found no folder that it may write to
        _warn_of_no_cache()
        return jit()
    if hasattr(stored := getattr(dispatcher, "_cache", None), "_load_overload"):
        stored.load_overload = partial(_load_without_compiler, stored)  # type: ignore[union-attr]
    return dispatcher


def _load_without_compiler(stored: Any, signature: Any, context: Any) -> Any:
    """numba's `Cache.load_overload`, less its import of the whole compiler, which takes half a second.

    Machine code needs only the runtime. If there is none on disk, numba imports the compiler itself.
    """
    rtsys.initialize(context)
    try:
        return stored._load_overload(signature, context)
    except OSError:
        return None


@cache
def _warn_of_no_cache() -> None:
    _LOG.warning(
        "No folder can be written to keep compiled code in, so every run compiles it again and starts slowly. "
        "Set NUMBA_CACHE_DIR to a folder that you may write to."
    )


class _CompileListener(event.Listener):  # type: ignore[misc]
    """Keeps `COMPILING` set while numba compiles. numba compiles under one lock, and its compilations nest."""

    depth = 0

    def on_start(self, _: Any) -> None:
        self.depth += 1
        COMPILING.set()

    def on_end(self, _: Any) -> None:
        self.depth -= 1
        if not self.depth:
            COMPILING.clear()


event.register("numba:compile", _CompileListener())
