"""Seeded draws that owe nothing to the order in which questions come."""

import random
from collections.abc import Iterable, Mapping
from typing import TypeVar

from causalweave.expert.questions.question import Subject

Outcome = TypeVar("Outcome", bound=str)


def draw(weights: Mapping[Outcome, float], seed: int, a: Subject, b: Subject, sample: int | str) -> Outcome:
    """One outcome, in proportion to its weight. The chance behind it is the same whichever of the pair is first."""
    rng = random.Random(f"{seed} {sorted((a.name, b.name))} {sample}")
    outcomes = sorted(weights)
    return rng.choices(outcomes, [weights[outcome] for outcome in outcomes])[0]


def by_name(a: Subject, b: Subject) -> tuple[Subject, Subject]:
    """The one order in which a pair is put to an expert."""
    return (a, b) if a.name <= b.name else (b, a)


def shuffled(subjects: Iterable[Subject], *seed: object) -> list[Subject]:
    """In an order that depends on the seed alone, since a table's order of columns often gives its causes away."""
    ordered = sorted(subjects, key=lambda subject: subject.name)
    return random.Random(repr(seed)).sample(ordered, len(ordered))
