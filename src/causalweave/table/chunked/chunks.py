"""A sequence of chunks to map and sum over, kept in a temporary file or on a Dask cluster's workers."""

import pickle
import sys
import tempfile
import threading
import weakref
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import reduce
from itertools import islice
from typing import Any, Generic, TypeVar

import pandas as pd

from causalweave.errors import CausalweaveError, InputError
from causalweave.parallel import thread_count, thread_map
from causalweave.progress import Progress

T = TypeVar("T")
U = TypeVar("U")

CHUNK_CELLS = 2**23
_MOST_AT_ONCE = 4
"""The most chunks in memory at one time, however many cores there are."""
_FAN_IN = 4
"""The partial sums that one task on a cluster adds."""


class Chunks(ABC, Generic[T]):
    """One or more chunks. A task may be sent to another process, so it must not refer to the data's source."""

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def mapped(self, task: Callable[[T], U]) -> "Chunks[U]":
        """The task's result for each chunk. It is lazy, and is computed again on every pass."""

    @abstractmethod
    def grouped(self, size: int) -> "Chunks[list[T]]":
        """Lists of this many consecutive chunks."""

    @abstractmethod
    def kept(self) -> "Chunks[T]":
        """The same chunks, computed once and stored."""

    @abstractmethod
    def total(self, task: Callable[[T], list[U]]) -> list[U]:
        """Make one pass, and add the task's lists item by item, with the earlier chunk's on the left."""


def _add_each(*lists: list[Any]) -> list[Any]:
    return [reduce(lambda left, right: left + right, items) for items in zip(*lists, strict=True)]


@dataclass(frozen=True)
class LocalChunks(Chunks[T]):
    """Chunks that are stored in a temporary file, and processed by this process's threads."""

    count: int
    fetch: Callable[[int], T]

    @staticmethod
    def storing(chunks: Iterable[U]) -> "LocalChunks[U]":
        spool = _Spool()
        return LocalChunks(sum(1 for _ in map(spool.append, chunks)), spool.read)

    def __len__(self) -> int:
        return self.count

    def mapped(self, task: Callable[[T], U]) -> "LocalChunks[U]":
        return LocalChunks(self.count, lambda at: task(self.fetch(at)))

    def grouped(self, size: int) -> "LocalChunks[list[T]]":
        runs = list(_in_runs(range(self.count), size))
        return LocalChunks(len(runs), lambda at: list(map(self.fetch, runs[at])))

    def kept(self) -> "LocalChunks[T]":
        return self.storing(self._each())

    def total(self, task: Callable[[T], list[U]]) -> list[U]:
        return reduce(_add_each, self.mapped(task)._each())

    def _each(self) -> Iterator[T]:
        for run in _in_runs(range(self.count), min(thread_count(), _MOST_AT_ONCE)):
            yield from thread_map(self.fetch, run)


def _in_runs(items: Iterable[T], size: int) -> Iterator[list[T]]:
    waiting = iter(items)
    while run := list(islice(waiting, size)):
        yield run


class _Spool:
    """Pickled chunks in a file with no name, so nobody else can open it and a killed run leaves nothing behind."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        self._starts: list[int] = []
        self._lock = threading.Lock()
        weakref.finalize(self, self._file.close)

    def append(self, chunk: object) -> None:
        try:
            with open(self._file.fileno(), "ab", closefd=False) as file:
                self._starts.append(file.tell())
                pickle.dump(chunk, file, pickle.HIGHEST_PROTOCOL)
        except OSError as error:
            raise no_room(error) from None

    def read(self, at: int) -> Any:
        with self._lock, open(self._file.fileno(), "rb", closefd=False) as file:
            file.seek(self._starts[at])
            return pickle.load(file)


def no_room(error: OSError) -> InputError:
    return InputError(
        f"A large table needs a working copy in {tempfile.gettempdir()}, which could not be written ({error}). "
        "Set TMPDIR to a folder on a disk with room."
    )


def is_dask_frame(data: object) -> bool:
    """Does not import Dask: a caller that has a Dask frame has done so already."""
    module = sys.modules.get("dask.dataframe")
    return module is not None and isinstance(data, module.DataFrame)


def stored_partitions(frame: Any, task: Callable[[pd.DataFrame, int], T], progress: Progress) -> Chunks[T]:
    """Run `task(partition, number)` on a Dask frame, and keep the results on the current cluster, or else on disk."""
    import dask
    from dask.base import get_scheduler

    parts = [dask.delayed(task, pure=False)(part, number) for number, part in enumerate(frame.to_delayed())]
    if hasattr(getattr(get_scheduler(), "__self__", None), "scheduler_info"):
        return ClusterChunks[T](parts).kept()

    def computed(number: int) -> T:
        progress("Reading the table", number, len(parts))
        return parts[number].compute()

    return LocalChunks.storing(map(computed, range(len(parts))))


@dataclass(frozen=True)
class ClusterChunks(Chunks[T]):
    """Chunks that stay on Dask's workers. The scheduler recomputes any that a lost worker held."""

    parts: list[Any]

    def __len__(self) -> int:
        return len(self.parts)

    def mapped(self, task: Callable[[T], U]) -> "ClusterChunks[U]":
        return ClusterChunks(list(map(_remote(task), self.parts)))

    def grouped(self, size: int) -> "ClusterChunks[list[T]]":
        return ClusterChunks([_remote(_listed)(*run) for run in _in_runs(self.parts, size)])

    def kept(self) -> "ClusterChunks[T]":
        import dask

        return ClusterChunks(list(dask.persist(*self.parts)))

    def total(self, task: Callable[[T], list[U]]) -> list[U]:
        from distributed import KilledWorker

        sums = self.mapped(task).parts
        while len(sums) > 1:
            sums = [_remote(_add_each)(*run) for run in _in_runs(sums, _FAN_IN)]
        try:
            return sums[0].compute()
        except KilledWorker:
            raise CausalweaveError(
                "Each Dask worker that took up one of the partitions died, which is usually for lack of memory. "
                "Repartition the frame into smaller pieces, or give the workers more memory."
            ) from None


def _remote(task: Callable[..., Any]) -> Any:
    import dask

    return dask.delayed(task, pure=False, traverse=False)


def _listed(*chunks: T) -> list[T]:
    return list(chunks)
