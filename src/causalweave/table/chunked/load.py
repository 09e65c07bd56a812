"""Settles each column's type and categories over all chunks, by the rules that hold in memory."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from causalweave.arrays import Ints
from causalweave.errors import InputError
from causalweave.progress import Progress, silent
from causalweave.table import data_checks, types
from causalweave.table.chunked.chunks import Chunks
from causalweave.table.chunked.complete_rows import complete_rows
from causalweave.table.chunked.raw import MOST_VALUES, NumberRange, RawChunk, RawColumn, ValueCounts, survey_chunk
from causalweave.table.chunked.sources import LargeSource, large_source
from causalweave.table.chunked.table import Chunk, ChunkedColumn, ChunkedTable
from causalweave.table.limits import FEWEST_ROWS, MOST_COLUMNS, too_wide
from causalweave.table.load import load_table
from causalweave.table.table import Column, Table, Variable
from causalweave.table.variables_file import Declaration, read_declarations


@dataclass(frozen=True)
class _Reading:
    """How to turn one column's cells into codes or numbers."""

    variable: Variable
    survey: ValueCounts
    codes: Ints | None
    """Those of the survey's values, for a categorical column."""

    def __call__(self, written: RawColumn) -> Column:
        if self.codes is None:
            return Column(self.variable, self.survey.numbers(written))
        return Column(self.variable, written.by_row(self.codes[self.survey.places(written)], -1))


@dataclass(frozen=True)
class _Stray:
    """A column's first cell that is neither empty nor a finite number."""

    rows: int
    row: int = 0
    text: str = ""

    def __add__(self, other: "_Stray") -> "_Stray":
        row, text = (self.row, self.text) if self.row or not other.row else (self.rows + other.row, other.text)
        return _Stray(self.rows + other.rows, row, text)


def typed_chunks(
    source: LargeSource,
    raw: Chunks[RawChunk],
    surveys: Mapping[str, ValueCounts],
    declared: Mapping[str, Declaration],
    earlier: Sequence[str],
) -> ChunkedTable:
    """`earlier` holds the notices so far."""
    looks = {name: _unusable(name, survey) for name, survey in surveys.items() if not declared[name].type}
    numeric = {name: x for name, x in surveys.items() if not looks.get(name) and declared[name].type != "categorical"}
    parsed, extents = _measured(raw, {name: survey for name, survey in numeric.items() if not survey.complete})
    looks |= {name: "an ID" for name, extent in extents.items() if name in looks and extent.consecutive}
    notices = [*earlier, *(types.set_aside_notice(name, kind) for name, kind in looks.items() if kind)]
    used = {name: survey for name, survey in surveys.items() if not looks.get(name)}
    if len(used) < 2:
        why = " ".join(notices) or "Mark fewer of them as ignore in the variables file."
        raise InputError(f"{source.origin} has fewer than 2 usable columns. {why}")
    among_codes = all(types.holds_codes(survey.cells()) for survey in used.values())
    headings, readings = [], []
    for name, survey in used.items():
        if _is_categorical(survey, declared[name], name in source.labelled, among_codes):
            column = _categorical(name, declared[name].description, survey, source.origin)
            headings.append(ChunkedColumn.of(column.variable))
        else:
            extent = extents.get(name) or _extent_of(survey)
            if not extent.finite:
                raise _stray_error(name, survey, raw, source.origin)
            variable = Variable(name, "continuous", declared[name].description, (), survey.rows - extent.filled)
            headings.append(column := ChunkedColumn.of(variable, extent.low, extent.high))
        readings.append(_Reading(column.variable, survey, column.values if column.categorical else None))
        notices += data_checks.spelling_notices(name, survey.cells())
        notices += data_checks.column_notices(column, survey.cells()) if declared[name].type != "categorical" else ()
    notices += data_checks.edge_notices(headings)
    set_aside = tuple(name for name in source.names if name and name not in used)
    rows = readings[0].survey.rows
    return ChunkedTable(tuple(headings), set_aside, tuple(notices), rows, parsed.mapped(partial(_typed, readings)))


def _unusable(name: str, survey: ValueCounts) -> str | None:
    looks = types.unusable(name, survey.series(), survey.cells())
    return looks if survey.complete or not looks else looks.partition(" (")[0]  # its count is only the sample's


def _is_categorical(survey: ValueCounts, declared: Declaration, labelled: bool, among_codes: bool) -> bool:
    if declared.type:
        return declared.type == "categorical"
    return labelled or types.is_categorical(survey.series(), survey.cells(), among_codes)


def _categorical(name: str, description: str, survey: ValueCounts, origin: str) -> Column:
    """Its values are the codes of the survey's."""
    if not survey.complete:
        raise InputError(
            f"{origin}, column {name!r}: over {MOST_VALUES} different values, and the limit is {types.MOST_CATEGORIES} "
            "categories. Merge the rare ones, or give it the type continuous or ignore in the variables file."
        )
    column = types.categorical_column(name, description, survey.cells(), origin)
    return replace(column, values=np.append(column.values, np.int16(-1)))


def _measured(
    raw: Chunks[RawChunk], surveys: dict[str, ValueCounts]
) -> tuple[Chunks[RawChunk], dict[str, NumberRange]]:
    """The chunks with these columns as numbers, and their extents. Text is slow to read, so that is done once."""
    if not surveys:
        return raw, {}
    if texts := {name: survey for name, survey in surveys.items() if survey.values.dtype == object}:
        raw = raw.mapped(partial(_parsed, texts)).kept()
    return raw, dict(zip(surveys, raw.total(partial(_extents, surveys)), strict=True))


def _parsed(surveys: dict[str, ValueCounts], chunk: RawChunk) -> RawChunk:
    return chunk | {name: RawColumn(survey.numbers(chunk[name])) for name, survey in surveys.items()}


def _extents(surveys: dict[str, ValueCounts], chunk: RawChunk) -> list[NumberRange]:
    return [NumberRange.of(survey.numbers(chunk[name])) for name, survey in surveys.items()]


def _extent_of(survey: ValueCounts) -> NumberRange:
    """Without a pass, where the survey holds every value."""
    return replace(NumberRange.of(survey.numbers(RawColumn(survey.values))), filled=int(survey.cells().counts.sum()))


def _stray_error(name: str, survey: ValueCounts, raw: Chunks[RawChunk], origin: str) -> InputError:
    (stray,) = raw.total(partial(_first_stray, name, survey))
    return InputError(
        f"{origin}, column {name!r}, row {stray.row}: {stray.text!r} is not a plain, finite number. Write numbers like "
        "-1234.5, empty the cell, or delete the row if it is not data. Or give the column the type ignore in the "
        "variables file."
    )


def _first_stray(name: str, survey: ValueCounts, chunk: RawChunk) -> list[_Stray]:
    written = chunk[name]
    if not len(rows := np.flatnonzero(np.isinf(survey.numbers(written)))):
        return [_Stray(len(written))]
    value = written.values[rows[0] if written.codes is None else written.codes[rows[0]]]
    return [_Stray(len(written), int(rows[0]) + 1, str(value).strip())]


def _typed(readings: list[_Reading], chunk: RawChunk) -> Chunk:
    return [read(chunk[read.variable.name]) for read in readings]


# JOINED: Chooses between memory and chunks, and loads the table either way.

LOADABLE_CELLS = 100_000_000
"""A large file is loaded after all, up to this size, for work that chunks cannot do as exactly or as fast."""
_WIDE = 100
"""Columns. The passes that a search makes grow with them."""
MOST_ROWS = 2**31 - 1
"""Counts are 32-bit."""


def load_any_size(data: Any, variables: Any, needing_rows: str = "", progress: Progress = silent) -> Table:
    """A `ChunkedTable` for a large file or a Dask frame. `needing_rows` names an option that cannot use one."""
    if needing_rows:
        _refuse_unloadable(data, needing_rows)
    if needing_rows or (source := large_source(data, progress)) is None:
        return load_table(data, variables)
    loadable = source.cells <= LOADABLE_CELLS
    if not (loadable and len(source.names) > _WIDE):
        table = _in_chunks(source, variables)
        if not (loadable and any(column.varies and column.variable.missing for column in table.columns)):
            return complete_rows(table, source.origin)
    return load_table(data, variables)


def _refuse_unloadable(data: Any, needing_rows: str) -> None:
    """For an option that holds the rows in memory."""
    if (source := large_source(data, silent)) and source.cells > LOADABLE_CELLS:
        raise InputError(
            f"{source.origin} can only be summarised in chunks, and {needing_rows} needs the rows in memory. "
            f"Give a sample of the rows: a file of up to {LOADABLE_CELLS:,} cells, or a pandas frame of any size."
        )


def _in_chunks(source: LargeSource, variables: Any) -> ChunkedTable:
    if not 2 <= len(source.names) <= MOST_COLUMNS:
        raise too_wide(source.origin, len(source.names))
    names = [name for name in source.names if name]
    declarations, notices = read_declarations(variables, names)
    declared = {name: declarations.get(name, Declaration()) for name in names}
    raw, surveys = _surveyed(source, [name for name in names if declared[name].type != "ignore"])
    if not FEWEST_ROWS <= (rows := max((x.rows for x in surveys.values()), default=FEWEST_ROWS)) <= MOST_ROWS:
        raise InputError(f"{source.origin} has {rows:,} rows. Give from {FEWEST_ROWS} to {MOST_ROWS:,}.")
    return typed_chunks(source, raw, surveys, declared, [*notices, *data_checks.header_notices(source.names)])


def _surveyed(source: LargeSource, wanted: list[str]) -> tuple[Chunks[RawChunk], dict[str, ValueCounts]]:
    """Where numbers prove to be labels, how each was written matters, and the file is read again."""
    raw = source.read(wanted)
    surveys = raw.total(survey_chunk)
    if source.read_as_text and any(survey.mixed and survey.complete for survey in surveys):
        raw = source.read_as_text(wanted)
        surveys = raw.total(survey_chunk)
    return raw, dict(zip(wanted, surveys, strict=True))
