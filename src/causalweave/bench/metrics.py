"""How close a graph is to the true one."""

from collections.abc import Iterable, Sequence, Set
from typing import NamedTuple

import numpy as np

from causalweave.graph.graph import Graph, by_pair
from causalweave.graph.marks import CIRCLE, NONE, marks_of

Arrows = Iterable[Sequence[str]]


class PrecisionRecall(NamedTuple):
    """Where nothing is claimed, precision is 1; where nothing is true, recall is."""

    precision: float
    recall: float
    f1: float


def accuracy(right: float, claimed: int, real: int) -> PrecisionRecall:
    """From the numbers of right claims, of all claims and of true edges. Every F1 in a benchmark comes from here."""
    f1 = 2 * right / (claimed + real) if claimed + real else 1.0
    return PrecisionRecall(right / claimed if claimed else 1.0, right / real if real else 1.0, f1)


def overlap(found: Set[object], true: Set[object]) -> PrecisionRecall:
    return accuracy(len(found & true), len(found), len(true))


def arrow_accuracy(found: Arrows, true: Arrows) -> PrecisionRecall:
    """Over directed edges: a reversed edge is both a false one and a missed one."""
    return overlap(set(map(tuple, found)), set(map(tuple, true)))


def adjacency_accuracy(found: Graph, true: Graph) -> PrecisionRecall:
    return overlap(*(by_pair(graph.edges).keys() for graph in (found, true)))


def arrows(graph: Graph) -> set[tuple[str, str]]:
    """Its `-->` edges."""
    return {(edge.a, edge.b) for edge in graph.edges if edge.mark == "-->"}


def true_arrows(true: Graph) -> set[tuple[str, str]]:
    """The arrows of a reference, in which `---` stands for an arrow each way."""
    both_ways = {(edge.a, edge.b) for edge in true.edges if edge.mark == "---"}
    return arrows(true) | both_ways | {(b, a) for a, b in both_ways}


def directions(found: Graph, true: Graph) -> dict[str, float]:
    """The reference's arrows, and how many are found and reversed. Pairs that it does not list play no part."""
    ours, theirs = arrows(found), true_arrows(true)
    backwards = {(b, a) for a, b in ours - theirs} & theirs
    return {"reference": len(theirs), "found": len(ours & theirs), "reversed": len(backwards)}


def tier_directions(found: Graph, tiers: Sequence[Sequence[str]]) -> dict[str, float]:
    """How many arrows run from an earlier tier to a later one, and how many run back."""
    level = {name: number for number, tier in enumerate(tiers) for name in tier}
    steps = [level[b] - level[a] for a, b in arrows(found) if a in level and b in level]
    return {"along": sum(step > 0 for step in steps), "against": sum(step < 0 for step in steps)}


def compare(found: Graph, true: Graph) -> dict[str, float]:
    """Every measure that needs only the two graphs.

    SHD counts the pairs whose edge is missing, extra or marked otherwise. PAG SHD is half the endpoint marks that
    differ. NHD is the share of the p² entries that differ in the matrix of `-->` edges, and Ratio is 1 - their F1.
    A mark is right if the true edge has it, and wrong if it is a tail or arrowhead that the truth lacks.
    """
    ours, theirs = (marks_of(graph, list(true.nodes)) for graph in (found, true))
    differs, shared = ours != theirs, (ours != NONE) & (theirs != NONE)
    directed = arrow_accuracy(arrows(found), true_arrows(true))
    return {
        **{f"adjacency_{name}": value for name, value in adjacency_accuracy(found, true)._asdict().items()},
        **{f"arrow_{name}": value for name, value in directed._asdict().items()},
        "shd": int(np.triu(differs | differs.T).sum()),
        "pag_shd": int(differs.sum()) / 2,
        "nhd": len(arrows(found) ^ true_arrows(true)) / ours.size,
        "ratio": 1 - directed.f1,
        "marks_right": int((shared & ~differs).sum()),
        "marks_wrong": int((differs & (ours != NONE) & (ours != CIRCLE)).sum()),
    }
