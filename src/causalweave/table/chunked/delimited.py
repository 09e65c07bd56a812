"""Reads a large CSV file as a stream of frames, with the steps that read a small one."""

import re
from collections.abc import Collection, Iterator
from functools import partial
from itertools import chain, islice
from pathlib import Path

import pandas as pd

from causalweave.table import limits
from causalweave.table.chunked import chunks
from causalweave.table.readers.archives import unpacked
from causalweave.table.readers.delimited import SEPARATORS, Layout, TextFile, read_rows
from causalweave.table.readers.files import as_values
from causalweave.table.readers.layout import without_footer, without_repeated_headers
from causalweave.table.reading import Findings

_SAMPLE = 2**22
_BYTES_PER_CELL = 4
"""A guess by which to size a run of lines, whose cells are not yet known."""
_BULKY = 25
"""Text counts as at least one cell for this many bytes, which is more than any number takes."""
_LONGEST_CELL = 10_000
"""A quote that is open for more than this many lines is taken for a stray one, such as an inch mark."""
_LAST_LINES = 50
"""The last run has at least this many lines, so that it holds all the totals and notes."""
_QUOTED = re.compile(r'(?:^|(?<=[\t;,|\r\n])) *"[^"]*(?:""[^"]*)*("|\Z)')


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
    above, names = layout.lines_above, [name for name in layout.names if name]
    try:
        for run, last in _runs(islice(file.lines(), above, None)):
            frame = read_rows(partial(iter, run), layout, findings, not verbatim, above, last)[names]
            frame = without_repeated_headers(frame, findings)
            frame = without_footer(frame, findings) if last else frame
            yield as_values(frame, layout.origin, findings, verbatim=verbatim)
            above += len(run)
    except MemoryError:
        raise limits.out_of_memory(layout.origin) from None


def _runs(lines: Iterator[str]) -> Iterator[tuple[list[str], bool]]:
    """Runs of whole rows, each with whether it is the last."""
    run, size = [], 0
    for line in lines:
        run.append(line)
        if (size := size + len(line)) > chunks.CHUNK_CELLS * _BYTES_PER_CELL:
            run = _with_quotes_closed(run, lines)
            if len(ahead := list(islice(lines, _LAST_LINES))) < _LAST_LINES:
                run += ahead
                break
            yield run, False
            run, size = ahead, 0
    yield run, True


def _with_quotes_closed(lines: list[str], rest: Iterator[str]) -> list[str]:
    """The lines, and those that follow as far as the end of a quoted cell that they leave open."""
    whole = "".join(lines)
    if '"' not in whole:
        return lines
    for line in chain([""], islice(rest, _LONGEST_CELL)):
        lines, whole = lines + [line] * bool(line), whole + line
        unclosed = next((found for found in _QUOTED.finditer(whole) if not found[1]), None)
        if unclosed is None:
            break
        whole = unclosed[0]
    return lines
