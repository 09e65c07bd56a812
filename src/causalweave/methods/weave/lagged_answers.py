"""Step 2 on a time series: the expert is asked once about each pair of columns, and its answer bears on every lag."""

from dataclasses import dataclass, replace

import numpy as np

from causalweave.arrays import Bools, Floats, Ints
from causalweave.expert.questions import Answer
from causalweave.graph.knowledge import Constraints
from causalweave.methods.problem import Problem
from causalweave.methods.weave.data_posterior import DataPosterior
from causalweave.methods.weave.pair_selection import IndexPair
from causalweave.methods.weave.questioning import AnswersByPair, CollectedAnswers, open_to_question
from causalweave.result.records import SHOWN
from causalweave.search.score.posterior import Posterior

_HINTED = 0.25
"""An answer bears on the lags of its pair to which the data gives at least this probability."""
_ONE_WAY = Answer("none", 0.6)


@dataclass(frozen=True)
class ColumnPairs:
    """A problem's variables by the table's own columns. Without `--time`, each variable is a column."""

    problem: Problem
    """Over the columns alone."""
    own: Ints  # [column] its variable at the present step
    copies: Bools  # [column, variable] whether the variable is that column, at any lag

    @classmethod
    def of(cls, problem: Problem) -> "ColumnPairs":
        if (series := problem.series) is None:
            return cls(problem, np.arange(len(problem.names)), np.eye(len(problem.names), dtype=np.bool_))
        columns, bases = problem.without(set(series.derived)), [series.split(name)[0] for name in problem.names]
        own = np.array([problem.names.index(name) for name in columns.names], np.int64)
        return cls(columns, own, np.array([[base == name for base in bases] for name in columns.names], np.bool_))

    @property
    def lagged(self) -> bool:
        return self.problem.series is not None

    def to_ask(self, problem: Problem, data: DataPosterior) -> tuple[Problem, Posterior, Constraints]:
        """The problem, the data's marginals and the constraints, over columns. An arrow is its likeliest lag's."""
        posterior, constraints = data.posterior, open_to_question(problem, data)
        if not self.lagged:
            return problem, posterior, constraints
        arrow, compelled = self.likeliest(posterior.arrow), self.likeliest(posterior.compelled)
        scale, among = np.maximum(arrow + arrow.T, 1), np.ix_(self.own, self.own)
        allowed = self.likeliest(constraints.allowed.astype(np.float64)) > 0
        over_columns = Constraints(allowed, constraints.required[among], constraints.precedes[among])
        return self.problem, replace(posterior, arrow=arrow / scale, compelled=compelled / scale), over_columns

    def observations(self, collected: CollectedAnswers, data: DataPosterior) -> tuple[AnswersByPair, set[IndexPair]]:
        """The answers, each moved to the pairs of variables that it bears on, and the pairs that only repeat one."""
        answers = dict(zip(collected.pairs, collected.answers, strict=True))
        if not self.lagged:
            return answers, set()
        shown = np.maximum((data.link_evidence or data.exact.posterior).adjacency, data.posterior.adjacency)
        placed = [
            self._placed(a, b, answer, shown, collected.way != "statements") for (a, b), answer in answers.items()
        ]
        return dict(x for places in placed for x in places.items()), {x for places in placed for x in list(places)[1:]}

    def by_columns(self, pairs: Bools) -> Bools:
        """Whether any pair of the two columns' variables is marked."""
        return self.copies @ pairs @ self.copies.T if self.lagged else pairs

    def at_every_lag(self, arrows: Bools) -> Bools:
        """For each marked arrow, those from the same cause at every lag to the same effect."""
        return self.copies.T @ self.by_columns(arrows) @ self.copies if self.lagged else arrows

    def _placed(self, a: int, b: int, answer: Answer | None, shown: Floats, denies: bool) -> AnswersByPair:
        """One answer on pairs of a variable of column a and one of column b. The first pair tests the expert.

        An arrow goes to each lag at which the data shows it, and otherwise to the same step. A lagged link the other
        way is weakly denied, since the expert had to choose one direction. If it is the only link, the arrow is wrong.
        """
        now = int(self.own[a]), int(self.own[b])
        from_a = [(x, now[1]) for x in np.flatnonzero(self.copies[a]).tolist() if x != now[0]]
        from_b = [(now[0], x) for x in np.flatnonzero(self.copies[b]).tolist() if x != now[1]]

        def likely(pairs: list[IndexPair], least: float) -> list[IndexPair]:
            return sorted((pair for pair in pairs if shown[pair] >= least), key=lambda x: -round(float(shown[x]), 2))

        if answer is None or answer.verdict not in ("a->b", "b->a"):
            return dict.fromkeys([*likely([now, *from_a, *from_b], _HINTED), now], answer)
        along, against = (from_a, from_b) if answer.verdict == "a->b" else (from_b, from_a)
        linked, reverse = likely([now, *along], SHOWN), likely(against, SHOWN)
        if not linked:
            return dict.fromkeys([*reverse[:1], [*likely([now, *along], _HINTED), now][0]], answer)
        return {pair: answer if pair in linked else _ONE_WAY for pair in linked + reverse * denies}

    def likeliest(self, arrow: Floats) -> Floats:
        """For each arrow between two columns, the highest value at any lag."""
        by_cause = np.array([arrow[copies][:, self.own].max(axis=0) for copies in self.copies])
        return by_cause * ~np.eye(len(by_cause), dtype=np.bool_)
