"""The parent sets worth considering for each variable, grown from the graphs that the search visits.

A family is a child with one set of parents. Scoring is the costly step, so it happens here, in batches, and
the order search and the sampler only look scores up. No limit is set on parents or candidates: when a
family proves useful it is explored, which adds every family one addition, removal or swap away.
"""

from typing import NamedTuple

import numpy as np

from causalweave.arrays import Bools, Floats, Ints
from causalweave.graph.knowledge import Constraints
from causalweave.stats.bitsets import pack, unpack
from causalweave.stats.protocols import LocalScore

_NEGLIGIBLE = 7.5
"""A family this far (in log units) below one of its subsets is dropped: the subset fits wherever it does."""
_SCORE_STEP = 2.0**-20
"""Scores are rounded to a multiple of this, so rounding noise cannot reorder families that tie."""
_ALL_PAIRS_UP_TO = 40
"""With this few variables every pair of parents is tried, which finds causes that only act together."""
_BATCH_CELLS = 2**21


class Families(NamedTuple):
    """Families grouped by child, best first. A graph is an array of one index into them per variable."""

    starts: Ints  # [variable + 1]
    parents: Ints  # [family, word] bitsets
    scores: Floats  # [family] log marginal likelihood plus log prior
    ids: Ints  # [family] identifiers that stay the same as the store grows

    def arrows(self, graph: Ints) -> Bools:
        """A graph's matrix, in which [a, b] means a → b."""
        return unpack(self.parents[graph], len(graph)).T

    def locate(self, ids: Ints) -> Ints:
        """The indices of the families with these ids."""
        index = np.empty(self.ids.max() + 1, np.int64)
        index[self.ids] = np.arange(len(self.ids))
        return index[ids]


class FamilyStore:
    """Every family scored so far that obeys the constraints."""

    def __init__(self, score: LocalScore, constraints: Constraints, log_prior: Floats) -> None:
        """`log_prior[a, b]` is the prior log-weight of the edge a → b."""
        self.constraints = constraints
        self.score, self._log_prior = score, log_prior
        count = len(log_prior)
        # A family's key is the sum of one random word for its child and one for each parent.
        self._child_keys, self._parent_keys = np.random.default_rng(0).integers(-(2**63), 2**63, (2, count))
        self._children, self._keys = np.empty(0, np.int64), np.empty(0, np.int64)
        self._parents, self._scores = pack(np.empty((0, count), np.bool_)), np.empty(0)
        self._margins = np.empty(0)  # each family's score less that of its best known subset
        self._extensions: dict[int, Ints] = {}  # a key → the ids of that family and of it with one more parent
        self._neighbours: dict[int, list[int]] = {}  # an explored id → the keys whose extensions are its neighbours
        self._smallest = self.adopt(constraints.required)
        if count <= _ALL_PAIRS_UP_TO:
            children, added = np.nonzero((constraints.allowed & ~constraints.required).T)
            self._extend(children, constraints.required.T[children] | np.eye(count, dtype=np.bool_)[added])

    def explore(self, ids: Ints) -> None:
        """Score the neighbours of these families: those one added, removed or swapped parent away."""
        fresh = np.array(sorted(set(ids.ravel().tolist()) - self._neighbours.keys()), np.int64)
        children, parents = self._children[fresh], unpack(self._parents[fresh], len(self._log_prior))
        family, dropped = np.nonzero(parents & ~self.constraints.required.T[children])
        smaller = parents[family]
        smaller[np.arange(len(family)), dropped] = False
        keys = self._extend(np.concatenate([children, children[family]]), np.concatenate([parents, smaller]))
        for explored, key in zip(np.concatenate([fresh, fresh[family]]).tolist(), keys.tolist(), strict=True):
            self._neighbours.setdefault(explored, []).append(key)

    def adopt(self, arrows: Bools) -> Ints:
        """Add a graph's families, changed as far as the constraints demand, and return their ids."""
        parents = (arrows & self.constraints.allowed | self.constraints.required).T
        keys = self._extend(np.arange(len(parents)), parents).tolist()
        return np.concatenate([self._extensions[key][self._keys[self._extensions[key]] == key] for key in keys])

    def for_search(self, log_weights: Floats | None = None) -> Families:
        """The families that can be best under some order, with further edge log-weights added to their scores."""
        slack = 0.0 if log_weights is None else log_weights.max(axis=0)[self._children]
        ids = np.flatnonzero(self._margins + slack > 0)
        scores = self._scores[ids]
        if log_weights is not None:
            for parent in np.flatnonzero(log_weights.any(axis=1)):
                member = (self._parents[ids, parent >> 6] >> (parent & 63)) & 1
                scores += member * log_weights[parent, self._children[ids]]
        return self._rank(ids, scores)

    def for_sampling(self, ids: Ints, also: Ints) -> Families:
        """The families to sample from: the neighbours of `ids`, every explored family, and those in `also`."""
        self.explore(ids)
        keys = {key for family in ids.ravel().tolist() for key in self._neighbours[family]}
        near = np.concatenate([np.array(list(self._neighbours)), *(self._extensions[key] for key in keys)])
        ids = np.unique(np.concatenate([self._smallest, also.ravel(), near[self._margins[near] > -_NEGLIGIBLE]]))
        return self._rank(ids, self._scores[ids])

    def _rank(self, ids: Ints, scores: Floats) -> Families:
        order = np.lexsort((-scores, self._children[ids]))
        starts = np.searchsorted(self._children[ids[order]], np.arange(len(self._log_prior) + 1))
        return Families(starts, self._parents[ids[order]], scores[order], ids[order])

    def _extend(self, children: Ints, parents: Bools) -> Ints:
        """Add these families, and each with one more parent where that is not negligible. Returns their keys."""
        keys = self._child_keys[children] + parents @ self._parent_keys
        new = list({key: item for item, key in enumerate(keys.tolist()) if key not in self._extensions}.values())
        step = max(1, _BATCH_CELLS // parents.shape[1])
        for start in range(0, len(new), step):
            batch = new[start : start + step]
            self._add_extensions(children[batch], parents[batch], keys[batch])
        return keys

    def _add_extensions(self, children: Ints, parents: Bools, keys: Ints) -> None:
        own = np.arange(len(children)), children
        prior = self._log_prior.T[children]
        prior[own] = 0.0
        scores = self.score.extend(children, parents) + prior + (prior * parents).sum(axis=1, keepdims=True)
        scores = np.round(scores / _SCORE_STEP) * _SCORE_STEP
        margins = scores - scores[own][:, None]
        keep = self.constraints.allowed.T[children] & ~parents & (margins > -_NEGLIGIBLE)
        keep[own], margins[own] = True, np.inf
        base, added = np.nonzero(keep)
        larger = added != children[base]
        bitsets = pack(parents)[base]
        bitsets[np.arange(len(base)), added >> 6] |= larger.astype(np.int64) << (added & 63)
        ids = self._add(keys[base] + larger * self._parent_keys[added], children[base], bitsets, scores[keep])
        np.minimum.at(self._margins, ids, margins[keep])
        self._extensions.update(zip(keys.tolist(), np.split(ids, keep.sum(axis=1).cumsum()[:-1]), strict=True))

    def _add(self, keys: Ints, children: Ints, parents: Ints, scores: Floats) -> Ints:
        """Store the families that are new, and return the ids of all of them."""
        known = len(self._keys)
        _, first, same = np.unique(np.concatenate([self._keys, keys]), return_index=True, return_inverse=True)
        is_new = first >= known
        new = first[is_new] - known
        first[is_new] = known + np.arange(len(new))
        self._keys = np.concatenate([self._keys, keys[new]])
        self._children = np.concatenate([self._children, children[new]])
        self._parents = np.concatenate([self._parents, parents[new]])
        self._scores = np.concatenate([self._scores, scores[new]])
        self._margins = np.concatenate([self._margins, np.full(len(new), np.inf)])
        return first[same[known:]]
