"""Reads any supported file or data frame as a pandas frame with checked column names."""

import os
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import Any

import pandas as pd

from causalweave.errors import InputError, listing
from causalweave.spelling import respellings
from causalweave.table import limits
from causalweave.table.missing_codes import note_unused_codes, without_missing_codes
from causalweave.table.numbers import with_plain_numbers
from causalweave.table.readers import layout
from causalweave.table.readers.formats import existing, read_file
from causalweave.table.readers.summary_rows import without_footer, without_repeated_headers, without_sums
from causalweave.table.reading import Findings, Reading, as_source


@dataclass(frozen=True)
class RawTable:
    """A table's cells, before its columns have types."""

    frame: pd.DataFrame
    """Blank headers stay blank."""
    origin: str
    """What to call it in messages."""
    reading: Reading = field(default_factory=Reading)
    descriptions: Mapping[str, str] = field(default_factory=dict)
    """What the file itself says about its columns."""

    @property
    def header(self) -> list[str]:
        return [name for name in self.frame.columns if name]


def read_table(data: Any, *, row_by_row: bool = False, verbatim: Collection[str] = ()) -> RawTable:
    """A path, a data frame or a `Source`, with its numbers made plain, but for those in the `verbatim` columns.

    `row_by_row` is for rows that each get an answer: one column will do, numbers stay text, and none is taken for
    totals.
    """
    findings = Findings(as_source(data))
    frame, origin, laid_out = _cells(findings, None, 1 if row_by_row else 2, not row_by_row)
    tidy = laid_out and not row_by_row
    if tidy:
        frame = without_footer(without_repeated_headers(frame, origin, findings), findings)
    verbatim = {*verbatim, *respellings(verbatim, frame.columns).values()}
    frame = as_values(frame, origin, findings, not row_by_row, verbatim)
    frame = without_sums(frame, findings) if tidy else frame
    note_unused_codes(findings)
    if findings.source.given.sheet is not None and findings.sheet is None:
        findings.notes.append("The table has no sheets, so --sheet was not used.")
    if findings.source.given.header is not None and findings.header is None:
        findings.notes.append("The table is not text or a sheet, so --header was not used.")
    return RawTable(frame, origin, findings.reading(), findings.descriptions)


def as_values(
    frame: pd.DataFrame, origin: str, findings: Findings, floats: bool = True, verbatim: Collection[str] = ()
) -> pd.DataFrame:
    """With plain numbers, and without what `--missing` names, whether as it is written or as a number."""
    frame = with_plain_numbers(without_missing_codes(frame, findings), origin, findings, floats, verbatim)
    return without_missing_codes(frame, findings)


def origin_of(data: Any) -> str:
    return os.fspath(data) if isinstance(data, str | os.PathLike) else "The data frame"


def _cells(
    findings: Findings, records: layout.HeaderTest | None, fewest_columns: int, numbers: bool
) -> tuple[pd.DataFrame, str, bool]:
    """The cells under checked names, their origin, and whether they were laid out for people to read."""
    frame = data = findings.source.data
    origin, kind = origin_of(data), ""
    if isinstance(data, str | os.PathLike):
        try:
            frame, kind = read_file(existing(origin), findings, records, fewest_columns, numbers)
        except MemoryError:
            raise limits.out_of_memory(origin) from None
    elif hasattr(type(data), "get_columns"):
        frame = pd.DataFrame({series.name: _from_polars(series) for series in data.get_columns()})
    elif not isinstance(data, pd.DataFrame):
        raise InputError(
            f"Expected a file's path or a pandas or polars DataFrame, not {type(data).__name__}. "
            "Wrap an array in pandas.DataFrame(array, columns=names); collect a lazy frame first. "
            "Only discover takes a Dask frame."
        )
    if laid_out := kind in ("text", "workbook"):
        frame = _without_margins(frame, origin)
    names = layout.numbered_apart(list(frame.columns), origin, findings) if laid_out and not records else frame.columns
    return frame.set_axis(checked_names(names, origin), axis="columns").reset_index(drop=True), origin, laid_out


def read_records(
    source: Any,
    needed: Sequence[str],
    distinct: bool = False,
    fewest_columns: int = 2,
    optional: Sequence[str] = (),
    synonyms: Mapping[str, Sequence[str]] | None = None,
) -> Iterator[tuple[str, dict[str, str]]]:
    """The non-blank rows of a small table as text under lower-case headers, each with its place for messages.

    It may have been typed by hand, so its lines may stop short. Other headers than the `needed` and `optional` ones
    are allowed, unless one looks like a misspelling. An absent header's place is taken by the first of its `synonyms`.
    With `distinct`, no two headers at all may differ only in letter case.
    """

    def known_as(row: Iterable[str]) -> list[str]:
        headers = [name.casefold() for name in row]
        for name, others in (synonyms or {}).items():
            if name not in headers and (other := next((x for x in others if x in headers), None)):
                headers[headers.index(other)] = name
        return headers

    def is_header(row: Sequence[str]) -> bool:
        return {*needed} <= {*known_as(row)}

    frame, origin, _ = _cells(Findings(as_source(source)), is_header, fewest_columns, numbers=False)
    headers, known = known_as(frame.columns), [*needed, *optional]
    _refuse_repeats([header for header in headers if distinct or header in known], origin)
    absent = [name for name in needed if name not in headers]
    require_columns(frame, origin, absent, f"Start it with a header that has {listing(needed)}.")
    refuse_misspelt(origin, headers, optional)
    for row, cells in enumerate(frame.itertuples(index=False, name=None), start=1):
        texts, place = [_text(cell) for cell in cells], f"{origin}, row {row}"
        _refuse_long(texts, limits.LONGEST_RECORD_CELL, place)
        if any(texts):
            yield place, dict(zip(headers, texts, strict=True))


def refuse_misspelt(place: str, headers: Sequence[str], optional: Sequence[str]) -> None:
    """Refuse a header that is close to an absent optional one, since its column would be ignored with no warning."""
    for wanted in (wanted for wanted in optional if wanted not in headers):
        shortened = [header for header in headers if len(header) > 3 and wanted.startswith(header.removesuffix("."))]
        if near := shortened or get_close_matches(wanted, headers, n=1, cutoff=0.8):
            raise InputError(f"{place}: {near[0]!r} is not a known header. Did you mean {wanted!r}?")


def with_names(frame: pd.DataFrame, known: Sequence[str]) -> pd.DataFrame:
    """The frame with known names in place of the headers that differ from them only in letter case or spacing."""
    renamed = respellings(frame.columns, known)
    claims = Counter([*frame.columns, *renamed.values()])
    return frame.rename(columns={written: name for written, name in renamed.items() if claims[name] == 1})


def require_columns(frame: pd.DataFrame, origin: str, names: Sequence[str], remedy: str) -> None:
    if absent := [name for name in names if name not in frame.columns]:
        header = listing(filter(None, frame.columns))
        raise InputError(f"{origin} has no column {listing(absent)}; its first line holds {header}. {remedy}")


def checked_names(header: Iterable[object], origin: str) -> list[str]:
    """The column names as stripped text. A name that is repeated or too long is refused."""
    names = list(map(_text, header))
    _refuse_long(names, limits.LONGEST_NAME, f"{origin}, header")
    _refuse_repeats(names, origin)
    return names


def _refuse_long(texts: Sequence[str], most: int, place: str) -> None:
    if len(longest := max(texts, key=len, default="")) > most:
        raise InputError(
            f"{place}: {longest[:40]!r} goes on for {len(longest):,} characters, and the limit is {most:,}. "
            "Shorten it, or close a quote that was left open."
        )


def _refuse_repeats(names: Sequence[str], origin: str) -> None:
    if repeated := [name for name, times in Counter(names).items() if name and times > 1]:
        raise InputError(f"{origin} has more than one column named {listing(repeated)}. Rename or drop one.")


def _text(cell: object) -> str:
    return "" if pd.isna(cell) is True else str(cell).strip()


def _from_polars(series: Any) -> pd.Series:
    """Convert by way of numpy, since polars' own conversion needs pyarrow."""
    if series.dtype.is_nested():
        return pd.Series(series.to_list(), dtype=object)
    if str(series.dtype).startswith("Enum"):
        return pd.Series(pd.Categorical(series.to_numpy(), series.dtype.categories.to_list(), ordered=True))
    labelled = str(series.dtype).startswith("Categorical")
    return pd.Series(series.to_numpy(), dtype="category" if labelled else None)


def _without_margins(frame: pd.DataFrame, origin: str) -> pd.DataFrame:
    """Without the columns that have neither a name nor a value."""
    if "" in frame.columns:
        frame = frame.loc[:, [bool(name) or any(map(_text, cells)) for name, cells in frame.items()]]
    _refuse_long(header := list(frame.columns), limits.LONGEST_NAME, f"{origin}, header")
    if header.count("") >= max(2, len(header) / 2):
        raise InputError(
            f"{origin}: no row above the data names most columns. The fullest ({listing(filter(None, header))}) "
            f"leaves {header.count('')} of {len(header)} unnamed. {layout.NAME_THE_HEADER}"
        )
    return frame
