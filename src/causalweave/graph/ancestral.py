"""Orients a PAG under the user's knowledge, and keeps it ancestral."""

import numpy as np

from causalweave.arrays import Bools, Ints
from causalweave.graph.knowledge import Constraints
from causalweave.graph.marks import ARROW, CIRCLE, TAIL, Orientation, directed
from causalweave.graph.separation import reachable
from causalweave.graph.triples import Triples, arrowheads
from causalweave.graph.zhang import Draft, SeparatingSet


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
    draft = Draft(marks, triples, separating_set)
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
