"""Orients a PAG under the user's knowledge, and keeps it ancestral."""

from collections.abc import Iterable, Sequence
from copy import copy

import numpy as np

from causalweave.arrays import Bools, Ints
from causalweave.graph.knowledge import Constraints
from causalweave.graph.marks import ARROW, CIRCLE, TAIL, Orientation, directed
from causalweave.graph.orientation.triples import Triples, arrowheads
from causalweave.graph.orientation.zhang import SeparatingSet, WorkingPag, discriminated
from causalweave.graph.paths import reachable


def orient_pag(
    adjacent: Bools, triples: Triples, separating_set: SeparatingSet, constraints: Constraints, selection: bool = True
) -> Orientation:
    """The knowledge first, then the colliders that it allows, then Zhang's rules.

    That b cannot cause a gives a o→ b: an arrowhead, and no tail, since a hidden cause may join them.
    """
    causes = reachable(constraints.required) & adjacent
    marks: Ints = (adjacent * CIRCLE).astype(np.int8)
    marks[adjacent & ~constraints.allowed.T] = ARROW
    marks[causes.T] = TAIL
    a, b, c = triples.colliders.T
    overruled = causes[b, a] | causes[b, c]
    marks[arrowheads(triples.colliders[~overruled], len(marks))] = ARROW
    draft = WorkingPag(marks, triples, separating_set)
    draft.close(selection)
    marks = draft.marks
    marks[(impossible_tails(marks, constraints.precedes) & ~causes).T] = CIRCLE
    conflicts = marks == CIRCLE
    for a, b in draft.circles:  # the circles that no rule touched
        conflicts[a, b] = False
    return Orientation(marks, conflicts | conflicts.T)


def impossible_tails(marks: Ints, precedes: Bools) -> Bools:
    """[a, b] marks a tail at a that no ancestral graph can hold beside the other marks and the knowledge.

    It is on a directed path that an arrowhead or `precedes` denies, or on an undirected edge that meets an arrowhead.
    """
    arrows = directed(marks)
    leads = reachable(arrows) | np.eye(len(marks), dtype=np.bool_)
    impossible = arrows & reachable(arrows | precedes).T
    for start, end in np.argwhere(leads & (marks.T == ARROW)):
        on_path = leads[start] & leads[:, end]
        impossible |= arrows & on_path & on_path[:, None]
    headed = (marks == ARROW).any(axis=0)
    return impossible | ((marks == TAIL) & (marks.T == TAIL) & (headed | headed[:, None]))


# JOINED: Settles a PAG's circles by outside opinion, as far as an ancestral graph that fits the tests remains.

MarkProposal = Sequence[tuple[int, int, int]]
"""Marks that stand or fall together: (a, b, mark) is about b's end of the edge between a and b."""


def orient_circles(
    pag: Orientation, triples: Triples, separating_set: SeparatingSet, precedes: Bools, opinions: Iterable[MarkProposal]
) -> Ints:
    """Take each opinion in turn, with all that follows from it, unless that leaves no valid ancestral graph.

    The proof that one remains is an example. Where noisy tests allow none at all, an opinion must add no fault,
    and the edges on which the tests conflict stay as they are.
    """
    draft = WorkingPag(pag.marks, triples, separating_set)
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


def _follow(draft: WorkingPag, opinion: MarkProposal) -> WorkingPag:
    trial = copy(draft)
    trial.at, trial.circles = [dict(row) for row in draft.at], set(draft.circles)
    trial.write(opinion)
    trial.close(selection=False)
    return trial


def _example(draft: WorkingPag) -> WorkingPag:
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


def _faults(example: WorkingPag, triples: Triples, precedes: Bools) -> int:
    """Cycles, almost-cycles, and colliders that the separating sets deny or demand, and marks wanted both ways."""
    marks = example.marks
    a, b, c = triples.non_colliders.T
    faults = impossible_tails(marks, precedes).sum() + ((marks[a, b] == ARROW) & (marks[c, b] == ARROW)).sum()
    for b, c in np.argwhere(marks).tolist():
        for a, collider in discriminated(example, b, c):
            faults += collider != (marks[a, b] == marks[c, b] == ARROW)
    return int(faults + (marks == CIRCLE).sum())
