"""Reads a large CSV file as a stream of frames.

Each run of lines is put below the file's first lines and read as a file of its own, by the reader of small files.
So the header, the separator and the encoding are found in the same way at any size.
"""

import codecs
import gzip
import io
import re
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import IO

import pandas as pd

from causalweave.errors import InputError
from causalweave.table.chunked import chunks
from causalweave.table.readers.delimited import SEPARATORS, is_gzipped
from causalweave.table.readers.files import read_excerpt

_TOP_LINES = 100
_SAMPLE = 2**22
_BYTES_PER_CELL = 4
"""A guess by which to size a run of lines, whose cells are not yet known."""
_BULKY = 25
"""Text counts as at least one cell for this many characters, which is more than any number takes."""
_LONGEST_CELL = 10_000
"""A quote that is open for more than this many lines is taken for a stray one, such as an inch mark."""
_QUOTED = re.compile(r'(?:^|(?<=[\t;,|\r\n])) *"[^"]*(?:""[^"]*)*("|\Z)')


def estimate_cells(path: Path) -> float:
    """Extrapolate from the separators in the file's start. A start with no line end gives 0."""
    with _opened(path) as (text, stored):
        start = text.read(_SAMPLE)
        ends = max(map(start.count, "\r\n"))
        cells = ends and max(max(map(start.count, SEPARATORS)) + ends, len(start) / _BULKY)
        return cells * path.stat().st_size / max(stored.tell(), 1)


def column_names(path: Path) -> list[str]:
    with _opened(path) as (text, _):
        return list(_read(_top(text), text.encoding, path).columns)


def read_frames(path: Path, numbers: bool) -> Iterator[pd.DataFrame]:
    with _opened(path) as (text, _):
        top = _top(text)
        first, skipped = _read(top, text.encoding, path, numbers), 0
        names = [name for name in first.columns if name]
        yield first[names]
        while run := _with_quotes_closed(text.readlines(chunks.CHUNK_CELLS * _BYTES_PER_CELL), text):
            frame = _read([*top, *run], text.encoding, path, numbers, skipped)
            yield frame[names].iloc[len(first) :].reset_index(drop=True)
            skipped += len(run)


def _top(text: IO[str]) -> list[str]:
    """The header and some rows, ending on a line that is not blank, so that they read the same whatever follows."""
    top = _with_quotes_closed(list(islice(text, _TOP_LINES)), text)
    while 0 < len(top) < 2 * _TOP_LINES and not any(map(str.isalnum, top[-1])) and (line := text.readline()):
        top = _with_quotes_closed([*top, line], text)
    return top


def _with_quotes_closed(lines: list[str], rest: IO[str]) -> list[str]:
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


def _read(lines: list[str], encoding: str, path: Path, numbers: bool = False, skipped: int = 0) -> pd.DataFrame:
    try:
        with tempfile.TemporaryDirectory(prefix="causalweave-") as folder:
            part = Path(folder) / "part.csv"
            part.write_bytes("".join(lines).encode(encoding))
            return read_excerpt(part, str(path), skipped, numbers)
    except OSError as error:
        raise chunks.no_room(error) from None


@contextmanager
def _opened(path: Path) -> Iterator[tuple[io.TextIOWrapper, IO[bytes]]]:
    """The file's text, which encodes back to the same bytes, and the file as it is stored."""
    try:
        with path.open("rb") as stored:
            plain = gzip.GzipFile(fileobj=stored) if is_gzipped(path) else stored
            wide = plain.peek(2)[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
            with io.TextIOWrapper(plain, "utf-16" if wide else "latin-1", newline="") as text:
                yield text, stored
    except (OSError, EOFError, UnicodeError, zlib.error) as error:
        raise InputError(f"{path} could not be read ({error}). Save it again as UTF-8 CSV, or as Parquet.") from None
    except MemoryError:
        raise InputError(f"{path} has a line that does not fit in memory. Check that it is a CSV file.") from None
