"""Settles a PAG's circles by outside opinion, as far as an ancestral graph that fits the tests remains."""

from collections.abc import Iterable, Sequence
from copy import copy

import numpy as np

from causalweave.arrays import Bools, Ints
from causalweave.graph.ancestral import impossible_tails
from causalweave.graph.marks import ARROW, CIRCLE, TAIL, Orientation
from causalweave.graph.triples import Triples
from causalweave.graph.zhang import Draft, SeparatingSet, discriminated

Opinion = Sequence[tuple[int, int, int]]
"""Marks that stand or fall together: (a, b, mark) is about b's end of the edge between a and b."""


def settle(
    pag: Orientation, triples: Triples, separating_set: SeparatingSet, precedes: Bools, opinions: Iterable[Opinion]
) -> Ints:
    """Take each opinion in turn, with all that follows from it, unless that leaves no valid ancestral graph.

    The proof that one remains is an example. Where noisy tests allow none at all, an opinion must add no fault,
    and the edges on which the tests conflict stay as they are.
    """
    draft = Draft(pag.marks, triples, separating_set)
    draft.circles = {end for end in draft.circles if not pag.conflicts[end]}
    faults = _faults(_example(draft), triples, precedes)
    for opinion in opinions:
        wanted = [(a, b, mark) for a, b, mark in opinion if draft.at[a][b] != mark]
        if wanted and all((a, b) in draft.circles for a, b, _ in wanted):
            trial = _follow(draft, wanted)
            if impossible_tails(trial.marks, precedes).any():
                continue
            if (found := _faults(_example(trial), triples, precedes)) <= faults:
                draft, faults = trial, found
    return draft.marks


def _follow(draft: Draft, opinion: Opinion) -> Draft:
    trial = copy(draft)
    trial.at, trial.circles = [dict(row) for row in draft.at], set(draft.circles)
    trial.write(opinion)
    trial.close(selection=False)
    return trial


def _example(draft: Draft) -> Draft:
    """One graph that the draft stands for: each o→ becomes →, and each o-o is directed in turn (after Zhang, 2008)."""
    example = _follow(draft, [(c, a, TAIL) for a, c in draft.half_open()])
    while example.circles:
        a, b = min(example.circles)
        if example.at[b][a] == ARROW:
            example.write([(a, b, TAIL)])
        else:
            example.write([(a, b, ARROW), (b, a, TAIL)])
        example.close(selection=False)
    return example


def _faults(example: Draft, triples: Triples, precedes: Bools) -> int:
    """Cycles, almost-cycles, and colliders that the separating sets deny or demand, and marks wanted both ways."""
    marks = example.marks
    a, b, c = triples.non_colliders.T
    faults = impossible_tails(marks, precedes).sum() + ((marks[a, b] == ARROW) & (marks[c, b] == ARROW)).sum()
    for b, c in np.argwhere(marks).tolist():
        for a, collider in discriminated(example, b, c):
            faults += collider != (marks[a, b] == marks[c, b] == ARROW)
    return int(faults + (marks == CIRCLE).sum())
