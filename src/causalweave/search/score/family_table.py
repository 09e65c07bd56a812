"""The arrays that hold a store's families, and the hash table that keeps each one once.

A family is a base, which is a set of parents that was scored with each further parent, and at most one such parent.
So it takes the same few bytes however wide the table is.
"""

from itertools import pairwise

import numpy as np

from causalweave.arrays import Bools, Floats, Ints
from causalweave.parallel import kernel
from causalweave.stats.bitsets import pack

NEGLIGIBLE = 7.5
"""A family this far (in log units) below one of its subsets is dropped: the subset fits wherever it does."""
_MOST_ADDITIONS = 128
"""Of a base's further parents, only this many of the best are kept."""
_SCORE_STEP = 2.0**-20
"""Scores are rounded to a multiple of this, so rounding noise cannot reorder families that tie."""
_RECORD = np.dtype([("key", "i8"), ("score", "f8"), ("margin", "f4"), ("base", "i4"), ("added", "i4"), ("child", "i4")])


class FamilyTable:
    """Families by id, in the order in which they were added."""

    def __init__(self, allowed: Bools, log_prior: Floats) -> None:
        """In both, [a, b] is about the edge a → b."""
        count = len(allowed)
        self._allowed, self._log_prior = np.ascontiguousarray(allowed.T), np.ascontiguousarray(log_prior.T, np.float64)
        self._child_keys, self._parent_keys = np.random.default_rng(0).integers(-(2**63), 2**63, (2, count))
        self._records, self._slots, self._size = np.empty(0, _RECORD), np.full(1, -1, np.int32), 0
        self._bases = pack(np.empty((0, count), np.bool_))

    def __len__(self) -> int:
        return self._size

    @property
    def children(self) -> Ints:
        return self._records["child"][: self._size]

    @property
    def scores(self) -> Floats:
        """The log marginal likelihood plus the log prior."""
        return self._records["score"][: self._size]

    @property
    def margins(self) -> Floats:
        """Each family's score less that of its best known subset."""
        return self._records["margin"][: self._size]

    def parents(self, ids: Ints) -> Ints:
        """[family, word] bitsets."""
        bitsets, added = self._bases[self._records["base"][ids]], self._records["added"][ids].astype(np.int64)
        larger = np.flatnonzero(added >= 0)
        bitsets[larger, added[larger] >> 6] |= 1 << (added[larger] & 63)
        return bitsets

    def keys(self, children: Ints, parents: Bools) -> Ints:
        """A family's key is the sum of one random word for its child and one for each parent."""
        return self._child_keys[children] + parents @ self._parent_keys

    def add(self, children: Ints, parents: Bools, scores: Floats) -> list[Ints]:
        """Add bases, with the scores that `LocalScore.extend` gave them.

        Returns for each its own id, followed by the ids of the families that add a parent to it.
        """
        most = len(children) * min(parents.shape[1], _MOST_ADDITIONS + 1)
        if self._size + most > len(self._records):
            records, self._records = self._records, np.empty(max(self._size + most, 3 * self._size // 2), _RECORD)
            self._records[: self._size] = records[: self._size]
        if 3 * (self._size + most) > 2 * len(self._slots):
            self._slots = np.full(1 << (2 * (self._size + most)).bit_length(), -1, np.int32)
            _rehash(self._records[: self._size], self._slots)
        margins = _with_prior(scores, children, parents, self._allowed, self._log_prior)
        floors = np.full(len(children), -NEGLIGIBLE)
        if (crowded := np.flatnonzero((margins > -NEGLIGIBLE).sum(axis=1) > _MOST_ADDITIONS)).size:
            floors[crowded] = np.partition(margins[crowded], -_MOST_ADDITIONS - 1)[:, -_MOST_ADDITIONS - 1]
        ids, ends = np.empty(most, np.int32), np.empty(len(children), np.int64)
        table = self._records, self._slots, self._size, len(self._bases), self._parent_keys
        self._size = _insert(*table, children, self.keys(children, parents), scores, margins, floors, ids, ends)
        self._bases = np.concatenate([self._bases, pack(parents)])
        used = ids[: ends[-1]].copy()
        return [used[start:end] for start, end in pairwise([0, *ends.tolist()])]


@kernel
def _with_prior(scores: Floats, children: Ints, parents: Bools, allowed: Bools, log_prior: Floats) -> Floats:
    """Add the prior to the scores, in place. Returns what each further parent gains, or -inf if it is not allowed."""
    margins = np.empty_like(scores)
    for base, child in enumerate(children):
        shared = 0.0
        for other in range(scores.shape[1]):
            if parents[base, other]:
                shared += log_prior[child, other]
        own = np.rint((scores[base, child] + shared) / _SCORE_STEP) * _SCORE_STEP
        for other in range(scores.shape[1]):
            score = np.rint((scores[base, other] + log_prior[child, other] + shared) / _SCORE_STEP) * _SCORE_STEP
            further = allowed[child, other] and not parents[base, other]
            scores[base, other], margins[base, other] = score, score - own if further else -np.inf
        scores[base, child], margins[base, child] = own, -np.inf
    return margins


@kernel
def _rehash(records: np.ndarray, slots: Ints) -> None:
    for family in range(len(records)):
        slot = records[family].key & (len(slots) - 1)
        while slots[slot] >= 0:
            slot = (slot + 1) & (len(slots) - 1)
        slots[slot] = family


@kernel
def _insert(
    records: np.ndarray,
    slots: Ints,
    size: int,
    first_base: int,
    parent_keys: Ints,
    children: Ints,
    keys: Ints,
    scores: Floats,
    margins: Floats,
    floors: Floats,
    ids: Ints,
    ends: Ints,
) -> int:
    """Record each base, and each addition above its floor, unless it is there already. Returns the new size."""
    filled = 0
    for base, child in enumerate(children):
        for added in range(-1, scores.shape[1]):
            if added >= 0 and not margins[base, added] > floors[base]:
                continue
            key = keys[base] + (parent_keys[added] if added >= 0 else 0)
            slot = key & (len(slots) - 1)
            while slots[slot] >= 0 and records[slots[slot]].key != key:
                slot = (slot + 1) & (len(slots) - 1)
            if slots[slot] < 0:
                record, slots[slot] = records[size], size
                record.key, record.child, record.base, record.added = key, child, first_base + base, added
                record.score, record.margin = scores[base, added if added >= 0 else child], np.inf
                size += 1
            if added >= 0:
                records[slots[slot]].margin = min(records[slots[slot]].margin, margins[base, added])
            ids[filled] = slots[slot]
            filled += 1
        ends[base] = filled
    return size
