"""Line 4 of Alg. 1: histograms of the model's answers on each edge, and the choice of the next edge to ask about.

Once a histogram's top answer passes a threshold, it is promoted to background knowledge (Eq. 4 to 9).
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from causalweave.arrays import Bools, Floats
from causalweave.expert.questions.edge_type import EdgeQuestion, EdgeType
from causalweave.expert.session import Session
from causalweave.graph.graph import Edge, by_pair
from causalweave.graph.marks import CIRCLE, NONE, marked_edges
from causalweave.methods.nlpscm.structure import BackgroundKnowledge, BatchPag
from causalweave.methods.problem import Problem
from causalweave.options import StudyOptions
from causalweave.progress import Progress
from causalweave.result.records import Histogram, Status

_MIN_DISTANCE = 1e-9
Pair = tuple[int, int]
SUPPORT = 0.1
"""An answer that adds an edge is promoted only while FCI has linked the pair in at least this share of the batches."""
_PATIENCE = 2
"""A pair on which the model has abstained this much more often than it has answered is not asked about again."""


def with_answer(histogram: Histogram, answer: EdgeType | None) -> Histogram:
    """Eq. 4. An abstention goes in no bin."""
    if answer is None:
        return replace(histogram, abstained=histogram.abstained + 1)
    return replace(histogram, counts={**histogram.counts, answer: histogram.counts.get(answer, 0) + 1})


def entropy(counts: Iterable[int]) -> float:
    """E of Eq. 5, in nats."""
    filled = [count for count in counts if count]
    return sum(count / sum(filled) * math.log(sum(filled) / count) for count in filled)


def dynamic_threshold(counts: Sequence[int], total: int, balance: float) -> float:
    """τ of Eq. 5. `total` is T, the answers on all pairs, and `balance` is α."""
    own = sum(counts)
    return balance * entropy(counts) * own + (1 - balance) * math.sqrt(own * (1 - own / total))


def threshold(counts: Sequence[int], total: int, options: StudyOptions) -> float:
    """What the top count must exceed. The paper's τ would let a single answer pass, so it has a floor."""
    tau = dynamic_threshold(counts, total, options.balance) if options.threshold is None else options.threshold + 0.5
    return max(tau, options.min_count - 0.5)


def passes(counts: Sequence[int], total: int, options: StudyOptions) -> bool:
    """A tie for the top bin decides nothing."""
    return bool(counts) and counts.count(max(counts)) == 1 and max(counts) > threshold(counts, total, options)


def selection_score(counts: Sequence[int], total: int, tau: float, weights: Sequence[float]) -> float:
    """S of Eq. 9, for a pair that has answers and has not passed the threshold."""
    distance = max(tau - max(counts), _MIN_DISTANCE)
    terms = entropy(counts), 1 / distance, math.sqrt(math.log(total) / sum(counts))
    return sum(weight * term for weight, term in zip(weights, terms, strict=True))


@dataclass
class EdgeSampler:
    """Asks one batch's questions on edges, keeps the histograms, and promotes answers to `background`."""

    names: list[str]
    options: StudyOptions
    batch: int
    support: Floats
    """[a, b] is the share of batches in which FCI linked a and b without the model's answers."""
    background: BackgroundKnowledge
    histograms: dict[Pair, Histogram] = field(default_factory=dict)
    total: int = 0

    def restore(self, earlier: Iterable[Histogram]) -> None:
        """Load earlier histograms and promote them again, in order: the support or the knowledge may have changed."""
        index = {name: at for at, name in enumerate(self.names)}
        kept = [x for x in earlier if x.a in index and x.b in index]
        self.total = sum(x.total for x in kept)
        for histogram in sorted(kept, key=lambda x: x.passed or self.batch):
            self._record((index[histogram.a], index[histogram.b]), histogram)

    def ask(self, problem: Problem, session: Session, structure: BatchPag, budget: int, progress: Progress) -> int:
        """Ask about one pair at a time, and return the number of questions asked."""
        queue, pool = self._ranked(structure), list[Pair]()
        rng = np.random.default_rng([self.options.seed, self.batch])
        graph = by_pair(structure.edges)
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
            self._record(pair, with_answer(before, answer))
            if not self._undecided(pair):
                pool.remove(pair)
                self._update_graph(graph, pair)
        return budget

    def _record(self, pair: Pair, histogram: Histogram) -> None:
        if histogram.passed or passes(list(histogram.counts.values()), self.total, self.options):
            histogram = replace(histogram, passed=histogram.passed or self.batch, status=self._promote(pair, histogram))
        self.histograms[pair] = histogram

    def _promote(self, pair: Pair, histogram: Histogram) -> Status:
        assert histogram.top is not None
        if histogram.top != "none" and self.support[pair] < SUPPORT:
            return "waiting"
        return "promoted" if self.background.promote(*pair, histogram.top) else "refused"

    def _update_graph(self, graph: dict[frozenset[str], Edge], pair: Pair) -> None:
        """Update the graph that the next prompt shows with the answer that was just promoted."""
        if self.histograms[pair].status == "promoted":
            names = [self.names[at] for at in pair]
            graph.pop(frozenset(names), None)
            for a, b, mark in marked_edges(self.background.marks[np.ix_(pair, pair)]):
                graph[frozenset(names)] = Edge(names[a], names[b], mark)

    def _ranked(self, structure: BatchPag) -> list[Pair]:
        """The undecided pairs, best last: edges with a circle, other edges, then the rest by their p-values."""
        user, marks = self.background.user, structure.marks
        settled: Bools = user.required | user.required.T | ~(user.allowed | user.allowed.T)
        a, b = np.nonzero(np.triu(~settled, 1))
        circles = 1 * (marks[a, b] == CIRCLE) + (marks[b, a] == CIRCLE)
        order = np.lexsort((-structure.log_p[a, b].round(6), self.support[a, b], circles, marks[a, b] != NONE))
        return [pair for pair in zip(a[order].tolist(), b[order].tolist(), strict=True) if self._undecided(pair)]

    def _admit(self, queue: list[Pair], pool: list[Pair], left: int) -> None:
        """Move pairs into the pool while the budget could decide them all. Each new pair scores infinity."""
        needed, at_random = sum(map(self._answers_needed, pool)), self.options.selection == "random"
        while queue and (at_random or not pool or needed + self._answers_needed(queue[-1]) <= left):
            pool.append(queue.pop())
            needed += self._answers_needed(pool[-1])

    def _answers_needed(self, pair: Pair) -> int:
        """The fewest further answers with which the pair could pass the threshold."""
        counts = self._histogram(pair).counts.values()
        return max(1, max(self.options.min_count, (self.options.threshold or 0) + 1) - max(counts, default=0))

    def _score(self, pair: Pair) -> float:
        counts = list(self._histogram(pair).counts.values())
        if not counts:
            return math.inf
        weights = [float(weight) for weight in self.options.weights.split(",")]
        return selection_score(counts, self.total, threshold(counts, self.total, self.options), weights)

    def _undecided(self, pair: Pair) -> bool:
        known = self.histograms.get(pair)
        return known is None or (not known.passed and known.abstained < known.total + _PATIENCE)

    def _histogram(self, pair: Pair) -> Histogram:
        return self.histograms.get(pair) or Histogram(self.names[pair[0]], self.names[pair[1]])
