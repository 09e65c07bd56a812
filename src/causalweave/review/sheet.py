"""The sheet on which raters score edges."""

import os
from collections.abc import Iterator
from typing import NamedTuple

from causalweave.errors import InputError, suggestion
from causalweave.graph.graph import Edge
from causalweave.methods.result import Result
from causalweave.output import as_cell, as_csv, write_new
from causalweave.table.files import read_records

LOWEST, HIGHEST = 1, 10


class Rating(NamedTuple):
    """One row of a sheet."""

    edge: Edge
    scores: dict[str, float]
    """By the header of each score column that is filled."""
    evidence: str


def write_review_sheet(result: Result, path: str | os.PathLike[str]) -> None:
    """Write a CSV with a row for each edge, to be scored from 1 to 10. An existing file is never replaced.

    It shows neither probabilities nor sources, which would sway the raters.
    """
    if not result.edges:
        raise InputError("This result has no edges to review.")
    words = {x.name: f"{x.name} ({x.description})" if x.description else x.name for x in result.variables}
    rows = [["a", "b", "claim", f"score ({LOWEST} = surely false, {HIGHEST} = surely true)", "evidence"]]
    for edge in result.edges:
        wording = "{} directly causes {}" if edge.mark == "-->" else "{} and {} are directly linked"
        rows.append([*map(as_cell, (edge.a, edge.b, wording.format(words[edge.a], words[edge.b]))), "", ""])
    # Without a byte-order mark, Excel garbles accented names.
    write_new(path, "\ufeff" + as_csv(rows))


def read_ratings(result: Result, path: str | os.PathLike[str]) -> Iterator[Rating]:
    """A sheet's rows. Each column whose header starts with "score" is one rater's."""
    seen = set()
    for place, record in read_records(path, ["a", "b"]):
        edge = _edge(result, place, record["a"], record["b"])
        if edge in seen:
            raise InputError(
                f"{place}: {edge} is listed twice. Give each rater a score column, or a sheet, of their own."
            )
        seen.add(edge)
        if not (headers := [header for header in record if header.startswith("score")]):
            raise InputError(
                f"{os.fspath(path)} has no column whose header starts with 'score'. Add one for each rater."
            )
        scores = {header: _score(place, record[header]) for header in headers if record[header]}
        yield Rating(edge, scores, record.get("evidence", ""))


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
    try:
        if LOWEST <= (score := float(cell.replace(",", "."))) <= HIGHEST:
            return score
    except ValueError:
        pass
    raise InputError(f"{place}: the score {cell!r} must be a number from {LOWEST} to {HIGHEST}, or left empty.")
