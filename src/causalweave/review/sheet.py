"""Writes the sheet on which raters score or correct edges, and reads it back."""

import math
import os
import re
from typing import NamedTuple

from causalweave.errors import InputError, suggestion
from causalweave.expert.question import Subject
from causalweave.expert.written_answers import BLANK, Meaning, read_answer
from causalweave.formatting import as_number
from causalweave.graph.graph import Edge
from causalweave.output import as_cell
from causalweave.result.result import Result
from causalweave.review.corrections import Correction
from causalweave.review.spreadsheets import write_sheet
from causalweave.spelling import respellings
from causalweave.table.cells import EMPTY
from causalweave.table.readers.files import read_records

LOWEST, HIGHEST = 1, 10
_WORDS = "confirm, reverse, remove, or X causes Y"
_HEADER = f"score ({LOWEST} = surely false, {HIGHEST} = surely true; or write {_WORDS})"
_CLAIMS = {
    "-->": "{} directly causes {}",
    "---": "{} and {} are directly linked",
    "<->": "{} and {} share an unmeasured cause, and neither causes the other",
    **dict.fromkeys(("o->", "o-o"), "{} and {} are directly linked or share an unmeasured cause"),
}
_SCORE = re.compile(r"(?<![a-z])(score|correction)s?(?![a-z])")
_SUMMARY = re.compile(r"(?<![a-z])(mean|average|avg|median|total|sum)(?![a-z])")


class Rating(NamedTuple):
    """One rater's cell on one pair."""

    rater: str
    """The header of the column."""
    edge: Edge | None
    """The result's edge on the pair, if it has one."""
    score: float | None
    correction: Correction | None


class FilledSheet(NamedTuple):
    ratings: list[Rating]
    evidence: list[tuple[Edge, str]]
    unread: list[str]
    """The headers of any filled columns that are neither scores nor evidence."""


def write_review_sheet(result: Result, path: str | os.PathLike[str]) -> None:
    """Write a CSV or xlsx with a row for each edge, to be scored or corrected. An existing file is never replaced.

    It shows neither probabilities nor sources, which would sway the raters.
    """
    if not result.edges:
        raise InputError("This result has no edges to review.")
    words = {x.name: f"{x.name} ({x.description})" if x.description else x.name for x in result.variables}
    rows = [[x.a, x.b, _CLAIMS[x.mark].format(words[x.a], words[x.b]), "", ""] for x in result.edges]
    write_sheet(path, [["a", "b", "claim", _HEADER, "evidence"], *rows], {_HEADER: ("confirm", "reverse", "remove")})


def read_ratings(result: Result, path: str | os.PathLike[str]) -> FilledSheet:
    records = list(read_records(path, ["a", "b"], distinct=True))
    headers = list(records[0][1]) if records else []
    notes = [header for header in headers if "evidence" in header]
    raters = [x for x in headers if _SCORE.search(x) and not _SUMMARY.search(x) and x not in notes]
    if records and not raters:
        raise InputError(f"{os.fspath(path)} has no column with 'score' in its header. Add one for each rater.")
    known = {"a", "b", "claim", *raters, *notes}
    sheet = FilledSheet([], [], [x for x in headers if x not in known and any(record[x] for _, record in records)])
    subjects = {spelt(x.name): Subject(x.name, x.description) for spelt in (as_cell, str) for x in result.variables}
    seen: set[tuple[str, frozenset[str]]] = set()
    for place, record in records:
        a, b = (_subject(place, record[end], subjects) for end in "ab")
        cells = {x: record[x] for x in raters if record[x].casefold() not in (*EMPTY, *BLANK)}
        in_words = bool(cells) and all(math.isnan(_number(cell)) for cell in cells.values())
        claimed = _claimed_edge(result, place, a.name, b.name, record.get("claim", ""), in_words)
        edge, pair = result.graph.edge(a.name, b.name), frozenset((a.name, b.name))
        for rater, cell in cells.items():
            if (rater, pair) in seen:
                raise InputError(
                    f"{place}: {edge or f'{a.name} --> {b.name}'} is listed twice. Give each rater a score column, "
                    "or a sheet, of their own."
                )
            seen.add((rater, pair))
            score, correction = _read_cell(f"{place}, column {rater!r}", cell, a, b, claimed)
            if correction and edge and (borne_out := correction.bears_out(edge)) is not None:
                score = HIGHEST if borne_out else LOWEST
            if correction and correction.action == "require" and correction.b in getattr(result.series, "derived", ()):
                raise InputError(f"{place}: nothing can cause {correction.b!r}, which lies in the past.")
            if score or correction:
                sheet.ratings.append(Rating(rater, edge, score, correction))
        sheet.evidence.extend((edge, record[x]) for x in notes if edge and record[x])
    return sheet


def _subject(place: str, cell: str, subjects: dict[str, Subject]) -> Subject:
    if subject := subjects.get(cell) or subjects.get(respellings([cell], subjects).get(cell, "")):
        return subject
    names = dict.fromkeys(subject.name for subject in subjects.values())
    raise InputError(f"{place}: {cell!r} is not a variable of this result. {suggestion(cell, names)}")


def _claimed_edge(result: Result, place: str, a: str, b: str, claim: str, in_words: bool) -> Edge | None:
    """The edge that a row is about, or None for a row that a rater added. A sheet from another run is refused.

    A claim that a rater has reworded is accepted.
    """
    if a == b:
        raise InputError(f"{place}: 'a' and 'b' must name two different columns.")
    edge = result.graph.edge(a, b)
    fitting = {wording for wording in _CLAIMS.values() if re.fullmatch(wording.format(".+", ".+"), claim, re.DOTALL)}
    if edge is None or (edge.mark == "-->" and edge.a != a):
        if in_words and fitting <= {_CLAIMS["-->"]}:
            return None
        raise InputError(
            f"{place}: this result has no edge from {a!r} to {b!r}. Give the result that the sheet was made from, "
            "and leave columns a and b as they were. For a new edge, write add as its score."
        )
    if fitting and _CLAIMS[edge.mark] not in fitting:
        raise InputError(
            f"{place}: the claim that was scored is not this result's {edge}. "
            "Give the result that the sheet was made from."
        )
    return edge


def _number(cell: str) -> float:
    return as_number(cell.replace(",", "."))


def _read_cell(
    place: str, cell: str, a: Subject, b: Subject, claimed: Edge | None
) -> tuple[float | None, Correction | None]:
    """A score or a correction. A row that was added claims that a causes b."""
    if LOWEST <= (score := _number(cell)) <= HIGHEST:
        return score, None
    if not math.isnan(score) or (reading := read_answer(cell, a, b)) is None:
        raise InputError(
            f"{place}: the score {cell[:80]!r} must be a number from {LOWEST} to {HIGHEST}, or left empty. "
            f"Or write {_WORDS}."
        )
    if reading.probability is not None and reading.probability < 1:
        raise InputError(
            f"{place}: {cell[:80]!r} is not certain, and a correction must hold in the next run. "
            f"Write it without the doubt, or give a score from {LOWEST} to {HIGHEST}."
        )
    if claimed and reading.meaning in ("yes", "no"):
        return HIGHEST if reading.meaning == "yes" else LOWEST, None
    if claimed and claimed.mark != "-->" and reading.meaning == "reverse":
        raise InputError(f"{place}: {claimed} is no arrow to reverse. Write which causes which, as in 'B causes A'.")
    along, against, either = (a.name, b.name), (b.name, a.name), (min(a.name, b.name), max(a.name, b.name))
    corrections: dict[Meaning, Correction] = {
        **dict.fromkeys(("yes", "a->b"), Correction(*along, "require")),
        **dict.fromkeys(("reverse", "b->a"), Correction(*against, "require")),
        **dict.fromkeys(("no", "not a->b"), Correction(*along, "forbid")),
        "not b->a": Correction(*against, "forbid"),
        "none": Correction(*either, "remove"),
        "hidden": Correction(*either, "confounded"),
    }
    return None, corrections.get(reading.meaning)
