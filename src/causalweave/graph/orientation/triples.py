"""Unshielded triples a - b - c, in which a and c are not adjacent, sorted into colliders and non-colliders."""

from dataclasses import dataclass

import numpy as np

from causalweave.arrays import Bools, Ints


@dataclass(frozen=True)
class Triples:
    """Rows of (a, b, c) with a < c. An ambiguous triple is neither of the other kinds, so no rule uses it."""

    colliders: Ints
    non_colliders: Ints
    ambiguous: Ints

    @property
    def non_colliders_both_ways(self) -> Ints:
        return np.concatenate([self.non_colliders, self.non_colliders[:, ::-1]])

    def colliders_allowed_by(self, arrows: Bools) -> Ints:
        """The colliders whose middle is not already known to cause either end."""
        a, b, c = self.colliders.T
        return self.colliders[~(arrows[b, a] | arrows[b, c])]


def unshielded_triples(adjacent: Bools) -> Ints:
    """Rows of (a, b, c) with a < c."""
    found, non_adjacent = [np.empty((0, 3), np.int64)], np.triu(~adjacent, 1)
    for middle in np.flatnonzero(adjacent.sum(axis=1) > 1):
        around = adjacent[middle].nonzero()[0]
        first, second = non_adjacent[around[:, None], around].nonzero()
        triples = np.full((len(first), 3), middle)
        triples[:, 0], triples[:, 2] = around[first], around[second]
        found.append(triples)
    return np.concatenate(found)


def arrowheads(colliders: Ints, count: int) -> Bools:
    """[a, b] says whether some collider puts an arrowhead at b on its edge with a."""
    heads = np.zeros((count, count), np.bool_)
    heads[colliders[:, 0], colliders[:, 1]] = heads[colliders[:, 2], colliders[:, 1]] = True
    return heads
