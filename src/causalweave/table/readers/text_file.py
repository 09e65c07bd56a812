"""A file of text, perhaps packed, as blocks of whole rows in one encoding and with one kind of line end."""

import io
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import islice
from math import inf
from pathlib import Path
from typing import IO

from causalweave.decoding import find_encoding
from causalweave.errors import InputError
from causalweave.table import limits
from causalweave.table.readers.archives import is_packed, unpacked
from causalweave.table.reading import Findings

FORMATS = "a CSV, TSV, Excel, Parquet, Feather, JSON, Stata, SPSS or SAS file"
_SNIFFED = 2**20
_LONGEST_CELL = 10_000
"""A quote that is open for more than this many lines is taken for a stray one, such as an inch mark."""
_QUOTED = re.compile(r'(?:^|(?<=[\t;,|\n])) *"[^"]*(?:""[^"]*)*("|\Z)')


@dataclass(frozen=True)
class TextFile:
    path: Path
    member: str
    """Its name inside an archive."""
    encoding: str

    @classmethod
    def open(cls, path: Path, member: str, findings: Findings) -> "TextFile":
        given, earlier = findings.source.given.encoding, findings.source.earlier.encoding
        with unpacked(path, member) as (contents, _):
            blocks = islice(iter(partial(contents.read, _SNIFFED), b""), limits.MOST_TEXT_BYTES // _SNIFFED + 1)
            encoding = given or find_encoding(blocks, earlier)
        if not encoding.startswith("utf"):
            findings.encoding = encoding
            advice = "" if given else " If letters look wrong, give --encoding."
            findings.notes.append(f"The text was read as {encoding}.{advice}")
        return cls(path, member, encoding)

    def whole(self, most: int, too_large: Callable[[object], InputError]) -> str:
        with self._opened() as text:
            if len(found := "".join(islice(iter(partial(text.read, _SNIFFED), ""), most // _SNIFFED + 1))) > most:
                raise too_large(self.path)
        return found.removeprefix("\ufeff")

    def first_lines(self, wanted: int) -> list[str]:
        """As far as this many that are not blank."""
        top: list[str] = []
        with self._opened() as text:
            for line in islice(iter(partial(text.readline, limits.LONGEST_LINE + 1), ""), 100 * wanted):
                self._check_lengths(line, len(top))
                top.append(line if top else line.removeprefix("\ufeff"))
                if not (wanted := wanted - bool(line.strip())):
                    break
        return top

    def blocks(
        self, above: int, size: int, most: float = inf, too_large: Callable[[object], InputError] = limits.too_much_text
    ) -> Iterator[tuple[str, int, bool]]:
        """The text below the first lines, in blocks of about this size. A file of over `most` characters is refused.

        Each comes with the number of lines above it, and whether it is the last. That one is never very short, so it
        holds any totals and notes.
        """
        if not is_packed(self.path) and self.path.stat().st_size > most:
            raise too_large(self.path)
        with self._opened() as text:
            total, ahead = sum(map(len, islice(iter(text.readline, ""), above))), ""
            while True:
                block = _with_quotes_closed(ahead + text.read(size) + text.readline(limits.LONGEST_LINE + 1), text)
                ahead = text.read(tail := min(size // 4, 2**16))
                block = (block + ahead).removesuffix("\x1a") if (last := len(ahead) < tail) else block
                if (total := total + len(block)) > most:
                    raise too_large(self.path)
                self._check_lengths(block, above)
                yield block if above else block.removeprefix("\ufeff"), above, last
                if last:
                    return
                above += block.count("\n")

    def _check_lengths(self, block: str, above: int) -> None:
        start, longest = 0, limits.LONGEST_LINE
        while len(block) - start > longest:
            if (end := block.rfind("\n", start, start + longest)) < 0:
                line = above + block.count("\n", 0, start) + 1
                raise InputError(f"{self.path}, line {line}: it is longer than {longest // 10**6} MB, the limit.")
            start = end + 1

    @contextmanager
    def _opened(self) -> Iterator[IO[str]]:
        try:
            with unpacked(self.path, self.member) as (contents, _):
                yield io.TextIOWrapper(contents, self.encoding)
        except UnicodeError:
            raise InputError(
                f"{self.path} is not {self.encoding} text throughout. Name its encoding with --encoding, such as "
                f"cp1252 or utf-16. If it is not text, give {FORMATS}."
            ) from None


def _with_quotes_closed(block: str, rest: IO[str]) -> str:
    """The block, and the lines that follow as far as the end of a quoted cell that it leaves open."""
    if block.count('"') % 2 == 0:
        return block
    more, unread = [], block
    for _ in range(_LONGEST_CELL):
        unclosed = next((found for found in _QUOTED.finditer(unread) if not found[1]), None)
        if (
            unclosed is None
            or len(unclosed[0]) > limits.LONGEST_LINE
            or not (line := rest.readline(limits.LONGEST_LINE + 1))
        ):
            break
        more.append(line)
        unread = unclosed[0] + line
    return block + "".join(more)
