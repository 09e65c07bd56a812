"""The baselines of the NLPSCM paper. Each gives a graph for each batch, and obeys the user's knowledge.

First come FCI under various required arrows and ILS-CSL, then those in which the language model draws the graph.
"""

import random
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import combinations, permutations, repeat

import numpy as np

from causalweave.bench.baselines.context import BaselineContext, Pair, arrow_of, denies
from causalweave.bench.baselines.one_table import add_arrow, breadth_first, required_edges
from causalweave.bench.metrics import arrows
from causalweave.expert.question import Question
from causalweave.expert.questions.edge_type import EdgeType, mirrored
from causalweave.expert.questions.neighbours import ColumnProbabilities, NeighboursQuestion
from causalweave.expert.questions.triplet import TripletQuestion
from causalweave.graph.graph import Edge, Graph
from causalweave.graph.knowledge import Knowledge
from causalweave.method_traits import FCI
from causalweave.methods.constraint_based import run_constraint_search
from causalweave.methods.llm_cd.editable_graph import EditableGraph
from causalweave.methods.problem import Problem
from causalweave.methods.weave.scoring import best_graphs, score_table
from causalweave.progress import silent

VOTES = 5
"""Samples of each pair in pairwise voting."""
TRIPLETS = 6
"""Triplets are added until each pair is in this many. With up to 8 variables that is all of them."""
Votes = Counter[Pair | None]
"""The votes for each arrow on a pair, and under None for no arrow."""
_Baseline = Callable[[BaselineContext], Iterator[Graph]]


def cumulative(context: BaselineContext) -> Iterator[Graph]:
    """FCI on all rows so far."""
    return (_fci(context, context.so_far(number)) for number in context.numbers)


def vanilla(context: BaselineContext) -> Iterator[Graph]:
    """FCI on the batch alone."""
    return (_fci(context, context.batch(number)) for number in context.numbers)


def iterative(context: BaselineContext) -> Iterator[Graph]:
    """FCI on the batch, under the last graph's arrows."""
    last: list[Pair] = []
    for number in context.numbers:
        yield (graph := _fci(context, context.batch(number), last))
        last = sorted(arrows(graph))


def heuristics(context: BaselineContext) -> Iterator[Graph]:
    """FCI on the batch, under the arrows that most earlier batches showed on their own, the commonest first."""
    seen: Counter[Pair] = Counter()
    for number, alone in enumerate(vanilla(context)):
        usual = [arrow for arrow, times in seen.most_common() if times > number / 2]
        yield _fci(context, context.batch(number), usual) if usual else alone
        seen.update(sorted(arrows(alone)))


def llm_first(context: BaselineContext) -> Iterator[Graph]:
    """FCI on the batch, under the arrows of the model's own graph."""
    voted = sorted(arrows(pairwise_voting(context)))
    return (_fci(context, context.batch(number), voted) for number in context.numbers)


def _fci(context: BaselineContext, problem: Problem, kept: Iterable[Pair] = ()) -> Graph:
    """The arrows become required edges, as far as the user's knowledge allows and no cycle closes."""
    knowledge = replace(problem.knowledge, required=sorted(arrows(context.dag(kept))))
    problem = replace(problem, knowledge=knowledge, traits=FCI)
    return problem.graph(run_constraint_search(problem, silent).edges if len(problem.columns) > 1 else ())


def ils_csl(context: BaselineContext) -> Iterator[Graph]:
    """ILS-CSL (Ban et al., 2023), with hard constraints. Its data learner is weave's score and order search.

    Each batch starts afresh, but no pair is asked about twice.
    """
    said: dict[Pair, EdgeType | None] = {}
    for number in context.numbers:
        problem = context.batch(number)
        yield context.dag(_supervised(context, problem, said) if len(problem.columns) > 1 else ())


def _supervised(context: BaselineContext, problem: Problem, said: dict[Pair, EdgeType | None]) -> list[Pair]:
    """Learn a DAG, have the model check its edges, and repeat until no constraint is added."""
    names, knowledge, rng = problem.names, problem.knowledge, np.random.default_rng(problem.options.seed)
    evidence = score_table(problem.statistics, rng, silent)
    while True:
        _, modes = best_graphs(evidence, knowledge.constraints(names), rng, silent)
        learnt = [(names[a], names[b]) for a, b in np.argwhere(modes[0].arrows).tolist()]
        free = {(min(edge), max(edge)): edge for edge in learnt if edge not in knowledge.required}
        new = [pair for pair in free if pair not in said]
        said.update(zip(new, context.ask(list(map(context.question, new))), strict=True))
        turned = [(b, a) for pair, (a, b) in free.items() if arrow_of(pair, said[pair]) == (b, a)]
        denied = [pair for pair in free if denies(said[pair])]
        if (amended := _amended(context, knowledge, turned, denied)) is None:
            return learnt
        knowledge = amended


def _amended(
    context: BaselineContext, knowledge: Knowledge, turned: list[Pair], denied: list[Pair]
) -> Knowledge | None:
    """A reversed edge is required that way round, and a denied one is forbidden both ways. None if nothing is new."""
    before = [(a, b) for a, b in knowledge.required]
    required = arrows(context.dag([*before, *turned]))
    if not denied and required == set(before):
        return None
    forbidden = [*knowledge.forbidden, *denied, *((b, a) for a, b in denied)]
    return replace(knowledge, required=sorted(required), forbidden=forbidden)


def pairwise_voting(context: BaselineContext) -> Graph:
    """Each pair is asked about several times, and the commonest answer stands."""
    asked = [(pair, sample) for sample in range(VOTES) for pair in context.pairs]
    votes: dict[Pair, Votes] = defaultdict(Counter)
    for (pair, _), kind in zip(asked, context.ask([context.question(*each) for each in asked]), strict=True):
        if (arrow := arrow_of(pair, kind)) or denies(kind):
            votes[pair][arrow] += 1
    return _elect(context, votes)


def triplet_voting(context: BaselineContext) -> Graph:
    """Vashishtha et al. (2025): the model draws the arrows among three variables at a time, and each drawing votes."""
    triplets = covering_triplets(context.whole.names, context.whole.options.seed)
    votes: dict[Pair, Votes] = defaultdict(Counter)
    subject = context.whole.subject
    questions = [TripletQuestion((subject(a), subject(b), subject(c))) for a, b, c in triplets]
    for members, answer in zip(triplets, context.ask(questions), strict=True):
        for a, b in () if answer is None else combinations(members, 2):
            drawn: list[Pair | None] = [arrow for arrow in answer or () if set(arrow) == {a, b}]
            votes[a, b].update(drawn or [None])
    return _elect(context, votes)


def covering_triplets(names: list[str], seed: int) -> list[tuple[str, ...]]:
    """Every pair is covered once before any is covered twice on purpose, so a budget cuts them evenly."""
    rng, triplets = random.Random(seed), []
    thirds: dict[Pair, set[str]] = {pair: set() for pair in combinations(sorted(names), 2)}
    for wanted in range(1, min(TRIPLETS, len(names) - 2) + 1):
        for pair, taken in thirds.items():
            if len(taken) < wanted:
                a, b, c = sorted((*pair, rng.choice(sorted(set(names) - taken - set(pair)))))
                triplets.append((a, b, c))
                for side, third in (((a, b), c), ((a, c), b), ((b, c), a)):
                    thirds[side].add(third)
    return [*triplets]


def _elect(context: BaselineContext, votes: Mapping[Pair, Votes]) -> Graph:
    """The winning arrows, by their share of the votes. One more question about the pair breaks a tie."""
    tied = [pair for pair, cast in votes.items() if len(top := cast.most_common(2)) == 2 and top[0][1] == top[1][1]]
    winners = {pair: cast.most_common(1)[0][0] for pair, cast in votes.items()}
    deciders = context.ask([context.question(pair, VOTES) for pair in tied])
    winners |= {pair: arrow_of(pair, kind) for pair, kind in zip(tied, deciders, strict=True)}
    shares = {arrow: votes[pair][arrow] / votes[pair].total() for pair, arrow in winners.items() if arrow}
    return context.dag(sorted(shares, key=lambda arrow: -shares[arrow]))


def pag_pairwise(context: BaselineContext) -> Graph:
    """Section 4.1: a question for each pair, over the eight types. An arrow that closes a cycle is left open."""
    draft, others = required_edges(context.whole), []
    for (a, b), kind in zip(context.pairs, context.ask(list(map(context.question, context.pairs))), strict=True):
        if kind in ("<--", "<-o"):
            a, b, kind = b, a, mirrored(kind)
        if kind == "-->":
            add_arrow(draft, a, b)
        if kind not in (None, "none") and not draft.get(a, b) and (draft.allows(a, b) or draft.allows(b, a)):
            others.append(_open_edge(draft, a, b, "o-o" if kind == "-->" else str(kind)))
    return context.whole.graph([*draft, *others])


def _open_edge(draft: EditableGraph, a: str, b: str, mark: str) -> Edge:
    """With an arrowhead at an end that the knowledge bars from being the cause, as in FCI."""
    at_a, at_b = mark[0] == "<" or not draft.allows(a, b), mark[-1] == ">" or not draft.allows(b, a)
    if at_a != at_b:
        return Edge(*((b, a) if at_a else (a, b)), mark="o->", source="expert")
    return Edge(a, b, "<->" if at_a else "---" if mark == "---" else "o-o", source="expert")


def bfs_correlations(context: BaselineContext) -> Iterator[Graph]:
    """Jiralerspong et al. (2024): `llm-bfs`, with the correlations in the rows so far shown to the model."""
    said: dict[str | None, ColumnProbabilities | None] = {}

    def ask(question: Question[ColumnProbabilities]) -> ColumnProbabilities | None:
        """The roots are asked for once. Where a later batch gets no answer, the last one on that variable stands."""
        about = question.subject.name if isinstance(question, NeighboursQuestion) else None
        if (about or about not in said) and (named := context.ask([question])[0]) is not None:
            said[about] = named
        return said.get(about)

    for number in context.numbers:
        yield context.whole.graph(breadth_first(context.whole, ask, correlations(context.so_far(number))))


def correlations(problem: Problem) -> dict[Pair, float]:
    """Pearson's, with categories numbered as the table lists them."""
    if len(problem.columns) < 2:
        return {}
    matrix = np.corrcoef([column.values for column in problem.columns])
    return {(a, b): float(matrix[i, j]) for (i, a), (j, b) in permutations(enumerate(problem.names), 2)}


def _once(draw: Callable[[BaselineContext], Graph]) -> _Baseline:
    """For a baseline that reads no rows: one graph serves every batch."""
    return lambda context: repeat(draw(context), len(context.numbers))


DATA_ALONE: dict[str, _Baseline] = {
    "fci-cumulative": cumulative,
    "fci-vanilla": vanilla,
    "fci-iterative": iterative,
    "fci-heuristics": heuristics,
}
BATCH_BASELINES: dict[str, _Baseline] = DATA_ALONE | {
    "pairwise-voting": _once(pairwise_voting),
    "triplet-voting": _once(triplet_voting),
    "pag-pairwise": _once(pag_pairwise),
    "llm-first": llm_first,
    "ils-csl": ils_csl,
    "bfs-correlations": bfs_correlations,
}
