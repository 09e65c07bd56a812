"""Whether edges are right as often as their probabilities claim."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import comb
from statistics import fmean

from causalweave.bench.metrics import Arrows
from causalweave.graph.graph import Edge, Graph, by_pair
from causalweave.result.result import Result

BAND_FLOORS = (0.9, 0.7, 0.5, 0.3, 0.0)


@dataclass(frozen=True)
class CalibrationBand:
    """The claims whose probability is from `floor` up to the next band."""

    floor: float
    count: int
    claimed: float
    """Their mean probability."""
    observed: float
    """The share of them that are true."""


def rated_pairs(result: Result) -> list[Edge]:
    """Every pair on which a result says anything: its edges, the doubtful ones and the associations."""
    associations = (Edge(pair.a, pair.b, "---", pair.probability) for pair in result.associations)
    return list(by_pair((*associations, *result.doubtful, *result.edges)).values())


def adjacency_claims(edges: Iterable[Edge], true: Arrows) -> list[tuple[float, bool]]:
    """Each edge's probability, and whether the pair is truly adjacent."""
    real = set(map(frozenset, true))
    return [(edge.probability, frozenset((edge.a, edge.b)) in real) for edge in edges if edge.probability is not None]


def brier_score(edges: Iterable[Edge], true: Graph) -> float:
    """The mean squared error of the link probabilities over all pairs of variables.

    A pair that is not among `edges` counts as 0, and an edge with no probability as 1.
    """
    claimed = {pair: 1.0 if edge.probability is None else edge.probability for pair, edge in by_pair(edges).items()}
    real = by_pair(true.edges)
    errors = sum((claimed.get(pair, 0.0) - (pair in real)) ** 2 for pair in sorted({*claimed, *real}, key=sorted))
    return errors / comb(len(true.nodes), 2)


def direction_claims(edges: Iterable[Edge], true: Arrows) -> list[tuple[float, bool]]:
    """For each edge that is real, its direction's probability, and whether it runs that way."""
    real = set(map(tuple, true))
    return [
        (edge.direction, (edge.a, edge.b) in real)
        for edge in edges
        if edge.direction is not None and {(edge.a, edge.b), (edge.b, edge.a)} & real
    ]


def calibration(claims: Iterable[tuple[float, bool]]) -> list[CalibrationBand]:
    """The bands that hold any claim, surest first."""
    banded: dict[float, list[tuple[float, bool]]] = {floor: [] for floor in BAND_FLOORS}
    for claim in claims:
        banded[next(floor for floor in BAND_FLOORS if claim[0] >= floor)].append(claim)
    return [
        CalibrationBand(floor, len(held), fmean(claimed for claimed, _ in held), fmean(true for _, true in held))
        for floor, held in banded.items()
        if held
    ]


def pooled(bands: Sequence[CalibrationBand]) -> list[CalibrationBand]:
    """The bands of several tables, as if their claims had been banded together."""
    merged = []
    for floor in BAND_FLOORS:
        if held := [band for band in bands if band.floor == floor]:
            counts = [band.count for band in held]
            claimed, observed = fmean([x.claimed for x in held], counts), fmean([x.observed for x in held], counts)
            merged.append(CalibrationBand(floor, sum(counts), claimed, observed))
    return merged


def surest(bands: Iterable[CalibrationBand]) -> CalibrationBand | None:
    """The band from 0.9 up, if it holds any claim."""
    return next((band for band in bands if band.floor == BAND_FLOORS[0]), None)
