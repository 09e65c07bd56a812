"""Zhang's (2008) rules R1 to R10, which turn the circles of a partial ancestral graph (PAG) into tails and arrowheads.

Each rule yields (a, b, mark), to replace a circle at b's end of the edge between a and b. All of one rule's marks are
written together, so the order of the variables cannot matter. Where Zhang asks for an unshielded triple, these rules
ask for one that is known to be no collider. Uncovered paths are searched as walks, to which the same proofs apply.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from copy import copy
from itertools import combinations
from typing import TypeAlias

import numpy as np

from causalweave.arrays import Ints
from causalweave.graph.marks import ARROW, CIRCLE, TAIL
from causalweave.graph.orientation.triples import Triples

SeparatingSet: TypeAlias = Callable[[int, int], Collection[int] | None]
Proposals: TypeAlias = Iterator[tuple[int, int, int]]


class WorkingPag:
    """A PAG being oriented. `at[a][b]` is the mark at b's end."""

    def __init__(self, marks: Ints, triples: Triples, separating_set: SeparatingSet) -> None:
        self.at: list[dict[int, int]] = [{} for _ in marks]
        for a, b in np.argwhere(marks).tolist():
            self.at[a][b] = int(marks[a, b])
        self.separating_set = separating_set
        self.onward: dict[tuple[int, int], set[int]] = defaultdict(set)  # (a, b) → each c with b no collider between
        for a, b, c in triples.non_colliders_both_ways.tolist():
            self.onward[a, b].add(c)
        self.circles = {(a, b) for a, b in np.argwhere(marks == CIRCLE).tolist()}  # those that may still be replaced

    def points(self, a: int, b: int) -> bool:
        """Whether a → b."""
        return self.at[a].get(b) == ARROW and self.at[b][a] == TAIL

    def circle_arrows(self) -> list[tuple[int, int]]:
        """Each a o→ c."""
        return [(a, c) for c, a in self.circles if self.at[a][c] == ARROW]

    def write(self, proposals: Iterable[tuple[int, int, int]]) -> bool:
        """Replace circles, and return whether any was decided. One proposed as both marks stays a circle for good."""
        wanted: dict[tuple[int, int], set[int]] = defaultdict(set)
        for a, b, mark in proposals:
            if (a, b) in self.circles:
                wanted[a, b].add(mark)
        for (a, b), marks in wanted.items():
            self.circles.remove((a, b))
            if len(marks) == 1:
                self.at[a][b] = marks.pop()
        return bool(wanted)

    def apply_rules(self, selection: bool) -> None:
        """Apply the first rule that does anything, until none does. Only selection bias calls for R5 to R7."""
        rules = [rule for rule in RULES if selection or rule not in (r5, r6, r7)]
        while any(self.write(rule(self)) for rule in rules):
            pass

    def with_marks(self, proposals: Iterable[tuple[int, int, int]]) -> "WorkingPag":
        """A copy with these marks and all that follows from them, assuming no selection bias."""
        changed = copy(self)
        changed.at, changed.circles = [dict(row) for row in self.at], set(self.circles)
        changed.write(proposals)
        changed.apply_rules(selection=False)
        return changed

    @property
    def marks(self) -> Ints:
        marks = np.zeros((len(self.at), len(self.at)), np.int8)
        for a, row in enumerate(self.at):
            for b, mark in row.items():
                marks[a, b] = mark
        return marks


def r1(pag: WorkingPag) -> Proposals:
    """a *→ b o-* c, with b no collider: b → c."""
    for c, b in pag.circles:
        if any(pag.at[a][b] == ARROW for a in pag.onward[c, b]):
            yield from ((c, b, TAIL), (b, c, ARROW))


def r2(pag: WorkingPag) -> Proposals:
    """a → b *→ c or a *→ b → c, with a *-o c: a *→ c."""
    for a, c in pag.circles:
        for b, mark in pag.at[a].items():
            if mark == ARROW and pag.at[b].get(c) == ARROW and TAIL in (pag.at[b][a], pag.at[c][b]):
                yield a, c, ARROW


def r3(pag: WorkingPag) -> Proposals:
    """a *→ b ←* c, with d no collider between a and c, and d *-o b: d *→ b."""
    for d, b in pag.circles:
        into = [a for a in pag.at[d] if pag.at[a].get(b) == ARROW]
        if any(c in pag.onward[a, d] for a, c in combinations(into, 2)):
            yield d, b, ARROW


def r4(pag: WorkingPag) -> Proposals:
    """On a discriminating path from d to c for b, with b o-* c, the set that separates d and c decides b."""
    for c, b in pag.circles:
        for a, collider in discriminating_paths(pag, b, c):
            yield b, c, ARROW
            yield from ((c, b, ARROW), (a, b, ARROW)) if collider else ((c, b, TAIL),)


def discriminating_paths(pag: WorkingPag, b: int, c: int) -> Iterator[tuple[int, bool]]:
    """For each discriminating path d *→ ... ↔ a ←* b *-* c: a, and whether b is a collider on it."""
    for a, mark in pag.at[b].items():
        if mark != ARROW or not pag.points(a, c):
            continue
        seen, waiting = {a, b, c}, [a]
        for collider in waiting:
            for d in pag.at[collider]:
                if d in seen or pag.at[d][collider] != ARROW:
                    continue
                if c not in pag.at[d] and (separating := pag.separating_set(d, c)) is not None:
                    yield a, b not in separating
                elif pag.points(d, c) and pag.at[collider][d] == ARROW:
                    seen.add(d)
                    waiting.append(d)


def r5(pag: WorkingPag) -> Proposals:
    """An uncovered cycle of o-o edges is undirected: one arrowhead on it would run all the way round."""
    steps = {(a, b) for a, b in pag.circles if (b, a) in pag.circles}
    import networkx as nx

    walks = nx.DiGraph([((a, b), (b, c)) for a, b in steps for c in pag.onward[a, b] if (b, c) in steps])
    for cycle in nx.strongly_connected_components(walks):
        if len(cycle) > 1:
            yield from ((a, b, TAIL) for a, b in cycle)


def r6(pag: WorkingPag) -> Proposals:
    """a - b o-* c: b -* c."""
    for c, b in pag.circles:
        if any(mark == pag.at[a][b] == TAIL for a, mark in pag.at[b].items()):
            yield c, b, TAIL


def r7(pag: WorkingPag) -> Proposals:
    """a -o b o-* c, with b no collider: b -* c."""
    for c, b in pag.circles:
        if any(pag.at[b][a] == TAIL and pag.at[a][b] == CIRCLE for a in pag.onward[c, b]):
            yield c, b, TAIL


def r8(pag: WorkingPag) -> Proposals:
    """a → b → c or a -o b → c, with a o→ c: a → c."""
    for a, c in pag.circle_arrows():
        if any(mark != TAIL and pag.at[b][a] == TAIL and pag.points(b, c) for b, mark in pag.at[a].items()):
            yield c, a, TAIL


def r9(pag: WorkingPag) -> Proposals:
    """a o→ c, with an uncovered, potentially directed path from a to c whose second node is not next to c: a → c."""
    for a, c in pag.circle_arrows():
        if any(_uncovered_walk_reaches(pag, a, b, {c}) for b in pag.onward[c, a]):
            yield c, a, TAIL


def r10(pag: WorkingPag) -> Proposals:
    """a o→ c, with two such paths from a to parents of c, and a no collider between their second nodes: a → c."""
    for a, c in pag.circle_arrows():
        parents = {parent for parent in pag.at[c] if pag.points(parent, c)}
        seconds = [b for b in pag.at[a] if parents and _uncovered_walk_reaches(pag, a, b, parents)]
        if any(d in pag.onward[b, a] for b, d in combinations(seconds, 2)):
            yield c, a, TAIL


def _uncovered_walk_reaches(pag: WorkingPag, start: int, second: int, goals: set[int]) -> bool:
    """Whether an uncovered, potentially directed walk that begins with this step reaches a goal."""
    waiting, seen = [(start, second)], {(start, second)}
    for a, b in waiting:
        if pag.at[b][a] != ARROW and pag.at[a][b] != TAIL:
            if b in goals:
                return True
            fresh = {(b, c) for c in pag.onward[a, b]} - seen
            seen |= fresh
            waiting += fresh
    return False


RULES: tuple[Callable[[WorkingPag], Proposals], ...] = (r1, r2, r3, r4, r5, r6, r7, r8, r9, r10)
