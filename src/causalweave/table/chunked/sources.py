"""Recognises the data that is read in chunks, and reads it."""

import os
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from causalweave.errors import InputError
from causalweave.progress import Progress
from causalweave.table.chunked import delimited
from causalweave.table.chunked.chunks import Chunks, LocalChunks, is_dask_frame, stored_partitions
from causalweave.table.chunked.raw import RawChunk, raw_chunk
from causalweave.table.data_checks import row_that_is_not_data
from causalweave.table.readers import parquet
from causalweave.table.readers.files import WORKBOOKS, read_frame

LARGE_CELLS = 20_000_000
"""A file with more cells than this is read in chunks."""
_DENSEST = 100
"""Cells to a byte of a compressed file. A file too small to be large even so is not opened here."""


@dataclass(frozen=True)
class LargeSource:
    origin: str
    """What to call it in messages."""
    names: Sequence[str]
    labelled: Collection[str]
    """The columns of a frame's categorical type."""
    cells: float
    """Roughly. A Dask frame's are infinite, since it is never to be loaded."""
    read: Callable[[Collection[str]], Chunks[RawChunk]]
    """Takes the columns wanted."""
    read_as_text: Callable[[Collection[str]], Chunks[RawChunk]] | None = None
    """Where `read` turns into numbers what looks like numbers within one chunk."""


def large_source(data: Any, progress: Progress) -> LargeSource | None:
    """None for data that is to be held in memory, and for data that cannot be opened, whose reader will say why."""
    if is_dask_frame(data):
        return _dask_source(data, progress)
    if not isinstance(data, str | os.PathLike):
        return None
    origin = os.fspath(data)
    path = Path(os.path.expanduser(origin))  # noqa: PTH111
    if not os.path.isfile(path) or path.suffix.lower() in WORKBOOKS:  # noqa: PTH113
        return None
    is_parquet = path.suffix.lower() in (".parquet", ".pq")
    if path.stat().st_size * (_DENSEST if is_parquet or path.suffix.lower() == ".gz" else 1) < LARGE_CELLS:
        return None
    if (cells := parquet.count_cells(path) if is_parquet else delimited.estimate_cells(path)) <= LARGE_CELLS:
        return None
    names = _checked(parquet.column_names(path), origin) if is_parquet else delimited.column_names(path)
    store = partial(_stored, origin, cells / max(len(names), 1), progress)
    if is_parquet:
        return LargeSource(origin, names, (), cells, partial(store, partial(parquet.read_frames, path, names)))
    fast, exact = (partial(store, partial(delimited.read_frames, path, numbers)) for numbers in (True, False))
    return LargeSource(origin, names, (), cells, fast, exact)


def _checked(names: Sequence[object], origin: str) -> list[str]:
    try:
        return list(read_frame(pd.DataFrame(columns=names))[0].columns)
    except InputError as error:
        raise InputError(str(error).replace("The data frame", origin, 1)) from None


def _stored(
    origin: str, rows: float, progress: Progress, frames: Callable[[], Iterator[pd.DataFrame]], wanted: Collection[str]
) -> Chunks[RawChunk]:
    def chunks() -> Iterator[RawChunk]:
        done = 0
        for frame in frames():
            _refuse_slip(frame, origin, done)
            done += len(frame)
            progress("Reading the table", done, max(done, round(rows)))
            yield raw_chunk(frame, wanted)

    return LocalChunks.storing(chunks())


def _refuse_slip(frame: pd.DataFrame, origin: str, rows_before: int) -> None:
    if slip := row_that_is_not_data(frame):
        raise delimited.shifted(InputError(f"{origin}, {slip}. Delete that row."), "row", rows_before)


def _dask_source(frame: Any, progress: Progress) -> LargeSource:
    origin = "The Dask frame"
    names = _checked(list(frame.columns), origin)
    labelled = [name for name, kind in zip(names, frame.dtypes, strict=True) if isinstance(kind, pd.CategoricalDtype)]

    def read(wanted: Collection[str]) -> Chunks[RawChunk]:
        return stored_partitions(frame, partial(_read_partition, list(frame.columns), names, wanted), progress)

    return LargeSource(origin, names, labelled, float("inf"), read)


def _read_partition(
    columns: list[object], names: list[str], wanted: Collection[str], part: pd.DataFrame, number: int
) -> RawChunk:
    origin = f"Partition {number} of the Dask frame"
    if set(part.columns) != set(columns):
        raise InputError(f"{origin} has other columns than the frame says. Correct the `meta` that it was made with.")
    part = part[columns].set_axis(names, axis="columns").reset_index(drop=True)
    _refuse_slip(part, origin, 0)
    return raw_chunk(part, wanted)
