"""Recognises data that is too large to load, which is a large file or a Dask frame, and reads it as raw chunks."""

import os
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import pandas as pd

from causalweave.errors import InputError
from causalweave.progress import Progress
from causalweave.table.cells import label, stored_order
from causalweave.table.chunked import chunks, delimited
from causalweave.table.chunked.chunks import Chunks, LocalChunks, is_dask_frame, stored_partitions
from causalweave.table.chunked.raw import RawChunk, RawColumn
from causalweave.table.limits import FEW_NUMBERS
from causalweave.table.non_data_rows import refuse_non_data_row
from causalweave.table.number_forms import form_of_text
from causalweave.table.readers import parquet
from causalweave.table.readers.archives import is_packed
from causalweave.table.readers.delimited import find_layout
from causalweave.table.readers.files import as_values, checked_names
from causalweave.table.readers.formats import existing, format_and_member
from causalweave.table.readers.layout import numbered_apart
from causalweave.table.readers.text_file import TextFile
from causalweave.table.reading import Findings, Source, as_source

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
    findings: Findings
    """What has been assumed. It grows as the chunks are read."""
    read_as_text: Callable[[Collection[str], Collection[str]], Chunks[RawChunk]] | None = None
    """For a text file: reads the columns named first, with those named second as they are written."""


def large_source(data: Any, progress: Progress) -> LargeSource | None:
    """None for data to be loaded into memory."""
    findings = Findings(as_source(data))
    if is_dask_frame(data := findings.source.data):
        return _dask_source(data, findings, progress)
    if not isinstance(data, str | os.PathLike):
        return None
    path = existing(origin := os.fspath(data))
    kind, member = format_and_member(path, findings)
    if kind not in ("text", "parquet") or (kind == "parquet" and is_packed(path)):
        return None
    size = sum(part.stat().st_size for part in parquet.parts(path))
    if size * (_DENSEST if kind == "parquet" or is_packed(path) else 1) < LARGE_CELLS:
        return None
    cells = parquet.count_cells(path) if kind == "parquet" else delimited.estimate_cells(path, member)
    if cells <= LARGE_CELLS:
        return None
    if kind == "parquet":
        names = checked_names(parquet.column_names(path), origin)
        labelled = {name: tuple(map(label, order)) for name, order in parquet.categorical_columns(path).items()}

        def frames() -> Iterator[pd.DataFrame]:
            for frame in parquet.read_frames(path, names, chunks.CHUNK_CELLS):
                yield as_values(_with_numbers_as_text(frame, labelled), origin, findings)

        read = partial(_stored, origin, cells / len(names), progress, frames)
        return LargeSource(origin, names, labelled, cells, read, findings)
    layout = find_layout(file := TextFile.open(path, member, findings), findings)
    layout = replace(layout, names=checked_names(numbered_apart(layout.names, origin, findings), origin))

    def read_text(wanted: Collection[str], verbatim: Collection[str] = ()) -> Chunks[RawChunk]:
        frames = partial(delimited.read_frames, file, layout, findings, verbatim)
        return _stored(origin, cells / len(layout.names), progress, frames, wanted)

    used = [x for at, x in enumerate(layout.names) if x or any(row[at] for row in layout.first_rows)][
        layout.row_names :
    ]
    return LargeSource(origin, used, {}, cells, read_text, findings, read_text)


def _with_numbers_as_text(frame: pd.DataFrame, labelled: Collection[str]) -> pd.DataFrame:
    """Parquet's repeated text comes as categories, for speed, and so would never be read as numbers."""
    kinds = {x: kind for x, kind in frame.dtypes.items() if isinstance(kind, pd.CategoricalDtype) and x not in labelled}
    written = [x for x, kind in kinds.items() if any(map(form_of_text, kind.categories[:FEW_NUMBERS].tolist()))]
    return frame.astype(dict.fromkeys(written, object))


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


def _dask_source(frame: Any, findings: Findings, progress: Progress) -> LargeSource:
    origin = "The Dask frame"
    names = checked_names(frame.columns, origin)
    kinds = zip(names, frame.dtypes, strict=True)
    labelled = {name: stored_order(kind) for name, kind in kinds if isinstance(kind, pd.CategoricalDtype)}

    def read(wanted: Collection[str]) -> Chunks[RawChunk]:
        task = partial(_read_partition, list(frame.columns), names, wanted, replace(findings.source, data=None))
        return stored_partitions(frame, task, progress)

    return LargeSource(origin, names, labelled, float("inf"), read, findings)


def _read_partition(
    columns: list[object], names: list[str], wanted: Collection[str], source: Source, part: pd.DataFrame, number: int
) -> RawChunk:
    origin = f"Partition {number} of the Dask frame"
    if set(part.columns) != set(columns):
        raise InputError(f"{origin} has other columns than the frame says. Correct the `meta` that it was made with.")
    cells = part[columns].set_axis(names, axis="columns").reset_index(drop=True)
    return _raw_chunk(as_values(cells, origin, Findings(source)), wanted, origin)
