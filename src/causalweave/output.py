"""Writes files atomically, and writes CSV whose cells a spreadsheet will not run as formulas."""

import csv
import errno
import io
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from causalweave.errors import InputError

_FORMULA = ("=", "+", "-", "@")
_NUMBER = re.compile(r"[+-]?[\d.]+")


def writable_folder(folder: str | os.PathLike[str]) -> Path:
    """The folder, created if it does not exist. Raises `InputError` if it cannot be written to."""
    path = Path(folder).expanduser()
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{folder} cannot be used as a folder ({error.strerror}). Choose another.") from None
    if not os.access(path, os.W_OK):
        raise InputError(f"The folder {folder} is not writable. Choose another.")
    return path


@contextmanager
def replacing(file: Path) -> Iterator[Path]:
    """Yield a temporary path to write to, which replaces the file only once the block has finished."""
    temporary = file.with_name(f".{file.name}.{os.getpid()}")
    try:
        yield temporary
        temporary.replace(file)
    except OSError as error:
        full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        remedy = " The disk has no room for it. Free some, or write to another disk." * full
        raise InputError(f"{file} could not be written ({error.strerror}).{remedy}") from None
    finally:
        with suppress(OSError):
            temporary.unlink()


def write_text(file: Path, text: str) -> None:
    with replacing(file) as temporary:
        temporary.write_text(text, "utf-8", newline="")


def check_new(path: str | os.PathLike[str]) -> Path:
    """Refuse a path that exists, or whose folder cannot be written to."""
    file = Path(path).expanduser()
    if os.path.lexists(file):
        raise InputError(f"{os.fspath(path)} exists already, and may hold someone's work. Choose another name.")
    writable_folder(file.parent)
    return file


def write_new(path: str | os.PathLike[str], text: str) -> None:
    """Write a file that must not exist yet. Use it for files that people edit, so that their work is not lost."""
    write_text(check_new(path), text)


def as_cell(text: str) -> str:
    """A user's text, with a leading apostrophe if a spreadsheet would take it for a formula."""
    return f"'{text}" if text.startswith(_FORMULA) else text


def from_cell(cell: str) -> str:
    """The text that `as_cell` escaped."""
    return cell[1:] if cell.startswith("'") and cell[1:].startswith(_FORMULA) else cell


def as_csv(rows: Iterable[Iterable[object]]) -> str:
    sheet = io.StringIO()
    csv.writer(sheet, lineterminator="\n").writerows(rows)
    return sheet.getvalue()


def frame_as_csv(frame: Any) -> str:
    """A data frame as CSV, its text passed through `as_cell`. A label such as -1 is a number, and stays as it is."""
    rows = frame.astype(object).where(frame.notna(), "").itertuples(index=False, name=None)
    cells = ([x if not isinstance(x, str) or _NUMBER.fullmatch(x) else as_cell(x) for x in row] for row in rows)
    return as_csv([map(as_cell, frame.columns), *cells])


def page_file(path: str | os.PathLike[str]) -> Path:
    file = Path(path).expanduser()
    if file.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{os.fspath(path)} is not a name for a page. End it in .html.")
    writable_folder(file.parent)
    return file
