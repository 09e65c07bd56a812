"""Unshielded triples a - b - c, in which a and c are not adjacent, and what is known of their middles."""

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
    def passes(self) -> Ints:
        """The non-colliders, each read from both ends."""
        return np.concatenate([self.non_colliders, self.non_colliders[:, ::-1]])


def unshielded_triples(adjacent: Bools) -> Ints:
    """Rows of (a, b, c) with a < c."""
    found, apart = [np.empty((0, 3), np.int64)], np.triu(~adjacent, 1)
    for middle in np.flatnonzero(adjacent.sum(axis=1) > 1):
        around = adjacent[middle].nonzero()[0]
        first, second = apart[around[:, None], around].nonzero()
        triples = np.full((len(first), 3), middle)
        triples[:, 0], triples[:, 2] = around[first], around[second]
        found.append(triples)
    return np.concatenate(found)


def arrowheads(colliders: Ints, count: int) -> Bools:
    """[a, b] says whether some collider puts an arrowhead at b on its edge with a."""
    heads = np.zeros((count, count), np.bool_)
    heads[colliders[:, 0], colliders[:, 1]] = heads[colliders[:, 2], colliders[:, 1]] = True
    return heads
