"""Leaves out the rows that have an empty cell."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from causalweave.arrays import Bools, Ints
from causalweave.errors import InputError, listing
from causalweave.table.chunked.raw import NumberRange
from causalweave.table.chunked.table import Chunk, ChunkedColumn, ChunkedTable
from causalweave.table.limits import FEWEST_ROWS
from causalweave.table.rows import by_count
from causalweave.table.table import Column, Variable

_LEAST_SHARE, _AMPLE = 0.1, 10_000
"""That share of the rows must be complete, or else that many."""


def complete_rows(table: ChunkedTable, origin: str) -> ChunkedTable:
    """The table as if it held no other rows, with a notice unless only blank rows went.

    A column that never varies takes no part in a search, so its empty cells cost no row.
    """
    if not any(column.variable.missing for column in table.columns):
        return table
    needed = [at for at, column in enumerate(table.columns) if column.varies]
    rows, blank, *seen = table.chunks.total(partial(_recount, needed))
    if rows < max(table.rows - blank, FEWEST_ROWS):
        table = replace(table, notices=(*table.notices, _account(table, rows, blank, origin)))
    headings, numbers = zip(*map(partial(_recounted, rows), table.columns, seen), strict=True)
    chunks = table.chunks.mapped(partial(_on_complete_rows, needed, [x.variable for x in headings], numbers))
    return replace(table, columns=headings, row_count=rows, chunks=chunks)


def _account(table: ChunkedTable, rows: int, blank: int, origin: str) -> str:
    gapped = [column.variable for column in table.columns if column.varies and column.variable.missing > blank]
    names = listing(variable.name for variable in sorted(gapped, key=lambda variable: -variable.missing))
    found = f"{rows:,} of its {table.rows - blank:,} rows have no empty cell (the emptiest columns first: {names})"
    remedy = "Fill the cells, ignore the emptiest columns in the variables file, or give a sample as a pandas frame."
    if rows < max(FEWEST_ROWS, min(_AMPLE, _LEAST_SHARE * (table.rows - blank))):
        raise InputError(f"{origin} is read in chunks, which needs complete rows, and only {found}. {remedy}")
    return (
        f"{origin} was read in chunks, which needs complete rows: {found}, and only those were used. If a cell's "
        f"being empty depends on any column, the graph may be biased. {remedy}"
    )


def _complete(needed: list[int], chunk: Chunk) -> Bools:
    return np.logical_and.reduce([_filled(chunk), *(chunk[at].present for at in needed)])


def _filled(chunk: Chunk) -> Bools:
    return np.logical_or.reduce([column.present for column in chunk])


def _recount(needed: list[int], chunk: Chunk) -> list[Any]:
    """The complete rows, the blank ones, and each column's counts or extent in the first."""
    complete = _complete(needed, chunk)
    seen = [
        np.bincount(column.values[complete] + 1, minlength=len(column.variable.categories) + 1)[1:]
        if column.categorical
        else NumberRange.of(column.values[complete])
        for column in chunk
    ]
    return [int(complete.sum()), int((~_filled(chunk)).sum()), *seen]


def _recounted(rows: int, column: ChunkedColumn, seen: Ints | NumberRange) -> tuple[ChunkedColumn, Ints | None]:
    """Categories that are no longer seen go, and the commonest is 0. Returns the new code for each old one too."""
    if isinstance(seen, NumberRange):
        return ChunkedColumn.of(replace(column.variable, missing=rows - seen.filled), seen.low, seen.high), None
    categories, numbers = by_count(column.variable.categories, seen.tolist())
    return ChunkedColumn.of(replace(column.variable, categories=categories, missing=rows - int(seen.sum()))), numbers


def _on_complete_rows(
    needed: list[int], variables: list[Variable], numbers: tuple[Ints | None, ...], chunk: Chunk
) -> Chunk:
    complete = _complete(needed, chunk)
    return [
        Column(variable, column.values[complete] if codes is None else codes[column.values[complete]])
        for variable, codes, column in zip(variables, numbers, chunk, strict=True)
    ]
