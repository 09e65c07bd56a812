"""Seeded draws that owe nothing to the order in which questions come."""

import random
from collections.abc import Mapping
from typing import TypeVar

from causalweave.expert.questions import Subject, Verdict
from causalweave.expert.sampling.questions import EdgeType, mirrored

Outcome = TypeVar("Outcome", bound=str)
EDGE_TYPE_OF: dict[Verdict, EdgeType] = {"a->b": "-->", "b->a": "<--", "none": "none", "hidden": "<->", "unsure": "o-o"}


def draw(weights: Mapping[Outcome, float], seed: int, a: Subject, b: Subject, sample: int | str) -> Outcome:
    """One outcome, in proportion to its weight. The chance behind it is the same whichever of the pair is first."""
    rng = random.Random(f"{seed} {sorted((a.name, b.name))} {sample}")
    outcomes = sorted(weights)
    return rng.choices(outcomes, [weights[outcome] for outcome in outcomes])[0]


def by_name(a: Subject, b: Subject) -> tuple[Subject, Subject]:
    """The one order in which a pair is put to an expert."""
    return (a, b) if a.name <= b.name else (b, a)


def as_asked(kind: EdgeType, first: Subject, asked_first: Subject) -> EdgeType:
    """An edge that reads from `first`, turned to read from the member that the question began with."""
    return kind if first.name == asked_first.name else mirrored(kind)
