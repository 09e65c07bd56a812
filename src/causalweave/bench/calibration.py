"""Whether edges are right as often as their probabilities claim."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean

from causalweave.graph.graph import Edge

Arrows = Iterable[Sequence[str]]
BAND_FLOORS = (0.9, 0.7, 0.5, 0.3, 0.0)


@dataclass(frozen=True)
class Band:
    """The claims whose probability is from `floor` up to the next band."""

    floor: float
    count: int
    claimed: float
    """Their mean probability."""
    observed: float
    """The share of them that are true."""


def adjacency_claims(edges: Iterable[Edge], true: Arrows) -> list[tuple[float, bool]]:
    """Each edge's probability, and whether the pair is truly adjacent."""
    real = set(map(frozenset, true))
    return [(edge.probability, frozenset((edge.a, edge.b)) in real) for edge in edges if edge.probability is not None]


def direction_claims(edges: Iterable[Edge], true: Arrows) -> list[tuple[float, bool]]:
    """For each edge that is real, its direction's probability, and whether it runs that way."""
    real = set(map(tuple, true))
    return [
        (edge.direction, (edge.a, edge.b) in real)
        for edge in edges
        if edge.direction is not None and {(edge.a, edge.b), (edge.b, edge.a)} & real
    ]


def calibration(claims: Iterable[tuple[float, bool]]) -> list[Band]:
    """The bands that hold any claim, surest first."""
    banded: dict[float, list[tuple[float, bool]]] = {floor: [] for floor in BAND_FLOORS}
    for claim in claims:
        banded[next(floor for floor in BAND_FLOORS if claim[0] >= floor)].append(claim)
    return [
        Band(floor, len(held), fmean(claimed for claimed, _ in held), fmean(true for _, true in held))
        for floor, held in banded.items()
        if held
    ]
