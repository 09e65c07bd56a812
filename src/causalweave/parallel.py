"""Runs kernels on all cores.

Kernels release the GIL and run on plain threads. Unlike numba's own parallel loops, that is safe after a
fork and when several threads call the library at once. No task's result depends on how many threads run.
"""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from typing import Any, TypeVar

import numba
from threadpoolctl import ThreadpoolController

from causalweave.compiling import compiled

T = TypeVar("T")
R = TypeVar("R")

kernel: Any = compiled
"""Compiles a function on first use and keeps the machine code on disk."""

inlined: Any = partial(compiled, inline="always")
"""As `kernel`, for the few lines inside a hot loop."""


def thread_count() -> int:
    """The cores available, or NUMBA_NUM_THREADS where that is set."""
    return int(numba.config.NUMBA_NUM_THREADS)


def thread_map(task: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """The task's result for each item, in the items' order.

    The calling thread also takes tasks that have not started. If it only waited, short tasks would crowd on one core.
    """
    if thread_count() == 1:
        yield from map(task, items)
        return
    pool = _pool(os.getpid(), thread_count() - 1)
    jobs = [(pool.submit(task, item), item) for item in items]
    untaken, taken = iter(jobs), {}
    try:
        for future, _ in jobs:
            while not future.done() and (job := next(untaken, None)):
                if job[0].cancel():
                    taken[job[0]] = task(job[1])
            yield taken.pop(future) if future in taken else future.result()
    finally:
        for future, _ in jobs:
            future.cancel()


@cache
def _pool(_process: int, threads: int) -> ThreadPoolExecutor:
    """The pool is reused, because new threads take milliseconds to spread over the cores. A fork needs its own."""
    return ThreadPoolExecutor(threads, "causalweave")


class _OneBlasThread:
    """Keeps numpy's BLAS to one thread while any caller is inside.

    Its threads spin for a while after each small product, on the cores that the kernels need.
    """

    def __init__(self) -> None:
        self._lock, self._inside = threading.Lock(), 0
        self._limit: Any = None

    def __enter__(self) -> None:
        with self._lock:
            if not self._inside:
                self._limit = _numpys_blas().limit(limits=1)
            self._inside += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._inside -= 1
            if not self._inside:
                self._limit.restore_original_limits()


@cache
def _numpys_blas() -> Any:
    """Only the copy in numpy's own wheel, since a local language model may use another."""
    libraries = ThreadpoolController()
    return libraries.select(filepath=[x["filepath"] for x in libraries.info() if "numpy" in x["filepath"]])


one_blas_thread = _OneBlasThread()


def in_slices(task: Callable[[slice], object], count: int, least: int = 8) -> None:
    """Run a task over slices that cover range(count), several per thread to even out the load.

    A slice has `least` items or more, so that its work outweighs the cost of handing it to a thread.
    """
    step = max(least, -(-count // (4 * thread_count())))
    slices = [slice(start, start + step) for start in range(0, count, step)]
    list((map if len(slices) == 1 else thread_map)(task, slices))
