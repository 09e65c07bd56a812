"""How a table is to be read, and what was assumed in reading it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from causalweave.errors import listing
from causalweave.examples import find_example
from causalweave.formatting import first_few
from causalweave.notices import Notice
from causalweave.options import ReadOptions

_MOST_EXAMPLES = 3


@dataclass(frozen=True)
class Reading:
    """What was assumed in reading a table. A result stores it, so that later commands read the table alike."""

    sheet: str | None = None
    """The workbook's sheet, or the file in a zip archive."""
    encoding: str | None = None
    """None for Unicode, which a file shows by itself."""
    decimal: str | None = None
    """The decimal mark of numbers such as 1,250 and 1.250. None if the table had only plain numbers."""
    forced: tuple[str, ...] = ()
    """Which of `sheet` and `decimal` the user chose, where the file by itself might have led to another."""
    units: dict[str, str] = field(default_factory=dict)
    """The currency, percent sign or unit that was taken off each column's numbers."""
    missing: str | None = None
    """The values of `--missing`."""
    markers: tuple[str, ...] = ()
    """The texts that were found, and read as missing values."""
    notes: tuple[str, ...] = ()
    """The other assumptions, as sentences."""
    header: int | None = None
    """The line of `--header`."""

    def __bool__(self) -> bool:
        return any(vars(self).values())

    def with_markers(self, markers: Iterable[str]) -> "Reading":
        return replace(self, markers=tuple(sorted({*self.markers, *markers})))

    def sentences(self) -> list[str]:
        return [*self.notes, *[f"Cells that hold {listing(self.markers)} were read as missing."] * bool(self.markers)]

    def notices(self, origin: str = "The table") -> list[Notice]:
        """The sentences as a warning, for a command that has no result to show them in."""
        return [Notice(f"{origin}: {text}", "reading")] if (text := " ".join(self.sentences())) else []


@dataclass(frozen=True)
class Source:
    """A path or a frame, with the user's flags and the way in which an `earlier` table was read.

    The flags are obeyed. The earlier reading only settles what this table leaves open.
    """

    data: Any
    given: ReadOptions = field(default_factory=ReadOptions)
    earlier: Reading = field(default_factory=Reading)
    labels: frozenset[str] = frozenset()
    measurements: frozenset[str] = frozenset()
    """The columns that are known to hold text, and those known to be continuous, however few their values."""
    names: frozenset[str] = frozenset()
    """The earlier table's variables."""


def as_source(data: Any, given: ReadOptions | None = None, earlier: Reading | None = None) -> Source:
    """Of a path, a frame, an example's name or a `Source`, with these flags or this earlier reading."""
    source = data if isinstance(data, Source) else Source(data)
    return replace(source, given=given or source.given, earlier=earlier or source.earlier)


def with_example(data: Any) -> Source:
    """As `as_source`, with an example's file in place of its name."""
    example = find_example((source := as_source(data)).data)
    return replace(source, data=example.data) if example else source


@dataclass
class Findings:
    """What the steps of reading one source have found so far."""

    source: Source
    sheet: str | None = None
    encoding: str | None = None
    header: int | None = None
    """The line that `--header` named, if it was used."""
    written_names: list[str] = field(default_factory=list)
    """The header's own cell for each named column, before names were joined or numbered."""
    around_header: dict[str, int] = field(default_factory=dict)
    """For each title or subheading, its first cell and how many it fills."""
    separator: str = ""
    marks: set[str] = field(default_factory=set)
    """The decimal marks of the columns that can be read in only one way."""
    unsettled: str = ""
    """A number such as 1.250, with its column, if nothing in the table shows that its point is a decimal point."""
    examples: dict[str, tuple[str, str]] = field(default_factory=dict)
    """For each column whose numbers are not plain, a cell and what it was read as."""
    units: dict[str, str] = field(default_factory=dict)
    markers: set[str] = field(default_factory=set)
    missing_found: set[str] = field(default_factory=set)
    """The items of `--missing` that some cell matched."""
    descriptions: dict[str, str] = field(default_factory=dict)
    """What the file itself says about its columns."""
    notes: list[str] = field(default_factory=list)

    @property
    def decimal(self) -> str | None:
        """The mark of numbers that could have either: by the flag, the other columns or the earlier table."""
        earlier, shown = self.source.earlier, min(self.marks) if len(self.marks) == 1 else None
        return self.source.given.decimal or (None if "decimal" in earlier.forced else shown) or earlier.decimal

    @property
    def earlier_sheet(self) -> str | None:
        """The one that the user named for an earlier table."""
        return self.source.earlier.sheet if "sheet" in self.source.earlier.forced else None

    @property
    def named_header(self) -> int | None:
        """The line that the user named, for this table or an earlier one."""
        return self.source.earlier.header if self.source.given.header is None else self.source.given.header

    @property
    def missing(self) -> str | None:
        return self.source.given.missing or self.source.earlier.missing

    def reading(self) -> Reading:
        told = self.source.given.decimal or "decimal" in self.source.earlier.forced
        decimal = self.decimal if self.examples or told else None
        named = self.sheet and (self.source.given.sheet or self.sheet == self.earlier_sheet)
        forced = ("sheet",) * bool(named) + ("decimal",) * bool(told and self.marks - {decimal})
        notes = tuple(dict.fromkeys([*self.notes, *self._about_numbers(decimal)]))
        markers, units = tuple(sorted(self.markers)), dict(self.units)
        return Reading(self.sheet, self.encoding, decimal, forced, units, self.missing, markers, notes, self.header)

    def _about_numbers(self, decimal: str | None) -> Iterator[str]:
        if decimal:
            yield f"The decimal mark is a {'comma' if decimal == ',' else 'point'}."
        elif self.unsettled and not self.marks - {","}:
            yield f'{self.unsettled} was read with a decimal point. If that marks thousands, give --decimal ",".'
        longest_first = sorted(self.examples.items(), key=lambda item: len(item[1][1]) - len(item[1][0]))
        if read := [f"{text!r} as {number} in {name!r}" for name, (text, number) in longest_first]:
            yield f"Numbers were read like this: {first_few(read, _MOST_EXAMPLES, '; ')}."
