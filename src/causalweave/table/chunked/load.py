"""Chooses between memory and chunks, and loads the table either way."""

from typing import Any

from causalweave.errors import InputError
from causalweave.progress import Progress, silent
from causalweave.table import slips
from causalweave.table.chunked.chunks import Chunks
from causalweave.table.chunked.gaps import complete_rows
from causalweave.table.chunked.sources import Source, large_source
from causalweave.table.chunked.survey import Survey, survey_chunk
from causalweave.table.chunked.table import ChunkedTable
from causalweave.table.chunked.types import typed_chunks
from causalweave.table.chunked.written import RawChunk
from causalweave.table.descriptions import Declaration, read_declarations
from causalweave.table.limits import MOST_COLUMNS, too_wide
from causalweave.table.load import FEWEST_ROWS, load_table
from causalweave.table.table import Table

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


def _in_chunks(source: Source, variables: Any) -> ChunkedTable:
    if not 2 <= len(source.names) <= MOST_COLUMNS:
        raise too_wide(source.origin, len(source.names))
    names = [name for name in source.names if name]
    declarations, notices = read_declarations(variables, names)
    declared = {name: declarations.get(name, Declaration()) for name in names}
    raw, surveys = _surveyed(source, [name for name in names if declared[name].type != "ignore"])
    if not FEWEST_ROWS <= (rows := max((x.rows for x in surveys.values()), default=FEWEST_ROWS)) <= MOST_ROWS:
        raise InputError(f"{source.origin} has {rows:,} rows. Give from {FEWEST_ROWS} to {MOST_ROWS:,}.")
    return typed_chunks(source, raw, surveys, declared, [*notices, *slips.header_notices(source.names)])


def _surveyed(source: Source, wanted: list[str]) -> tuple[Chunks[RawChunk], dict[str, Survey]]:
    """Where numbers prove to be labels, how each was written matters, and the file is read again."""
    raw = source.read(wanted)
    surveys = raw.total(survey_chunk)
    if source.read_as_text and any(survey.mixed and survey.complete for survey in surveys):
        raw = source.read_as_text(wanted)
        surveys = raw.total(survey_chunk)
    return raw, dict(zip(wanted, surveys, strict=True))
