"""Chooses the reader for a file, by its suffix."""

import os
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal, TypeAlias

import pandas as pd

from causalweave.errors import InputError
from causalweave.table import limits
from causalweave.table.readers.archives import inner_name, is_packed, unpacked
from causalweave.table.readers.arrow import read_feather
from causalweave.table.readers.delimited import read_delimited
from causalweave.table.readers.json_rows import read_json
from causalweave.table.readers.layout import HeaderTest
from causalweave.table.readers.parquet import is_parquet_folder, read_parquet
from causalweave.table.readers.statistical import READERS, read_statistical
from causalweave.table.readers.text_file import FORMATS, TextFile
from causalweave.table.readers.workbooks import read_workbook
from causalweave.table.reading import Findings

Format: TypeAlias = Literal["text", "json", "workbook", "parquet", "feather", "statistical", "r"]

_SUFFIXES: dict[Format, Sequence[str]] = {
    "json": (".json", ".jsonl", ".ndjson"),
    "workbook": (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"),
    "parquet": (".parquet", ".pq"),
    "feather": (".feather", ".arrow", ".ipc"),
    "statistical": tuple(READERS),
    "r": (".rds", ".rdata", ".rda"),
}


def file_format(path: Path) -> Format:
    return next((name for name, suffixes in _SUFFIXES.items() if path.suffix.lower() in suffixes), "text")


def existing(name: str) -> Path:
    # Unlike pathlib's, these functions do not raise on an unknown ~user or an impossible name.
    path = Path(os.path.expanduser(name))  # noqa: PTH111
    if not (os.path.isfile(path) or is_parquet_folder(path)):  # noqa: PTH113
        problem = "is not a file" if os.path.exists(path) else "does not exist"  # noqa: PTH110
        raise InputError(f"{path} {problem}. Give the path of {FORMATS}.")
    return path


def format_and_member(path: Path, findings: Findings) -> tuple[Format, str]:
    """The format of what the path holds, and that file's name. Exports confuse .xls and .csv."""
    if path.is_dir():
        return "parquet", path.name
    member = inner_name(path, findings)
    if member.lower().endswith((".xls", ".csv")):
        with unpacked(path, member) as (contents, _):
            return "workbook" if contents.read(4) in (b"\xd0\xcf\x11\xe0", b"PK\3\4") else "text", member
    return file_format(Path(member)), member


def read_file(
    path: Path, findings: Findings, records: HeaderTest | None, fewest_columns: int, numbers: bool
) -> tuple[pd.DataFrame, Format]:
    """A file's cells under their header. `records` is given for a file of records, and recognises its header."""
    kind, member = format_and_member(path, findings)
    if kind == "r":
        raise InputError(f"{path} is in R's own format, which is not read. Give {FORMATS}; write.csv makes one.")
    if kind == "text":
        return read_delimited(TextFile.open(path, member, findings), findings, records, fewest_columns, numbers), kind
    if kind == "json":
        text = TextFile.open(path, member, findings).whole(limits.MOST_JSON_BYTES, limits.too_much_json)
        return read_json(text, str(path)), kind
    if path.is_dir() or not is_packed(path):
        return _read_binary(path, kind, findings, records), kind
    with TemporaryDirectory(prefix="causalweave-") as folder:
        copy = Path(folder) / f"table{Path(member).suffix}"
        with unpacked(path, member) as (contents, _), copy.open("wb") as file:
            while block := contents.read(2**20):
                if file.write(block) and file.tell() > limits.MOST_TEXT_BYTES:
                    raise limits.too_much_text(path)
        try:
            return _read_binary(copy, kind, findings, records), kind
        except InputError as error:
            raise InputError(str(error).replace(str(copy), str(path))) from None


def _read_binary(path: Path, kind: Format, findings: Findings, records: HeaderTest | None) -> pd.DataFrame:
    if kind == "workbook":
        return read_workbook(path, findings, records)
    if kind == "parquet":
        return read_parquet(path, bool(records))
    return read_feather(path) if kind == "feather" else read_statistical(path, findings)
