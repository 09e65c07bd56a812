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
from causalweave.graph.graph import Edge
from causalweave.graph.knowledge import Knowledge
from causalweave.graph.knowledge_files import as_toml
from causalweave.output import write_new
from causalweave.result.result import Result
from causalweave.review.sheet import Rating, read_ratings

CORRECT_FROM, INCORRECT_TO = 7, 3
VERDICTS = ("correct", "uncertain", "incorrect")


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

    @property
    def shares(self) -> dict[str, float]:
        """The shares of the scored edges that are correct, uncertain and incorrect."""
        return {verdict: fmean(edge.verdict == verdict for edge in self.edges) for verdict in VERDICTS}

    def to_dict(self) -> dict[str, Any]:
        return json.loads(json.dumps({"format": 1, "shares": self.shares, **asdict(self)}))

    def save_knowledge(self, path: str | os.PathLike[str]) -> None:
        """Write a file for `--knowledge`. An existing file is never replaced."""
        write_new(path, as_toml(self.knowledge))


def read_review(result: Result, *sheets: str | os.PathLike[str]) -> Review:
    """Pool filled-in sheets. A mean score of 7 or more is correct, 3 or less incorrect, and any between uncertain."""
    if len({Path(sheet).resolve() for sheet in sheets}) < len(sheets):
        raise InputError("The same sheet is given twice, which would count its scores twice. Give each once.")
    ratings: dict[Edge, list[Rating]] = defaultdict(list)
    raters, warnings = 0, []
    for sheet in sheets:
        rows, unread = read_ratings(result, sheet)
        scored = [rating for rating in rows if rating.scores]
        if unread:
            warnings.append(
                f"{os.fspath(sheet)}: {listing(unread)} did not count. A rater's column has 'score' in its header."
            )
        if not scored:
            warnings.append(f"{os.fspath(sheet)} holds no scores.")
        raters += len({header for rating in scored for header in rating.scores})
        for rating in scored:
            ratings[rating.edge].append(rating)
    if not ratings:
        raise InputError("No edge has a score. Fill in the score column with numbers from 1 to 10, and save the sheet.")
    if unscored := [str(edge) for edge in result.edges if edge not in ratings]:
        warnings.append(f"Nobody scored these edges, so they are not among the shares: {listing(unscored, most=6)}.")
    edges = tuple(_reviewed(edge, ratings[edge]) for edge in result.edges if edge in ratings)
    knowledge, notes = _as_knowledge(edges, result.knowledge)
    return Review(raters, edges, knowledge, (*warnings, *notes))


def _reviewed(edge: Edge, ratings: Sequence[Rating]) -> ReviewedEdge:
    scores = tuple(score for rating in ratings for score in rating.scores.values())
    mean = round(fmean(scores), 6)
    verdict = "correct" if mean >= CORRECT_FROM else "incorrect" if mean <= INCORRECT_TO else "uncertain"
    evidence = tuple(note for rating in ratings for note in rating.evidence)
    return ReviewedEdge(edge.a, edge.b, edge.mark, scores, mean, verdict, evidence)


def _as_knowledge(edges: Sequence[ReviewedEdge], given: Knowledge) -> tuple[Knowledge, list[str]]:
    """A low score on an arrow may mean that it runs the other way, so only that direction is forbidden."""
    knowledge, notes = given, []
    for edge in sorted(edges, key=lambda edge: -edge.mean):
        pair, name = (edge.a, edge.b), f"{edge.a} {edge.mark} {edge.b}"
        required, forbidden = list(knowledge.required), list(knowledge.forbidden)
        if edge.mark == "<->" and edge.verdict != "uncertain":
            notes.append(f"{name} is {edge.verdict}, but knowledge cannot speak of hidden causes.")
        elif edge.verdict == "incorrect":
            forbidden += [pair] if edge.mark == "-->" else [pair, pair[::-1]]
        elif edge.verdict == "correct" and edge.mark == "-->":
            required.append(pair)
        elif edge.verdict == "correct":
            notes.append(f"{name} is correct, but has no direction to require. If you know it, add it by hand.")
        try:
            knowledge = Knowledge(
                tiers=given.tiers, forbidden=[*dict.fromkeys(forbidden)], required=[*dict.fromkeys(required)]
            )
        except InputError:
            notes.append(f"The verdict on {name} goes against the run's own knowledge, which was kept.")
    new = [pair for pair in knowledge.forbidden if pair not in given.forbidden]
    if one_way := [f"{a} --> {b}" for a, b in new if knowledge.constraints([a, b]).allowed.any()]:
        notes.append(f"These may come back reversed: {listing(one_way)}. If there is no link, forbid both ways.")
    return knowledge, notes
