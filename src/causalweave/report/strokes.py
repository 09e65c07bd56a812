"""An edge as shapes: a line whose colour and dashes say the same thing, and a mark at each end."""

import math
from dataclasses import dataclass

from causalweave.graph.graph import Mark
from causalweave.report.layout import Point, Route

RING = 4.2
"""The radius of a circle mark."""
_HEAD, _GAP = 11, 2.6


@dataclass(frozen=True)
class Tone:
    colour: str
    dashes: tuple[float, ...] = ()


# The hues are Okabe and Ito's, which colour-blind readers can tell apart; the purple is darkened for thin lines.
TONES = {
    "data": Tone("#0072b2"),
    "expert": Tone("#d55e00", (8, 4)),
    "knowledge": Tone("#009e73", (14, 3, 3, 3)),
    "prior": Tone("#a8508a", (2.5, 3)),
    "open": Tone("#6b7280"),
    "kept": Tone("#a3aab5"),
    "added": Tone("#0072b2"),
    "changed": Tone("#d55e00", (8, 4)),
    "removed": Tone("#1f2937", (2, 4)),
}
_WIDTHS = {"kept": 1.4, "added": 3.2, "changed": 3.2}


@dataclass(frozen=True)
class Stroke:
    line: tuple[Point, ...]
    """The control points of a cubic spline."""
    heads: tuple[tuple[Point, Point, Point], ...]
    rings: tuple[Point, ...]
    tone: Tone
    width: float
    faint: bool
    hollow: bool = False
    """A double line with empty arrowheads, for a link that rests on the language model alone."""

    @property
    def gap(self) -> float:
        """Between the two lines of a hollow stroke, whose width includes it."""
        return _GAP if self.hollow else 0.0


def stroke(
    route: Route, mark: Mark, tone: str, probability: float | None = None, faint: bool = False, hollow: bool = False
) -> Stroke:
    """The mark reads along the route."""
    width = _WIDTHS.get(tone, 2.0) if probability is None else 0.8 + 2 * probability**2
    width, flare = (0.6 * width + 1 + _GAP, 0.55) if hollow else (width, 0.45)
    line, heads, rings = route[1:-1], [], []
    for end, tip in ((mark[0], route[0]), (mark[-1], route[-1])):
        if end in "<>":
            back = _towards(tip, line[0], _HEAD)
            across = flare * (back[1] - tip[1]), flare * (tip[0] - back[0])
            heads.append((tip, (back[0] + across[0], back[1] + across[1]), (back[0] - across[0], back[1] - across[1])))
        elif end == "o":
            rings.append(_towards(tip, line[0], RING + 1.5))
        else:
            line = (tip, tip, line[0], *line)
        line = line[::-1]
    return Stroke(line, tuple(heads), tuple(rings), TONES[tone], width, faint, hollow)


def sample(
    mark: Mark,
    tone: str,
    at: Point = (2, 8),
    probability: float | None = None,
    faint: bool = False,
    hollow: bool = False,
) -> Stroke:
    """A level stroke 48 wide, for a key."""
    return stroke(tuple((at[0] + x, at[1]) for x in (0, 10, 10, 38, 38, 48)), mark, tone, probability, faint, hollow)


def _towards(start: Point, goal: Point, distance: float) -> Point:
    share = distance / (math.dist(start, goal) or 1)
    return start[0] + share * (goal[0] - start[0]), start[1] + share * (goal[1] - start[1])
