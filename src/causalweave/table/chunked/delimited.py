"""A CSV file as a stream of frames.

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
from causalweave.table.readers.files import read_frame

_TOP_LINES = 100
_SAMPLE = 2**22
_BYTES_PER_CELL = 4
"""In a run of lines, which is measured in bytes since its cells are not yet known."""
_BULKY = 25
"""Characters, which is more than any number takes."""
_LONGEST_CELL = 10_000
"""Lines. A quote that is open for longer is taken for a stray one, such as an inch mark."""
_QUOTED = re.compile(r'(?:^|(?<=[\t;,|\r\n])) *"[^"]*(?:""[^"]*)*("|\Z)')


def estimate_cells(path: Path) -> float:
    """From the separators in the file's start. Long text counts as several cells, and text with no lines as none."""
    with _opened(path) as (text, stored):
        start = text.read(_SAMPLE)
        ends = max(map(start.count, "\r\n"))
        cells = ends and max(max(map(start.count, "\t;,|")) + ends, len(start) / _BULKY)
        return cells * path.stat().st_size / max(stored.tell(), 1)


def column_names(path: Path) -> list[str]:
    with _opened(path) as (text, _):
        return list(_read(_top(text), text.encoding, path, False).columns)


def read_frames(path: Path, numbers: bool) -> Iterator[pd.DataFrame]:
    with _opened(path) as (text, _):
        top = _top(text)
        first, skipped = _read(top, text.encoding, path, numbers), 0
        names = [name for name in first.columns if name]
        yield first[names]
        while run := _closed(text.readlines(chunks.CHUNK_CELLS * _BYTES_PER_CELL), text):
            try:
                frame = _read([*top, *run], text.encoding, path, numbers)
            except InputError as error:
                raise shifted(error, "line", skipped) from None
            yield frame[names].iloc[len(first) :].reset_index(drop=True)
            skipped += len(run)


def shifted(error: InputError, unit: str, by: int) -> InputError:
    """The error with its row or line counted from the start of the file, and not of the chunk."""
    return InputError(re.sub(rf"(?<=, {unit} )\d+", lambda found: str(int(found[0]) + by), str(error), count=1))


def _top(text: IO[str]) -> list[str]:
    """The header and some rows. The last is not blank, so they read as the same rows whatever follows."""
    top = _closed(list(islice(text, _TOP_LINES)), text)
    while 0 < len(top) < 2 * _TOP_LINES and not any(map(str.isalnum, top[-1])) and (line := text.readline()):
        top = _closed([*top, line], text)
    return top


def _closed(lines: list[str], rest: IO[str]) -> list[str]:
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


def _read(lines: list[str], encoding: str, path: Path, numbers: bool) -> pd.DataFrame:
    try:
        with tempfile.TemporaryDirectory(prefix="causalweave-") as folder:
            part = Path(folder) / "part.csv"
            part.write_bytes("".join(lines).encode(encoding))
            return read_frame(part, numbers=numbers)[0]
    except OSError as error:
        raise chunks.no_room(error) from None
    except InputError as error:
        raise InputError(str(error).replace(str(part), str(path))) from None


@contextmanager
def _opened(path: Path) -> Iterator[tuple[io.TextIOWrapper, IO[bytes]]]:
    """The file's text, which encodes back to the same bytes, and the file as it is stored."""
    try:
        with path.open("rb") as stored:
            plain = gzip.GzipFile(fileobj=stored) if path.suffix.lower() == ".gz" else stored
            wide = plain.peek(2)[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
            with io.TextIOWrapper(plain, "utf-16" if wide else "latin-1", newline="") as text:
                yield text, stored
    except (OSError, EOFError, UnicodeError, zlib.error) as error:
        raise InputError(f"{path} could not be read ({error}). Save it again as UTF-8 CSV, or as Parquet.") from None
    except MemoryError:
        raise InputError(f"{path} has a line that does not fit in memory. Check that it is a CSV file.") from None
