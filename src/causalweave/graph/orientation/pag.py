"""Orients a partial ancestral graph (PAG) by the user's knowledge or a model's proposals, and keeps it ancestral."""

from collections.abc import Iterable, Sequence

import numpy as np

from causalweave.arrays import Bools, Ints
from causalweave.graph.knowledge import Constraints
from causalweave.graph.marks import ARROW, CIRCLE, TAIL, Orientation, directed, undirected
from causalweave.graph.orientation.triples import Triples, arrowheads
from causalweave.graph.orientation.zhang import SeparatingSet, WorkingPag, discriminating_paths
from causalweave.graph.paths import arrows_on_paths, reachable

MarkProposal = Sequence[tuple[int, int, int]]
"""Marks that are accepted or refused together. (a, b, mark) is about b's end of the edge between a and b."""


def orient_pag(
    adjacent: Bools, triples: Triples, separating_set: SeparatingSet, constraints: Constraints, selection: bool = True
) -> Orientation:
    """Apply the knowledge, then the colliders that it allows, then Zhang's rules.

    Knowing that b cannot cause a gives a o→ b. It gives no tail at a, since a hidden cause may join the two.
    `selection` says whether to allow for selection bias.
    """
    causes = reachable(constraints.required) & adjacent
    marks: Ints = (adjacent * CIRCLE).astype(np.int8)
    marks[adjacent & ~constraints.allowed.T] = ARROW
    marks[causes.T] = TAIL
    marks[arrowheads(triples.colliders_allowed_by(causes), len(marks))] = ARROW
    pag = WorkingPag(marks, triples, separating_set)
    pag.apply_rules(selection)
    marks = pag.marks
    marks[(impossible_tails(marks, constraints.precedes) & ~causes).T] = CIRCLE
    conflicts = marks == CIRCLE
    for a, b in pag.circles:  # the circles that no rule touched
        conflicts[a, b] = False
    return Orientation(marks, conflicts | conflicts.T)


def orient_circles(
    start: Orientation,
    triples: Triples,
    separating_set: SeparatingSet,
    precedes: Bools,
    proposals: Iterable[MarkProposal],
) -> Ints:
    """Accept each proposal in turn, with the marks that follow from it, unless no valid ancestral graph would remain.

    Validity is checked by building one maximal ancestral graph (MAG). If noisy tests allow no valid one from the start,
    a proposal must not add to the violations. Edges on which the tests conflict stay as they are.
    """
    pag = WorkingPag(start.marks, triples, separating_set)
    pag.circles = {end for end in pag.circles if not start.conflicts[end]}
    violations = _count_violations(_one_mag(pag), triples, precedes)
    for proposal in proposals:
        changes = [(a, b, mark) for a, b, mark in proposal if pag.at[a][b] != mark]
        if changes and all((a, b) in pag.circles for a, b, _ in changes):
            trial = pag.with_marks(changes)
            if impossible_tails(trial.marks, precedes).any():
                continue
            if (found := _count_violations(_one_mag(trial), triples, precedes)) <= violations:
                pag, violations = trial, found
    return pag.marks


def impossible_tails(marks: Ints, precedes: Bools) -> Bools:
    """[a, b] is set if no ancestral graph can hold the tail at a's end together with the other marks and `precedes`.

    Such a tail is on a directed path that an arrowhead or `precedes` denies, or on an undirected edge that meets an
    arrowhead.
    """
    arrows, has_head = directed(marks), (marks == ARROW).any(axis=0)
    denied = arrows & reachable(arrows | precedes).T | arrows_on_paths(arrows, marks.T == ARROW)
    return denied | undirected(marks) & (has_head | has_head[:, None])


def _one_mag(pag: WorkingPag) -> WorkingPag:
    """One MAG that the PAG represents: each o→ becomes →, and each o-o is directed in turn (after Zhang, 2008)."""
    mag = pag.with_marks([(c, a, TAIL) for a, c in pag.circle_arrows()])
    while mag.circles:
        a, b = min(mag.circles)
        mag.write([(a, b, TAIL)] if mag.at[b][a] == ARROW else [(a, b, ARROW), (b, a, TAIL)])
        mag.apply_rules(selection=False)
    return mag


def _count_violations(mag: WorkingPag, triples: Triples, precedes: Bools) -> int:
    """Count tails on directed or almost directed cycles, colliders at odds with the separating sets, and conflicts."""
    marks = mag.marks
    a, b, c = triples.non_colliders.T
    count = impossible_tails(marks, precedes).sum() + ((marks[a, b] == ARROW) & (marks[c, b] == ARROW)).sum()
    for b, c in np.argwhere(marks).tolist():
        for a, collider in discriminating_paths(mag, b, c):
            count += collider != (marks[a, b] == marks[c, b] == ARROW)
    return int(count + (marks == CIRCLE).sum())
