"""Line 4 of Alg. 1: a batch's questions about edges, chosen one at a time (Eq. 6 to 9)."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from causalweave.arrays import Bools, Floats
from causalweave.expert.questions.edge_type import EdgeQuestion
from causalweave.expert.session import Session
from causalweave.graph.graph import Edge
from causalweave.graph.marks import CIRCLE, NONE, marked_edges
from causalweave.methods.nlpscm import histograms as equations
from causalweave.methods.nlpscm.structure import BackgroundKnowledge, BatchPag
from causalweave.methods.problem import Problem
from causalweave.options import StudyOptions
from causalweave.progress import Progress
from causalweave.result.records import Histogram, Status

Pair = tuple[int, int]
SUPPORT = 0.1
"""An answer that joins a pair is promoted while FCI has linked the pair in this share of the batches."""
_PATIENCE = 2
"""A pair on which the model has abstained this much more often than it has answered is not asked about again."""


@dataclass
class EdgeSampler:
    """The histograms, and the knowledge that they give."""

    names: list[str]
    options: StudyOptions
    batch: int
    support: Floats
    """[a, b] the share of batches in which FCI, unaided by the model, linked them."""
    background: BackgroundKnowledge
    histograms: dict[Pair, Histogram]
    total: int = 0

    def recall(self, earlier: Iterable[Histogram]) -> None:
        """Promote again, the earliest first, since the data's support or the user's knowledge may have changed."""
        index = {name: at for at, name in enumerate(self.names)}
        kept = [x for x in earlier if x.a in index and x.b in index]
        self.total = sum(x.total for x in kept)
        for histogram in sorted(kept, key=lambda x: x.passed or self.batch):
            self._file((index[histogram.a], index[histogram.b]), histogram)

    def ask(
        self,
        problem: Problem,
        session: Session,
        structure: BatchPag,
        budget: int,
        rng: np.random.Generator,
        progress: Progress,
    ) -> int:
        """Returns the number of questions put."""
        queue, pool = self._ranked(structure), list[Pair]()
        graph = {frozenset((edge.a, edge.b)): edge for edge in structure.edges}
        for asked in range(budget):
            self._admit(queue, pool, budget - asked)
            if not pool:
                return asked
            progress("Asking about edges", asked, budget)
            at_random = self.options.selection == "random"
            pair = pool[rng.integers(len(pool))] if at_random else max(pool, key=self._score)
            before = self._histogram(pair)
            subjects = problem.subject(before.a), problem.subject(before.b)
            question = EdgeQuestion(*subjects, before.total + before.abstained, tuple(graph.values()))
            (answer,) = session.ask([question])
            self.total += answer is not None
            self._file(pair, equations.counted(before, answer))
            if not self._is_open(pair):
                pool.remove(pair)
                self._redraw(graph, pair)
        return budget

    def _file(self, pair: Pair, histogram: Histogram) -> None:
        if histogram.passed or equations.passes(list(histogram.counts.values()), self.total, self.options):
            histogram = replace(histogram, passed=histogram.passed or self.batch, status=self._promote(pair, histogram))
        self.histograms[pair] = histogram

    def _promote(self, pair: Pair, histogram: Histogram) -> Status:
        assert histogram.top is not None
        if histogram.top != "none" and self.support[pair] < SUPPORT:
            return "waiting"
        return "promoted" if self.background.promote(*pair, histogram.top) else "refused"

    def _redraw(self, graph: dict[frozenset[str], Edge], pair: Pair) -> None:
        """The next prompt shows what has just been promoted."""
        if self.histograms[pair].status == "promoted":
            names = [self.names[at] for at in pair]
            graph.pop(frozenset(names), None)
            for a, b, mark in marked_edges(self.background.marks[np.ix_(pair, pair)]):
                graph[frozenset(names)] = Edge(names[a], names[b], mark)

    def _ranked(self, structure: BatchPag) -> list[Pair]:
        """The open pairs, best last: edges with a circle, other edges, then the rest by how near they came to one."""
        user, marks = self.background.user, structure.marks
        settled: Bools = user.required | user.required.T | ~(user.allowed | user.allowed.T)
        a, b = np.nonzero(np.triu(~settled, 1))
        circles = 1 * (marks[a, b] == CIRCLE) + (marks[b, a] == CIRCLE)
        order = np.lexsort((-structure.log_p[a, b].round(6), self.support[a, b], circles, marks[a, b] != NONE))
        return [pair for pair in zip(a[order].tolist(), b[order].tolist(), strict=True) if self._is_open(pair)]

    def _admit(self, queue: list[Pair], pool: list[Pair], left: int) -> None:
        """An unasked pair scores infinity, so one comes in only while the budget could see it and the pool through."""
        owed = 0 if self.options.selection == "random" else sum(map(self._owed, pool))
        while queue and (self.options.selection == "random" or not pool or owed + self._owed(queue[-1]) <= left):
            pool.append(queue.pop())
            owed += self._owed(pool[-1])

    def _owed(self, pair: Pair) -> int:
        """The fewest further answers with which it could pass."""
        counts = self._histogram(pair).counts.values()
        return max(1, max(self.options.min_count, (self.options.threshold or 0) + 1) - max(counts, default=0))

    def _score(self, pair: Pair) -> float:
        counts = list(self._histogram(pair).counts.values())
        if not counts:
            return math.inf
        weights: Sequence[float] = [float(weight) for weight in self.options.weights.split(",")]
        return equations.selection_score(
            counts, self.total, equations.threshold(counts, self.total, self.options), weights
        )

    def _is_open(self, pair: Pair) -> bool:
        known = self.histograms.get(pair)
        return known is None or (not known.passed and known.abstained < known.total + _PATIENCE)

    def _histogram(self, pair: Pair) -> Histogram:
        return self.histograms.get(pair) or Histogram(self.names[pair[0]], self.names[pair[1]])
