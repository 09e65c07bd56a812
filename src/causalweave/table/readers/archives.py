"""Opens a file that may be packed with gzip, bzip2, xz or zip."""

import bz2
import gzip
import lzma
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import IO, Any

from causalweave.errors import InputError, listing, suggestion
from causalweave.spelling import respellings
from causalweave.table.reading import Findings

_OPENERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_DAMAGED = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, NotImplementedError)
_NOT_TABLES = (".md", ".pdf", ".doc", ".docx", ".html", ".png", ".sas7bcat", "")


def is_packed(path: Path) -> bool:
    return path.suffix.lower() in (*_OPENERS, ".zip")


def inner_name(path: Path, findings: Findings) -> str:
    """The name of the file that a packed one holds. Of several in a zip archive, `--sheet` names one."""
    if path.suffix.lower() != ".zip":
        return path.stem if is_packed(path) else path.name
    with _reporting(path), zipfile.ZipFile(path) as archive:
        members = [PurePosixPath(member.filename) for member in archive.infolist() if not member.is_dir()]
    shown = [x for x in members if not x.name.lower().startswith((".", "readme")) and x.suffix not in _NOT_TABLES]
    if len(names := list(map(str, shown or members))) == 1:
        return names[0]
    findings.sheet = chosen_part(path, "file", names, names, findings)
    findings.notes.append(f"The file {findings.sheet!r} in the archive was read.")
    return findings.sheet


def chosen_part(path: object, kind: str, names: Sequence[str], tables: Sequence[str], findings: Findings) -> str:
    """The sheet or file that `--sheet` names, or the only one of the `tables`, or the one that was read earlier."""
    if not names:
        raise InputError(f"{path} is empty. It needs a header and at least one row.")
    if (given := findings.source.given.sheet) is not None:
        if (name := given if given in names else respellings([given], names).get(given)) is None:
            raise InputError(f"{path} has no {kind} {given!r} for --sheet. {suggestion(given, names)}")
        return name
    if (earlier := findings.earlier_sheet) in names:
        return str(earlier)
    if len(tables) > 1:
        raise InputError(f"{path} has {len(tables)} {kind}s with a table: {listing(tables)}. Name one with --sheet.")
    return (tables or names)[0]


@contextmanager
def unpacked(path: Path, name: str) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
    """The contents of the file with this `inner_name`, and the file as it is stored."""
    with _reporting(path), path.open("rb") as stored:
        if path.suffix.lower() == ".zip":
            with zipfile.ZipFile(stored) as archive:
                if archive.getinfo(name).flag_bits & 1:
                    raise InputError(f"{path} is locked with a password. Unpack it, and give the file inside.")
                yield archive.open(name), stored
        else:
            yield _OPENERS[path.suffix.lower()](stored) if is_packed(path) else stored, stored


@contextmanager
def _reporting(path: Path) -> Iterator[None]:
    try:
        yield
    except _DAMAGED as error:
        reason = getattr(error, "strerror", None) or error
        advice = " It may have been cut short while it was copied." * is_packed(path)
        raise InputError(f"{path} could not be read ({reason}).{advice}") from None
