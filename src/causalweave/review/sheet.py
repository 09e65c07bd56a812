"""Writes the CSV sheet on which raters score edges, and reads it back."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from causalweave.errors import InputError, suggestion
from causalweave.formatting import as_number
from causalweave.graph.graph import Edge
from causalweave.output import as_cell, as_csv, write_new
from causalweave.result.result import Result
from causalweave.table.cells import EMPTY
from causalweave.table.readers.files import read_records

LOWEST, HIGHEST = 1, 10
_CLAIMS = {
    "-->": "{} directly causes {}",
    "---": "{} and {} are directly linked",
    "<->": "{} and {} share an unmeasured cause, and neither causes the other",
    **dict.fromkeys(("o->", "o-o"), "{} and {} are directly linked or share an unmeasured cause"),
}
_SCORE = re.compile(r"(?<![a-z])scores?(?![a-z])")
_SUMMARY = re.compile(r"(?<![a-z])(mean|average|avg|median|total|sum)(?![a-z])")


class Rating(NamedTuple):
    """One row of a sheet."""

    edge: Edge
    scores: dict[str, float]
    """By the header of each score column that is filled."""
    evidence: tuple[str, ...]


def write_review_sheet(result: Result, path: str | os.PathLike[str]) -> None:
    """Write a CSV with a row for each edge, to be scored from 1 to 10. An existing file is never replaced.

    It shows neither probabilities nor sources, which would sway the raters.
    """
    if not result.edges:
        raise InputError("This result has no edges to review.")
    if Path(path).suffix.lower() not in ("", ".csv", ".txt"):
        raise InputError(f"The sheet is written as CSV, which any spreadsheet opens. End {os.fspath(path)} in .csv.")
    words = {x.name: f"{x.name} ({x.description})" if x.description else x.name for x in result.variables}
    rows = [["a", "b", "claim", f"score ({LOWEST} = surely false, {HIGHEST} = surely true)", "evidence"]]
    for edge in result.edges:
        claim = _CLAIMS[edge.mark].format(words[edge.a], words[edge.b])
        rows.append([*map(as_cell, (edge.a, edge.b, claim)), "", ""])
    # Without a byte-order mark, Excel garbles accented names.
    write_new(path, "\ufeff" + as_csv(rows))


def read_ratings(result: Result, path: str | os.PathLike[str]) -> tuple[list[Rating], list[str]]:
    """A sheet's rows, and the headers of any filled columns that are neither scores nor evidence."""
    records = list(read_records(path, ["a", "b"], distinct=True))
    headers = list(records[0][1]) if records else []
    notes = [header for header in headers if "evidence" in header]
    raters = [x for x in headers if _SCORE.search(x) and not _SUMMARY.search(x) and x not in notes]
    if records and not raters:
        raise InputError(f"{os.fspath(path)} has no column with 'score' in its header. Add one for each rater.")
    ratings: dict[Edge, Rating] = {}
    for place, record in records:
        edge = _edge(result, place, record["a"], record["b"])
        if edge in ratings:
            raise InputError(
                f"{place}: {edge} is listed twice. Give each rater a score column, or a sheet, of their own."
            )
        _check_claim(place, edge, record.get("claim", ""))
        scores = {x: _score(f"{place}, column {x!r}", record[x]) for x in raters if record[x].casefold() not in EMPTY}
        ratings[edge] = Rating(edge, scores, tuple(filter(None, map(record.get, notes))))
    known = {"a", "b", "claim", *raters, *notes}
    return [*ratings.values()], [x for x in headers if x not in known and any(record[x] for _, record in records)]


def _check_claim(place: str, edge: Edge, claim: str) -> None:
    """Refuse a sheet from a run that gave the pair another mark. A claim that a rater has reworded is accepted."""
    fitting = {wording for wording in _CLAIMS.values() if re.fullmatch(wording.format(".+", ".+"), claim, re.DOTALL)}
    if fitting and _CLAIMS[edge.mark] not in fitting:
        raise InputError(
            f"{place}: the claim that was scored is not this result's {edge}. "
            "Give the result that the sheet was made from."
        )


def _edge(result: Result, place: str, *cells: str) -> Edge:
    names = {spelling: name for name in result.graph.nodes for spelling in (as_cell(name), name)}
    for cell in cells:
        if cell not in names:
            raise InputError(
                f"{place}: {cell!r} is not a variable of this result. {suggestion(cell, result.graph.nodes)}"
            )
    a, b = (names[cell] for cell in cells)
    edge = result.graph.edge(a, b)
    if edge is None or (edge.mark == "-->" and edge.a != a):
        raise InputError(
            f"{place}: this result has no edge from {a!r} to {b!r}. "
            "Give the result that the sheet was made from, and leave columns a and b as they were."
        )
    return edge


def _score(place: str, cell: str) -> float:
    if LOWEST <= (score := as_number(cell.replace(",", "."))) <= HIGHEST:
        return score
    raise InputError(f"{place}: the score {cell!r} must be a number from {LOWEST} to {HIGHEST}, or left empty.")
