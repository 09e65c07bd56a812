"""From raters' scores to verdicts on the edges, and from those to knowledge for the next run."""

import json
import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

from causalweave.errors import InputError, listing
from causalweave.graph.graph import Edge, Pair, by_pair
from causalweave.graph.knowledge import Knowledge
from causalweave.graph.knowledge_files import as_toml
from causalweave.output import write_new
from causalweave.result.result import Result
from causalweave.review.corrections import Correction
from causalweave.review.sheet import Rating, read_ratings

CORRECT_FROM, INCORRECT_TO = 7, 3
VERDICTS = ("correct", "uncertain", "incorrect")
_NO_KNOWLEDGE = {
    "correct": "has no direction to require. If you know it, write which causes which as its score.",
    "incorrect": "that says nothing of an arrow. Write remove, or which causes which, as its score.",
}


@dataclass(frozen=True)
class ReviewedEdge:
    a: str
    b: str
    mark: str
    scores: tuple[float, ...]
    mean: float
    verdict: str
    evidence: tuple[str, ...]


@dataclass(frozen=True)
class Review:
    """The raters' verdicts on a result's edges."""

    raters: int
    edges: tuple[ReviewedEdge, ...]
    """The edges that at least one rater scored."""
    knowledge: Knowledge
    """What the run was given, with the correct arrows required and the incorrect edges forbidden."""
    warnings: tuple[str, ...]
    corrections: tuple[Correction, ...] = ()
    """What the raters wrote in words, where they agree. It is part of `knowledge`."""

    @property
    def shares(self) -> dict[str, float]:
        """The shares of the scored edges that are correct, uncertain and incorrect."""
        return {verdict: fmean([edge.verdict == verdict for edge in self.edges] or [0]) for verdict in VERDICTS}

    def to_dict(self) -> dict[str, Any]:
        return json.loads(
            json.dumps({"format": 1, "shares": self.shares, **asdict(self), "knowledge": self.knowledge.to_dict()})
        )

    def save_knowledge(self, path: str | os.PathLike[str]) -> None:
        """Write a file for `--knowledge`. An existing file is never replaced."""
        write_new(path, as_toml(self.knowledge))


def read_review(result: Result, *sheets: str | os.PathLike[str]) -> Review:
    """Pool filled-in sheets. A mean score of 7 or more is correct, 3 or less incorrect, and any between uncertain.

    A correction in words counts as a score of 10 or 1 on the edge that was drawn.
    """
    if len({Path(sheet).resolve() for sheet in sheets}) < len(sheets):
        raise InputError("The same sheet is given twice, which would count its scores twice. Give each once.")
    filled, warnings = [read_ratings(result, sheet) for sheet in sheets], []
    for path, sheet in zip(sheets, filled, strict=True):
        if sheet.unread:
            warnings.append(
                f"{path}: {listing(sheet.unread)} did not count. A rater's column has 'score' in its header."
            )
        if not sheet.ratings:
            warnings.append(f"{path} holds no scores.")
    if not (ratings := [rating for sheet in filled for rating in sheet.ratings]):
        raise InputError("No edge has a score. Fill in the score column with numbers from 1 to 10, and save the sheet.")
    scores, evidence = defaultdict[Edge | None, list[float]](list), defaultdict(list)
    for rating in ratings:
        scores[rating.edge] += [] if rating.score is None else [float(rating.score)]
    for edge, note in (pair for sheet in filled for pair in sheet.evidence):
        evidence[edge].append(note)
    if unscored := [str(edge) for edge in result.edges if edge not in scores]:
        warnings.append(f"Nobody scored these edges, so they are not among the shares: {listing(unscored, most=6)}.")
    edges = tuple(_reviewed(edge, scores[edge], evidence[edge]) for edge in result.edges if scores[edge])
    agreed, disputes = _agreed(ratings, edges)
    knowledge, corrections, notes = _as_knowledge(edges, agreed, result.knowledge)
    raters = sum(len({rating.rater for rating in sheet.ratings}) for sheet in filled)
    return Review(raters, edges, knowledge, (*warnings, *disputes, *notes), corrections)


def _reviewed(edge: Edge, scores: Sequence[float], evidence: Sequence[str]) -> ReviewedEdge:
    mean = round(fmean(scores), 6)
    return ReviewedEdge(edge.a, edge.b, edge.mark, tuple(scores), mean, _verdict(mean), tuple(evidence))


def _verdict(score: float) -> str:
    return "correct" if score >= CORRECT_FROM else "incorrect" if score <= INCORRECT_TO else "uncertain"


def _agreed(ratings: Sequence[Rating], edges: Sequence[ReviewedEdge]) -> tuple[list[Correction], list[str]]:
    """The corrections that no other correction and no verdict goes against, and a warning about each of the rest."""
    made: dict[Pair, dict[Correction, float | None]] = defaultdict(dict)
    for rating in ratings:
        if correction := rating.correction:
            made[frozenset((correction.a, correction.b))][correction] = rating.score
    agreed, disputes, reviewed = [], [], by_pair(edges)
    for pair, corrections in made.items():
        (correction, score), *others = corrections.items()
        if others or (score and _verdict(score) != reviewed[pair].verdict):
            disputes.append(f"The raters disagree, so this was not taken as known: {listing(map(str, corrections))}.")
        else:
            agreed.append(correction)
    return agreed, disputes


def _as_knowledge(
    edges: Sequence[ReviewedEdge], corrections: Sequence[Correction], given: Knowledge
) -> tuple[Knowledge, tuple[Correction, ...], list[str]]:
    """The knowledge, the corrections that went into it, and warnings. Corrections go in before verdicts."""
    knowledge, corrected, notes, refused = given, by_pair(corrections), [], set()
    changes = [(correction, f"The correction {str(correction)!r}") for correction in corrections]
    for edge in sorted(edges, key=lambda edge: -edge.mean):
        if edge.verdict != "uncertain" and frozenset((edge.a, edge.b)) not in corrected:
            name = f"{edge.a} {edge.mark} {edge.b}"
            if implied := _implied(edge):
                changes.append((implied, f"The verdict on {name}"))
            else:
                notes.append(f"{name} is {edge.verdict}, but {_NO_KNOWLEDGE[edge.verdict]}")
    for change, subject in changes:
        try:
            knowledge = change.added_to(knowledge)
        except InputError:
            refused.add(change)
            notes.append(f"{subject} {_conflict(change, given)}")
    new = [(a, b) for a, b in knowledge.forbidden if (a, b) not in given.forbidden]
    if one_way := [f"{a} --> {b}" for a, b in new if knowledge.constraints([a, b]).allowed.any()]:
        notes.append(f"These may come back reversed: {listing(one_way)}. If there is no link, write remove.")
    return knowledge, tuple(x for x in corrections if x not in refused), notes


def _implied(edge: ReviewedEdge) -> Correction | None:
    """A low score on an arrow may mean that it runs the other way, so only that direction is forbidden."""
    if edge.mark == "-->":
        return Correction(edge.a, edge.b, "require" if edge.verdict == "correct" else "forbid")
    if edge.mark == "<->":
        return Correction(edge.a, edge.b, "confounded") if edge.verdict == "correct" else None
    return Correction(edge.a, edge.b, "remove") if edge.verdict == "incorrect" else None


def _conflict(change: Correction, given: Knowledge) -> str:
    try:
        change.added_to(given)
    except InputError:
        return "goes against the run's own knowledge, which was kept. To change that, edit the knowledge file."
    return "would close a cycle with the other required arrows, so it was left out. Correct one of them."
