"""One sample's batches and expert, as a baseline sees them."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import combinations
from typing import TypeAlias

import numpy as np
import pandas as pd

from causalweave.bench.baselines.one_table import add_arrow, required_edges
from causalweave.errors import InputError
from causalweave.expert.question import AnswerT, Question
from causalweave.expert.questions.edge_type import EdgeQuestion, EdgeType
from causalweave.expert.session import Session
from causalweave.graph.graph import Graph
from causalweave.methods.problem import Problem, load_problem
from causalweave.options import Options

Pair: TypeAlias = tuple[str, str]


class BaselineContext:
    """The budget is for each batch, so a baseline may spend that many times it, as early as it likes."""

    def __init__(self, batches: Sequence[pd.DataFrame], options: Options) -> None:
        self.whole = load_problem(pd.concat(batches, ignore_index=True), options, every_row=True)
        self.numbers = range(len(batches))
        self.pairs: list[Pair] = list(combinations(self.whole.names, 2))
        self.questions = 0
        """The number asked so far."""
        self._batch_of_row = np.repeat(self.numbers, [len(batch) for batch in batches])
        self._budget = None if options.budget is None else options.budget * len(batches)

    def batch(self, number: int) -> Problem:
        return self.whole.with_columns(self.whole.on_rows(self._batch_of_row == number).columns)

    def so_far(self, number: int) -> Problem:
        """That batch and those before it."""
        return self.whole.with_columns(self.whole.on_rows(self._batch_of_row <= number).columns)

    def dag(self, arrows: Iterable[Pair]) -> Graph:
        """The user's required edges, then each arrow in turn unless the knowledge forbids it or it closes a cycle."""
        draft, varying = required_edges(self.whole), set(self.whole.names)
        for a, b in arrows:
            if {a, b} <= varying:
                add_arrow(draft, a, b)
        return self.whole.graph(draft)

    def question(self, pair: Pair, sample: int = 0) -> EdgeQuestion:
        return EdgeQuestion(self.whole.subject(pair[0]), self.whole.subject(pair[1]), sample)

    def ask(self, questions: Sequence[Question[AnswerT]]) -> list[AnswerT | None]:
        """None for an abstention or past the budget. As in NLPSCM, probes and retries do not count against it."""
        put = questions[: None if self._budget is None else self._budget - self.questions]
        self.questions += len(put)
        return [*(self._session.ask(put) if put else ()), *[None] * (len(questions) - len(put))]

    @cached_property
    def _session(self) -> Session:
        if self.whole.expert is None:
            raise InputError("This baseline needs a model. Name one with --model.")
        return self.whole.session()


def arrow_of(pair: Pair, kind: EdgeType | None) -> Pair | None:
    """As a method that knows only DAGs reads an answer: `o->` is an arrow too."""
    return pair if kind in ("-->", "o->") else (pair[1], pair[0]) if kind in ("<--", "<-o") else None


def denies(kind: EdgeType | None) -> bool:
    """Whether it says that neither causes the other."""
    return kind in ("none", "<->")
