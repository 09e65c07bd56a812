"""Reads a large CSV file as a stream of frames, with the steps that read a small one."""

from collections.abc import Collection, Iterator
from pathlib import Path

import pandas as pd

from causalweave.table import limits
from causalweave.table.chunked import chunks
from causalweave.table.readers.archives import unpacked
from causalweave.table.readers.delimited import SEPARATORS, as_frame, read_blocks
from causalweave.table.readers.files import as_values
from causalweave.table.readers.lines import Layout
from causalweave.table.readers.summary_rows import without_footer, without_repeated_headers
from causalweave.table.readers.text_file import TextFile
from causalweave.table.reading import Findings

_SAMPLE = 2**22
_BYTES_PER_CELL = 4
"""A guess by which to size a block of text, whose cells are not yet known."""
_BULKY = 25
"""Text counts as at least one cell for this many bytes, which is more than any number takes."""


def estimate_cells(path: Path, member: str) -> float:
    """Extrapolate from the separators in the file's start. A start with no line end gives 0."""
    with unpacked(path, member) as (contents, stored):
        start = contents.read(_SAMPLE).decode("latin-1")
        ends = max(map(start.count, "\r\n"))
        cells = ends and max(max(map(start.count, SEPARATORS)) + ends, len(start) / _BULKY)
        return cells * path.stat().st_size / max(stored.tell(), 1)


def read_frames(
    file: TextFile, layout: Layout, findings: Findings, verbatim: Collection[str] = ()
) -> Iterator[pd.DataFrame]:
    """The `verbatim` columns stay as they are written."""
    blocks = file.blocks(layout.lines_above, chunks.CHUNK_CELLS * _BYTES_PER_CELL)
    try:
        for columns, last in read_blocks(blocks, layout, findings, numbers=not verbatim):
            frame = as_frame(columns, layout)[list(filter(None, layout.names))]
            frame = without_repeated_headers(frame, layout.origin, findings)
            frame = without_footer(frame, findings) if last else frame
            yield as_values(frame, layout.origin, findings, verbatim=verbatim)
    except MemoryError:
        raise limits.out_of_memory(layout.origin) from None
