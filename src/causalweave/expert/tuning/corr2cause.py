"""Correlation-to-causation questions on four variables, after Corr2Cause (Jin et al., 2024).

A premise states which pairs are independent, which fixes an equivalence class of DAGs. A claim is true if it holds in
every DAG of the class.
"""

import random
from collections import defaultdict
from collections.abc import Callable
from functools import cache
from itertools import combinations, permutations, product
from typing import NamedTuple

import numpy as np

from causalweave.arrays import Bools
from causalweave.expert.statements import yes_or_no
from causalweave.expert.tuning.examples import HELD_OUT, TrainingExample, TrainingSet, split
from causalweave.graph.paths import reachable
from causalweave.graph.separation import d_separated

_SIZE = 4
_PAIRS = tuple(combinations(range(_SIZE), 2))
_LETTERS = "BCDEFGHJKLMNPQRSTUVWXYZ"
"""Without A, I and O, which are words or look like digits."""
RELATIONS: dict[str, Callable[[Bools], Bools]] = {
    "{} directly causes {}.": lambda arrows: arrows,
    "{1} is directly caused by {0}.": lambda arrows: arrows,
    "{} causes {}, directly or not.": reachable,
    "{} does not cause {}.": lambda arrows: ~reachable(arrows),
    "Neither {} nor {} directly causes the other.": lambda arrows: ~(arrows | arrows.T),
    "{} and {} have a direct effect in common.": lambda arrows: arrows @ arrows.T,
}
"""Each claim's wording, and the [a, b] at which it holds in a DAG."""


class MarkovClass(NamedTuple):
    """An equivalence class, whatever its variables are called."""

    separating: tuple[tuple[int, ...] | None, ...]
    """For each pair, a smallest set that separates it, if any does."""
    dags: tuple[Bools, ...]


def generate(count: int, seed: int) -> TrainingSet:
    """`count` questions to train on, and held-out ones about shapes that none of those has.

    On each side, every wording is true as often as it is false, so the wording gives nothing away.
    """
    rng = random.Random(seed)
    while True:
        training, held_out = map(_facts, split(markov_classes(), rng))
        if len(training) == len(held_out) == 2 * len(RELATIONS):
            held = round(count * HELD_OUT / (1 - HELD_OUT))
            return TrainingSet(_draw(training, count, rng), _draw(held_out, max(held, len(held_out)), rng), group=2)


@cache
def markov_classes() -> tuple[MarkovClass, ...]:
    """One equivalence class from each set that differs only by naming."""
    classes = defaultdict(list)
    for states in product(range(3), repeat=len(_PAIRS)):
        arrows = np.zeros((_SIZE, _SIZE), np.bool_)
        for (a, b), state in zip(_PAIRS, states, strict=True):
            arrows[a, b], arrows[b, a] = state == 1, state == 2
        if not reachable(arrows).diagonal().any():
            classes[tuple(_smallest_separating_set(arrows, a, b) for a, b in _PAIRS)].append(arrows)
    unnamed = {
        min(dag[np.ix_(order, order)].tobytes() for dag in dags for order in permutations(range(_SIZE))): MarkovClass(
            separating, tuple(dags)
        )
        for separating, dags in classes.items()
    }
    return tuple(unnamed.values())


def _smallest_separating_set(arrows: Bools, a: int, b: int) -> tuple[int, ...] | None:
    others = [variable for variable in range(_SIZE) if variable not in (a, b)]
    sets = (given for size in range(len(others) + 1) for given in combinations(others, size))
    return next((given for given in sets if d_separated(arrows, np.array([[a, b, *given]]))[0]), None)


Facts = dict[tuple[str, bool], list[tuple[MarkovClass, int, int]]]


def _facts(chosen: list[MarkovClass]) -> Facts:
    """For each wording and answer, the shapes and pairs that have it."""
    facts: Facts = defaultdict(list)
    for shape, (wording, holds) in product(chosen, RELATIONS.items()):
        always = np.logical_and.reduce([holds(dag) for dag in shape.dags])
        for a, b in permutations(range(_SIZE), 2):
            facts[wording, bool(always[a, b])].append((shape, a, b))
    return facts


def _draw(facts: Facts, count: int, rng: random.Random) -> list[TrainingExample]:
    """The wordings take turns, each with a false claim and then a true one."""
    kinds, examples = sorted(facts), []
    for number in range(count):
        wording, true = kinds[number % len(kinds)]
        (shape, a, b), names = rng.choice(facts[wording, true]), rng.sample(_LETTERS, _SIZE)
        premise = _premise(shape, names, {a, b}, rng)
        examples.append(TrainingExample(yes_or_no(premise, wording.format(names[a], names[b])), true))
    return examples


def _premise(shape: MarkovClass, names: list[str], claimed: set[int], rng: random.Random) -> str:
    """The claim's own pair comes last. With no such foothold, a small model stays at chance for hundreds of steps."""
    facts, sentences = rng.sample(list(zip(_PAIRS, shape.separating, strict=True)), len(_PAIRS)), []
    for pair, given in sorted(facts, key=lambda fact: set(fact[0]) == claimed):
        a, b = (names[variable] for variable in rng.sample(pair, 2))
        condition = f" given {' and '.join(names[variable] for variable in given)}" if given else ""
        sentences.append(f"{a} and {b} are {'always correlated' if given is None else 'independent'}{condition}.")
    return f"There are no hidden causes. {' '.join(sentences)}\n"
