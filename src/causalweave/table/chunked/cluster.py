"""A Dask frame's partitions as chunks."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import pandas as pd

from causalweave.errors import CausalweaveError
from causalweave.progress import Progress
from causalweave.table.chunked.chunks import Chunks, LocalChunks, add_each, in_runs

T = TypeVar("T")
U = TypeVar("U")

_FAN_IN = 4


def is_dask_frame(data: object) -> bool:
    """Dask is imported already if there is one."""
    module = sys.modules.get("dask.dataframe")
    return module is not None and isinstance(data, module.DataFrame)


def stored_partitions(frame: Any, task: Callable[[pd.DataFrame, int], T], progress: Progress) -> Chunks[T]:
    """The task's result for each partition and its number: on the current cluster or, with none, on this disk."""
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
    """They stay on the workers, and the scheduler works out again any that a lost worker held."""

    parts: list[Any]

    def __len__(self) -> int:
        return len(self.parts)

    def mapped(self, task: Callable[[T], U]) -> "ClusterChunks[U]":
        return ClusterChunks(list(map(_remote(task), self.parts)))

    def grouped(self, size: int) -> "ClusterChunks[list[T]]":
        return ClusterChunks([_remote(_listed)(*run) for run in in_runs(self.parts, size)])

    def kept(self) -> "ClusterChunks[T]":
        import dask

        return ClusterChunks(list(dask.persist(*self.parts)))

    def total(self, task: Callable[[T], list[U]]) -> list[U]:
        from distributed import KilledWorker

        sums = self.mapped(task).parts
        while len(sums) > 1:
            sums = [_remote(add_each)(*run) for run in in_runs(sums, _FAN_IN)]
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
