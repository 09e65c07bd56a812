"""Settles each column's type and categories over all chunks, by the rules that hold in memory."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from causalweave.arrays import Ints
from causalweave.errors import InputError
from causalweave.table import slips, types
from causalweave.table.chunked.chunks import Chunks
from causalweave.table.chunked.extent import Extent
from causalweave.table.chunked.sources import Source
from causalweave.table.chunked.survey import MOST_VALUES, Survey
from causalweave.table.chunked.table import Chunk, ChunkedTable, Heading
from causalweave.table.chunked.written import RawChunk, Written
from causalweave.table.descriptions import Declaration
from causalweave.table.table import Column, Variable


@dataclass(frozen=True)
class _Reading:
    """How to turn one column's cells into codes or numbers."""

    variable: Variable
    survey: Survey
    codes: Ints | None
    """Those of the survey's values, for a categorical column."""

    def __call__(self, written: Written) -> Column:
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
    source: Source,
    raw: Chunks[RawChunk],
    surveys: Mapping[str, Survey],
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
            headings.append(Heading.of(column.variable))
        else:
            extent = extents.get(name) or _extent_of(survey)
            if not extent.finite:
                raise _stray_error(name, survey, raw, source.origin)
            variable = Variable(name, "continuous", declared[name].description, (), survey.rows - extent.filled)
            headings.append(column := Heading.of(variable, extent.low, extent.high))
        readings.append(_Reading(column.variable, survey, column.values if column.categorical else None))
        notices += slips.spelling_notices(name, survey.cells())
        notices += slips.column_notices(column, survey.cells()) if declared[name].type != "categorical" else ()
    notices += slips.edge_notices(headings)
    set_aside = tuple(name for name in source.names if name and name not in used)
    rows = readings[0].survey.rows
    return ChunkedTable(tuple(headings), set_aside, tuple(notices), rows, parsed.mapped(partial(_typed, readings)))


def _unusable(name: str, survey: Survey) -> str | None:
    looks = types.unusable(name, survey.series(), survey.cells())
    return looks if survey.complete or not looks else looks.partition(" (")[0]  # its count is only the sample's


def _is_categorical(survey: Survey, declared: Declaration, labelled: bool, among_codes: bool) -> bool:
    if declared.type:
        return declared.type == "categorical"
    return labelled or types.is_categorical(survey.series(), survey.cells(), among_codes)


def _categorical(name: str, description: str, survey: Survey, origin: str) -> Column:
    """Its values are the codes of the survey's."""
    if not survey.complete:
        raise InputError(
            f"{origin}, column {name!r}: over {MOST_VALUES} different values, and the limit is {types.MOST_CATEGORIES} "
            "categories. Merge the rare ones, or give it the type continuous or ignore in the variables file."
        )
    column = types.categorical_column(name, description, survey.cells(), origin)
    return replace(column, values=np.append(column.values, np.int16(-1)))


def _measured(raw: Chunks[RawChunk], surveys: dict[str, Survey]) -> tuple[Chunks[RawChunk], dict[str, Extent]]:
    """The chunks with these columns as numbers, and their extents. Text is slow to read, so that is done once."""
    if not surveys:
        return raw, {}
    if texts := {name: survey for name, survey in surveys.items() if survey.values.dtype == object}:
        raw = raw.mapped(partial(_parsed, texts)).kept()
    return raw, dict(zip(surveys, raw.total(partial(_extents, surveys)), strict=True))


def _parsed(surveys: dict[str, Survey], chunk: RawChunk) -> RawChunk:
    return chunk | {name: Written(survey.numbers(chunk[name])) for name, survey in surveys.items()}


def _extents(surveys: dict[str, Survey], chunk: RawChunk) -> list[Extent]:
    return [Extent.of(survey.numbers(chunk[name])) for name, survey in surveys.items()]


def _extent_of(survey: Survey) -> Extent:
    """Without a pass, where the survey holds every value."""
    return replace(Extent.of(survey.numbers(Written(survey.values))), filled=int(survey.cells().counts.sum()))


def _stray_error(name: str, survey: Survey, raw: Chunks[RawChunk], origin: str) -> InputError:
    (stray,) = raw.total(partial(_first_stray, name, survey))
    return InputError(
        f"{origin}, column {name!r}, row {stray.row}: {stray.text!r} is not a plain, finite number. Write numbers like "
        "-1234.5, empty the cell, or delete the row if it is not data. Or give the column the type ignore in the "
        "variables file."
    )


def _first_stray(name: str, survey: Survey, chunk: RawChunk) -> list[_Stray]:
    written = chunk[name]
    if not len(rows := np.flatnonzero(np.isinf(survey.numbers(written)))):
        return [_Stray(len(written))]
    value = written.values[rows[0] if written.codes is None else written.codes[rows[0]]]
    return [_Stray(len(written), int(rows[0]) + 1, str(value).strip())]


def _typed(readings: list[_Reading], chunk: RawChunk) -> Chunk:
    return [read(chunk[read.variable.name]) for read in readings]
