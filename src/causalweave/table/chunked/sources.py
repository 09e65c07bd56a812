"""Recognises data that is too large to load, which is a large file or a Dask frame, and reads it as raw chunks."""

import os
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from causalweave.errors import InputError
from causalweave.progress import Progress
from causalweave.table.cells import stored_order
from causalweave.table.chunked import chunks, delimited
from causalweave.table.chunked.chunks import Chunks, LocalChunks, is_dask_frame, stored_partitions
from causalweave.table.chunked.raw import RawChunk, RawColumn
from causalweave.table.data_checks import refuse_non_data_row
from causalweave.table.readers import parquet
from causalweave.table.readers.delimited import is_gzipped
from causalweave.table.readers.files import checked_names, file_format

LARGE_CELLS = 20_000_000
"""A file with more cells than this is read in chunks."""
_DENSEST = 100
"""The most cells assumed for each byte of a compressed file. A file that is small even at that rate is not opened."""


@dataclass(frozen=True)
class LargeSource:
    """Data to be read in chunks, of which only the header and the size are known so far."""

    origin: str
    """What to call it in messages."""
    names: Sequence[str]
    labelled: Mapping[str, tuple[str, ...]]
    """The columns that the frame stores with a categorical type, each with its order if it has one."""
    cells: float
    """An estimate of the number of cells. It is infinite for a Dask frame, which is never loaded."""
    read: Callable[[Collection[str]], Chunks[RawChunk]]
    """Reads the named columns."""
    read_as_text: Callable[[Collection[str]], Chunks[RawChunk]] | None = None
    """For a text file: reads without turning into numbers the columns that look numeric within one chunk."""


def large_source(data: Any, progress: Progress) -> LargeSource | None:
    """None for data to be loaded into memory, and for a path that is not a file, which `load_table` will refuse."""
    if is_dask_frame(data):
        return _dask_source(data, progress)
    if not isinstance(data, str | os.PathLike):
        return None
    origin = os.fspath(data)
    path = Path(os.path.expanduser(origin))  # noqa: PTH111
    if not os.path.isfile(path) or file_format(path) == "workbook":  # noqa: PTH113
        return None
    is_parquet = file_format(path) == "parquet"
    if path.stat().st_size * (_DENSEST if is_parquet or is_gzipped(path) else 1) < LARGE_CELLS:
        return None
    if (cells := parquet.count_cells(path) if is_parquet else delimited.estimate_cells(path)) <= LARGE_CELLS:
        return None
    names = checked_names(parquet.column_names(path), origin) if is_parquet else delimited.column_names(path)
    store = partial(_stored, origin, cells / max(len(names), 1), progress)
    if is_parquet:
        frames = partial(parquet.read_frames, path, names, chunks.CHUNK_CELLS)
        return LargeSource(origin, names, {}, cells, partial(store, frames))
    fast, exact = (partial(store, partial(delimited.read_frames, path, numbers)) for numbers in (True, False))
    return LargeSource(origin, names, {}, cells, fast, exact)


def _stored(
    origin: str, rows: float, progress: Progress, frames: Callable[[], Iterator[pd.DataFrame]], wanted: Collection[str]
) -> Chunks[RawChunk]:
    def raw_chunks() -> Iterator[RawChunk]:
        done = 0
        for frame in frames():
            yield _raw_chunk(frame, wanted, origin, done)
            done += len(frame)
            progress("Reading the table", done, max(done, round(rows)))

    return LocalChunks.storing(raw_chunks())


def _raw_chunk(frame: pd.DataFrame, wanted: Collection[str], origin: str, rows_before: int = 0) -> RawChunk:
    refuse_non_data_row(frame, origin, rows_before)
    return {name: RawColumn.of(series) for name, series in frame.items() if name in wanted}


def _dask_source(frame: Any, progress: Progress) -> LargeSource:
    origin = "The Dask frame"
    names = checked_names(frame.columns, origin)
    kinds = zip(names, frame.dtypes, strict=True)
    labelled = {name: stored_order(kind) for name, kind in kinds if isinstance(kind, pd.CategoricalDtype)}

    def read(wanted: Collection[str]) -> Chunks[RawChunk]:
        return stored_partitions(frame, partial(_read_partition, list(frame.columns), names, wanted), progress)

    return LargeSource(origin, names, labelled, float("inf"), read)


def _read_partition(
    columns: list[object], names: list[str], wanted: Collection[str], part: pd.DataFrame, number: int
) -> RawChunk:
    origin = f"Partition {number} of the Dask frame"
    if set(part.columns) != set(columns):
        raise InputError(f"{origin} has other columns than the frame says. Correct the `meta` that it was made with.")
    return _raw_chunk(part[columns].set_axis(names, axis="columns").reset_index(drop=True), wanted, origin)
