"""Chooses between memory and chunks, and types a table in chunks by the rules that `table.load` applies in memory."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from causalweave.arrays import Ints
from causalweave.errors import InputError
from causalweave.notices import Notice
from causalweave.progress import Progress, silent
from causalweave.table import data_checks, types
from causalweave.table.chunked.chunks import Chunks
from causalweave.table.chunked.raw import NumberRange, RawChunk, RawColumn, ValueCounts
from causalweave.table.chunked.sample import ChunkedSample
from causalweave.table.chunked.sources import LargeSource, large_source
from causalweave.table.chunked.table import Chunk, ChunkedColumn, ChunkedTable
from causalweave.table.limits import FEWEST_ROWS, check_width
from causalweave.table.load import load_table
from causalweave.table.notices import ColumnNotice
from causalweave.table.order_choice import SAMPLE_ROWS, evenly_spaced, scored_variables
from causalweave.table.table import Column, Table, Variable
from causalweave.table.variables_file import Declarations, read_declarations

LOADABLE_CELLS = 100_000_000
"""A large file of up to this size is loaded after all, for work that chunks cannot do as exactly or as fast."""
_WIDE = 100
"""A loadable file with more columns than this is loaded, since a search's passes over chunks grow with the columns."""
_MOST_ROWS = 2**31 - 1
"""Counts are 32-bit."""


def load_any_size(
    data: Any,
    variables: Any,
    needing_rows: str = "",
    progress: Progress = silent,
    load: Callable[[Any, Any], Table] = load_table,
) -> Table:
    """A `ChunkedTable` for a large file or a Dask frame, and otherwise the table that `load` puts in memory.

    `needing_rows` names an option in use that needs the rows in memory. Data too large for that is then refused.
    """
    if (source := large_source(data, progress)) is None:
        return load(data, variables)
    loadable = source.cells <= LOADABLE_CELLS
    if needing_rows and not loadable:
        raise InputError(
            f"{source.origin} can only be summarised in chunks, and {needing_rows} needs the rows in memory. "
            f"Give a sample of the rows: a file of up to {LOADABLE_CELLS:,} cells, or a pandas frame of any size."
        )
    if not (loadable and (needing_rows or len(source.names) > _WIDE)):
        table = _load_in_chunks(source, variables)
        if not (loadable and any(column.varies and column.variable.missing for column in table.columns)):
            return table.on_complete_rows(source.origin)
    return load(data, variables)


def _load_in_chunks(source: LargeSource, variables: Any) -> ChunkedTable:
    check_width(source.origin, len(source.names))
    declared, notices = read_declarations(variables, [name for name in source.names if name], source.findings.reading())
    declared = declared.described(source.findings.descriptions)
    wanted = declared.not_ignored(source.names)
    raw = source.read(wanted)
    counts = raw.total(_value_counts)
    labels = [name for name, own in zip(wanted, counts, strict=True) if own.mixed and own.complete]
    if source.read_as_text and labels:
        # Some numbers have proved to be labels, so how each was written matters.
        raw = source.read_as_text(wanted, labels)
        counts = raw.total(_value_counts)
    if counts and not FEWEST_ROWS <= counts[0].rows <= _MOST_ROWS:
        raise InputError(f"{source.origin} has {counts[0].rows:,} rows. Give from {FEWEST_ROWS} to {_MOST_ROWS:,}.")
    return _typed_table(source, raw, dict(zip(wanted, counts, strict=True)), declared, notices)


def _typed_table(
    source: LargeSource,
    raw: Chunks[RawChunk],
    counts: dict[str, ValueCounts],
    declared: Declarations,
    earlier: Sequence[Notice],
) -> ChunkedTable:
    """The twin of `table.load.typed_table`. A column with too many values to count is also judged by its range."""
    cells = {name: own.cells(source.labelled.get(name)) for name, own in counts.items()}
    unusable = types.unusable_columns(cells, declared)
    numeric = (name for name in cells if name not in unusable and not declared[name].categorical)
    parsed, ranges = _with_ranges(raw, {name: counts[name] for name in numeric if cells[name].sampled})
    unusable |= {x: ColumnNotice.ID.of(x) for x in ranges if not declared[x].type and ranges[x].consecutive}
    notices = [*earlier, *data_checks.header_notices(source.names), *(unusable[x] for x in cells if x in unusable)]
    cells = {name: own for name, own in cells.items() if name not in unusable}
    columns, converters = [], []
    for variable in types.infer_variables(cells, declared, source.origin, notices):
        name, own, codes = variable.name, counts[variable.name], None
        if variable.type == "categorical":
            coded = types.as_categorical(variable, cells[name], source.origin, declared[name])
            column, codes = ChunkedColumn.of(coded.variable), np.append(coded.values, np.int16(-1))
        else:
            span = ranges.get(name) or NumberRange.of(own.numbers(RawColumn(own.values)))
            if not span.finite:
                raise _not_a_number(raw, name, own, source.origin)
            missing = own.rows - span.filled if name in ranges else cells[name].missing
            column = ChunkedColumn.of(replace(variable, missing=missing), span.low, span.high)
        columns.append(column)
        converters.append(_Converter(column.variable, own, codes))
    reading = source.findings.reading().with_markers(marker for own in cells.values() for marker in own.markers)
    notices += data_checks.content_notices(columns, cells, declared, reading)
    set_aside = tuple(name for name in source.names if name and name not in cells)
    chunks, rows = parsed.mapped(partial(_converted, converters)), converters[0].counts.rows

    def sample() -> ChunkedSample:
        return ChunkedSample(columns, chunks.mapped(partial(evenly_spaced, SAMPLE_ROWS / rows)).kept())

    variables = scored_variables([x.variable for x in columns], types.open_to_order(cells, declared), sample)
    columns = [replace(column, variable=variable) for column, variable in zip(columns, variables, strict=True)]
    return ChunkedTable(tuple(columns), set_aside, tuple(notices), rows, chunks, reading=reading)


def _with_ranges(
    raw: Chunks[RawChunk], counts: dict[str, ValueCounts]
) -> tuple[Chunks[RawChunk], dict[str, NumberRange]]:
    """The chunks with these columns as numbers, and their ranges. Parsing text is slow, so the outcome is stored."""
    if not counts:
        return raw, {}
    if texts := {name: own for name, own in counts.items() if own.values.dtype == object}:
        raw = raw.mapped(partial(_parsed, texts)).kept()
    return raw, dict(zip(counts, raw.total(partial(_ranges, counts)), strict=True))


@dataclass(frozen=True)
class _Converter:
    """Turns one column of a raw chunk into codes or numbers."""

    variable: Variable
    counts: ValueCounts
    codes: Ints | None
    """For a categorical column, the code of each of the counted values."""

    def __call__(self, raw: RawColumn) -> Column:
        if self.codes is None:
            return Column(self.variable, self.counts.numbers(raw))
        return Column(self.variable, raw.by_row(self.codes[self.counts.places(raw)], -1))


def _not_a_number(raw: Chunks[RawChunk], name: str, counts: ValueCounts, origin: str) -> InputError:
    """The refusal of the column's first cell that is neither missing nor a finite number."""
    sizes, rows, texts = raw.total(partial(_first_non_number, name, counts))
    chunk = np.flatnonzero(rows)[0]
    return types.not_a_number(origin, name, sum(sizes[:chunk]) + rows[chunk], texts[chunk], "ignore")


# Tasks that run on each chunk, perhaps in another process.


def _value_counts(chunk: RawChunk) -> list[ValueCounts]:
    return list(map(ValueCounts.of, chunk.values()))


def _parsed(counts: dict[str, ValueCounts], chunk: RawChunk) -> RawChunk:
    return chunk | {name: RawColumn(own.numbers(chunk[name])) for name, own in counts.items()}


def _ranges(counts: dict[str, ValueCounts], chunk: RawChunk) -> list[NumberRange]:
    return [NumberRange.of(own.numbers(chunk[name])) for name, own in counts.items()]


def _first_non_number(name: str, counts: ValueCounts, chunk: RawChunk) -> list[list[Any]]:
    """The chunk's size, and that cell's row (0 if there is none) and text. As lists, they add up by concatenation."""
    raw = chunk[name]
    if not len(rows := np.flatnonzero(np.isinf(counts.numbers(raw)))):
        return [[len(raw)], [0], [""]]
    value = raw.values[rows[0] if raw.codes is None else raw.codes[rows[0]]]
    return [[len(raw)], [int(rows[0]) + 1], [str(value).strip()]]


def _converted(converters: list[_Converter], chunk: RawChunk) -> Chunk:
    return [convert(chunk[convert.variable.name]) for convert in converters]
