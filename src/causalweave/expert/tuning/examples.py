"""Yes-or-no questions with their true answers, from a user's labelled pairs."""

import random
from collections.abc import Sequence
from itertools import chain
from typing import Any, NamedTuple, TypeVar

from causalweave.errors import InputError
from causalweave.expert.question import PromptSettings, Subject
from causalweave.expert.questions.orientation import ArrowQuestion
from causalweave.expert.recorded import read_opinions
from causalweave.expert.statements import as_prompts
from causalweave.expert.verdicts import pool
from causalweave.table.variables_file import read_declarations

HELD_OUT = 0.2
FEWEST_PAIRS = 5
T = TypeVar("T")


class TrainingExample(NamedTuple):
    prompt: str
    true: bool


class TrainingSet(NamedTuple):
    training: list[TrainingExample]
    held_out: list[TrainingExample]
    group: int
    """The training questions come in runs of this many, which are alike but for their answers."""


def from_pairs(path: Any, variables: Any, context: str, seed: int) -> tuple[TrainingSet, list[str]]:
    """Each pair gives the claims that LLM-CD would put about its edge, and stays on one side of the split.

    Also returns any notices.
    """
    opinions = read_opinions(path)
    declared, notices = read_declarations(variables, sorted({a for a, _ in opinions}))
    groups = []
    for a, b in sorted(pair for pair in opinions if pair[0] < pair[1]):
        answer = pool(opinions[a, b])
        if answer and answer.verdict in ArrowQuestion.by_verdict:
            edge = ArrowQuestion(
                *(Subject(name, declared[name].description if name in declared else "") for name in (a, b))
            )
            groups.append(
                [
                    TrainingExample(prompt, position == ArrowQuestion.by_verdict[answer.verdict])
                    for position, claim in enumerate(edge.claims())
                    for prompt in as_prompts(claim, PromptSettings(context))
                ]
            )
    if len(groups) < FEWEST_PAIRS:
        raise InputError(
            f"{path} has too few pairs ({len(groups)}) with an answer other than unsure. "
            f"Fine-tuning needs at least {FEWEST_PAIRS}, and hundreds to learn much."
        )
    training, held_out = (list(chain.from_iterable(side)) for side in split(groups, random.Random(seed)))
    return TrainingSet(training, held_out, len(groups[0])), notices


def split(groups: Sequence[T], rng: random.Random) -> tuple[list[T], list[T]]:
    """Those to train on, and those held out."""
    shuffled, held = rng.sample(groups, len(groups)), max(1, round(HELD_OUT * len(groups)))
    return shuffled[held:], shuffled[:held]
