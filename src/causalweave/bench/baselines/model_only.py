"""Baselines in which the model draws the graph."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from itertools import combinations, permutations

import numpy as np

from causalweave.bench.baselines.context import BaselineContext, Pair, arrow_of, denies
from causalweave.bench.baselines.pc_based import add_arrow, breadth_first, required_draft
from causalweave.expert.question import Question
from causalweave.expert.questions.edge_type import mirrored
from causalweave.expert.questions.neighbours import ColumnProbabilities, NeighboursQuestion
from causalweave.expert.questions.triplet import TripletQuestion
from causalweave.graph.graph import Edge, Graph
from causalweave.methods.llm_cd.editable_graph import EditableGraph
from causalweave.methods.problem import Problem

VOTES = 5
"""Samples of each pair in pairwise voting."""
TRIPLETS = 6
"""Triplets are added until each pair is in this many. With up to 8 variables that is all of them."""
Votes = Counter[Pair | None]
"""For an arrow, or for none."""


def pairwise_voting(trial: BaselineContext) -> Graph:
    """Each pair is asked about several times, and the commonest answer stands."""
    asked = [(pair, sample) for sample in range(VOTES) for pair in trial.pairs]
    votes: dict[Pair, Votes] = defaultdict(Counter)
    for (pair, _), kind in zip(asked, trial.ask([trial.question(*each) for each in asked]), strict=True):
        if (arrow := arrow_of(pair, kind)) or denies(kind):
            votes[pair][arrow] += 1
    return _elect(trial, votes)


def triplet_voting(trial: BaselineContext) -> Graph:
    """Vashishtha et al. (2025): the model draws the arrows among three variables at a time, and each drawing votes."""
    triplets = covering_triplets(trial.whole.names, trial.whole.options.seed)
    votes: dict[Pair, Votes] = defaultdict(Counter)
    subject = trial.whole.subject
    questions = [TripletQuestion((subject(a), subject(b), subject(c))) for a, b, c in triplets]
    for members, arrows in zip(triplets, trial.ask(questions), strict=True):
        for a, b in () if arrows is None else combinations(members, 2):
            drawn: list[Pair | None] = [arrow for arrow in arrows or () if set(arrow) == {a, b}]
            votes[a, b].update(drawn or [None])
    return _elect(trial, votes)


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


def _elect(trial: BaselineContext, votes: Mapping[Pair, Votes]) -> Graph:
    """The winning arrows, by their share of the votes. One more question about the pair breaks a tie."""
    tied = [pair for pair, cast in votes.items() if len(top := cast.most_common(2)) == 2 and top[0][1] == top[1][1]]
    winners = {pair: cast.most_common(1)[0][0] for pair, cast in votes.items()}
    deciders = trial.ask([trial.question(pair, VOTES) for pair in tied])
    winners |= {pair: arrow_of(pair, kind) for pair, kind in zip(tied, deciders, strict=True)}
    shares = {arrow: votes[pair][arrow] / votes[pair].total() for pair, arrow in winners.items() if arrow}
    return trial.dag(sorted(shares, key=lambda arrow: -shares[arrow]))


def pag_pairwise(trial: BaselineContext) -> Graph:
    """Section 4.1: a question for each pair, over the eight types. An arrow that closes a cycle is left open."""
    draft, others = required_draft(trial.whole), []
    for (a, b), kind in zip(trial.pairs, trial.ask(list(map(trial.question, trial.pairs))), strict=True):
        if kind in ("<--", "<-o"):
            a, b, kind = b, a, mirrored(kind)
        if kind == "-->":
            add_arrow(draft, a, b)
        if kind not in (None, "none") and not draft.get(a, b) and (draft.allows(a, b) or draft.allows(b, a)):
            others.append(_open_edge(draft, a, b, "o-o" if kind == "-->" else str(kind)))
    return trial.whole.graph([*draft, *others])


def _open_edge(draft: EditableGraph, a: str, b: str, mark: str) -> Edge:
    """With an arrowhead at an end that the knowledge bars from being the cause, as in FCI."""
    at_a, at_b = mark[0] == "<" or not draft.allows(a, b), mark[-1] == ">" or not draft.allows(b, a)
    if at_a != at_b:
        return Edge(*((b, a) if at_a else (a, b)), mark="o->", source="expert")
    return Edge(a, b, "<->" if at_a else "---" if mark == "---" else "o-o", source="expert")


def bfs_correlations(trial: BaselineContext) -> Iterator[Graph]:
    """Jiralerspong et al. (2024): `llm-bfs`, with the correlations in the rows so far shown to the model."""
    said: dict[str | None, ColumnProbabilities | None] = {}

    def ask(question: Question[ColumnProbabilities]) -> ColumnProbabilities | None:
        """The roots are asked for once. Where a later batch gets no answer, the last one on that variable stands."""
        about = question.subject.name if isinstance(question, NeighboursQuestion) else None
        if (about or about not in said) and (named := trial.ask([question])[0]) is not None:
            said[about] = named
        return said.get(about)

    for number in trial.numbers:
        yield trial.whole.graph(breadth_first(trial.whole, ask, correlations(trial.so_far(number))))


def correlations(problem: Problem) -> dict[Pair, float]:
    """Pearson's, with categories numbered as the table lists them."""
    if len(problem.columns) < 2:
        return {}
    matrix = np.corrcoef([column.values for column in problem.columns])
    return {(a, b): float(matrix[i, j]) for (i, a), (j, b) in permutations(enumerate(problem.names), 2)}
