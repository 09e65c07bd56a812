"""Yes-or-no questions with their true answers: from a user's labelled pairs, or generated.

The generated ones follow Corr2Cause (Jin et al., 2024), on four variables. A premise states which pairs are
independent, which fixes an equivalence class of DAGs. A claim is true if it holds in every DAG of the class.
"""

import random
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache
from itertools import chain, combinations, permutations, product
from typing import Any, NamedTuple, TypeVar

import numpy as np

from causalweave.arrays import Bools
from causalweave.errors import InputError
from causalweave.expert.question import PromptSettings, Subject
from causalweave.expert.questions.orientation import ArrowQuestion
from causalweave.expert.recorded import read_opinions
from causalweave.expert.statements import yes_or_no
from causalweave.expert.verdicts import pool
from causalweave.graph.paths import has_cycle, reachable
from causalweave.graph.separation import d_separated
from causalweave.table.variables_file import read_declarations

HELD_OUT = 0.2
FEWEST_PAIRS = 5
T = TypeVar("T")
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


class TrainingExample(NamedTuple):
    prompt: str
    true: bool


class TrainingSet(NamedTuple):
    training: list[TrainingExample]
    held_out: list[TrainingExample]
    group: int
    """The training questions come in groups of this size, which are alike except for their answers."""


def from_pairs(path: Any, variables: Any, context: str, seed: int) -> tuple[TrainingSet, Sequence[str]]:
    """The claims that LLM-CD would ask about each pair, and any warnings. No pair is on both sides of the split."""
    opinions = read_opinions(path)
    declared, notices = read_declarations(variables, sorted({a for a, _ in opinions}))
    groups, settings = [], PromptSettings(context)
    for a, b in sorted(pair for pair in opinions if pair[0] < pair[1]):
        answer = pool(opinions[a, b])
        if answer and answer.verdict in ArrowQuestion.option_of:
            subjects = (Subject(name, declared[name].description if name in declared else "") for name in (a, b))
            claims, true = ArrowQuestion(*subjects).claims(), ArrowQuestion.option_of[answer.verdict]
            groups.append([TrainingExample(x, at == true) for at, y in enumerate(claims) for x in y.prompts(settings)])
    if len(groups) < FEWEST_PAIRS:
        raise InputError(
            f"{path} has too few pairs ({len(groups)}) with an answer other than unsure. "
            f"Fine-tuning needs at least {FEWEST_PAIRS}, and hundreds to learn much."
        )
    training, held_out = (list(chain.from_iterable(side)) for side in _split(groups, random.Random(seed)))
    return TrainingSet(training, held_out, len(groups[0])), notices


def _split(groups: Sequence[T], rng: random.Random) -> tuple[list[T], list[T]]:
    """The groups to train on, and those held out."""
    shuffled, held = rng.sample(groups, len(groups)), max(1, round(HELD_OUT * len(groups)))
    return shuffled[held:], shuffled[:held]


class MarkovClass(NamedTuple):
    """A Markov equivalence class over numbered variables."""

    separating: tuple[tuple[int, ...] | None, ...]
    """For each pair, a smallest set that separates it, if any does."""
    dags: tuple[Bools, ...]


def corr2cause(count: int, seed: int) -> TrainingSet:
    """`count` training questions, and held-out ones about equivalence classes that no training question uses.

    In both sets, every wording is true as often as it is false, so the wording does not reveal the answer.
    """
    rng = random.Random(seed)
    while True:
        training, held_out = map(_facts, _split(markov_classes(), rng))
        if len(training) == len(held_out) == 2 * len(RELATIONS):
            held = round(count * HELD_OUT / (1 - HELD_OUT))
            return TrainingSet(_draw(training, count, rng), _draw(held_out, max(held, len(held_out)), rng), group=2)


@cache
def markov_classes() -> tuple[MarkovClass, ...]:
    """Every equivalence class on four variables, up to a renaming of the variables."""
    classes = defaultdict(list)
    for states in product(range(3), repeat=len(_PAIRS)):
        arrows = np.zeros((_SIZE, _SIZE), np.bool_)
        for (a, b), state in zip(_PAIRS, states, strict=True):
            arrows[a, b], arrows[b, a] = state == 1, state == 2
        if not has_cycle(arrows):
            classes[tuple(_smallest_separating_set(arrows, a, b) for a, b in _PAIRS)].append(arrows)
    orders = [np.ix_(order, order) for order in permutations(range(_SIZE))]
    distinct = {min(dag[x].tobytes() for dag in dags for x in orders): sets for sets, dags in classes.items()}
    return tuple(MarkovClass(sets, tuple(classes[sets])) for sets in distinct.values())


def _smallest_separating_set(arrows: Bools, a: int, b: int) -> tuple[int, ...] | None:
    others = [variable for variable in range(_SIZE) if variable not in (a, b)]
    sets = (given for size in range(len(others) + 1) for given in combinations(others, size))
    return next((given for given in sets if d_separated(arrows, np.array([[a, b, *given]]))[0]), None)


Facts = dict[tuple[str, bool], list[tuple[MarkovClass, int, int]]]


def _facts(chosen: list[MarkovClass]) -> Facts:
    """For each wording and answer, the equivalence classes and pairs that give that answer."""
    facts: Facts = defaultdict(list)
    for markov_class, (wording, holds) in product(chosen, RELATIONS.items()):
        always = np.logical_and.reduce([holds(dag) for dag in markov_class.dags])
        for a, b in permutations(range(_SIZE), 2):
            facts[wording, bool(always[a, b])].append((markov_class, a, b))
    return facts


def _draw(facts: Facts, count: int, rng: random.Random) -> list[TrainingExample]:
    """The wordings take turns, each with a false claim and then a true one."""
    kinds, examples = sorted(facts), []
    for number in range(count):
        wording, true = kinds[number % len(kinds)]
        (markov_class, a, b), names = rng.choice(facts[wording, true]), rng.sample(_LETTERS, _SIZE)
        premise = _premise(markov_class, names, {a, b}, rng)
        examples.append(TrainingExample(yes_or_no(premise, wording.format(names[a], names[b])), true))
    return examples


def _premise(markov_class: MarkovClass, names: list[str], claimed: set[int], rng: random.Random) -> str:
    """The claim's own pair comes last. Without that cue, a small model stays at chance for hundreds of steps."""
    facts, sentences = rng.sample(list(zip(_PAIRS, markov_class.separating, strict=True)), len(_PAIRS)), []
    for pair, given in sorted(facts, key=lambda fact: set(fact[0]) == claimed):
        a, b = (names[variable] for variable in rng.sample(pair, 2))
        condition = f" given {' and '.join(names[variable] for variable in given)}" if given else ""
        sentences.append(f"{a} and {b} are {'always correlated' if given is None else 'independent'}{condition}.")
    return f"There are no hidden causes. {' '.join(sentences)}\n"
