"""The sampler's move: redraw the parents of two variables at once, exactly, given the rest of the graph.

This is the blocked Gibbs step of Goudie and Mukherjee (2016). It adds, removes, swaps and reverses edges in
one step, and it samples graphs rather than orders, so graphs that fit equally well are equally likely.
"""

import math
from typing import NamedTuple

import numpy as np

from causalweave.arrays import Floats, Ints
from causalweave.parallel import inlined, kernel
from causalweave.search.score.families import Families, sum_over_parents
from causalweave.stats.bitsets import lowest_bit, toggle

_NEGLIGIBLE = math.exp(-10)
"""A sum over families stops where no further one can add this share to it."""


class GibbsTarget(NamedTuple):
    """The distribution to sample. A family's weight is exp(its score) times its factor. See `Families` for the rest."""

    starts: Ints
    parents: Ints
    scores: Floats
    decay: Floats  # [family] exp(the next family's score less this one's), which spares an exp in each sum
    factors: Floats  # [family] the product of its edges' weights
    max_factors: Floats  # [child] the largest factor of its families
    successors: Ints  # [variable, word] bitset of the variables that the constraints place after it

    @classmethod
    def of(cls, families: Families, successors: Ints) -> "GibbsTarget":
        decay = np.exp(np.diff(families.scores, append=0.0).clip(-600, 0))
        factors, max_factors = np.ones(len(decay)), np.ones(len(successors))
        return cls(families.starts, families.parents, families.scores, decay, factors, max_factors, successors)

    def weighted(self, log_weights: Floats, children: Ints) -> "GibbsTarget":
        """This distribution, with the log-weight [a, b] on each edge a → b. `children` is each family's child."""
        factors = np.exp(sum_over_parents(self.parents, children, log_weights))
        return self._replace(factors=factors, max_factors=np.maximum.reduceat(factors, self.starts[:-1]))


@inlined
def _toggle_parents(children: Ints, parents: Ints, family: int, child: int) -> None:
    """Add the family's arrows to the bitsets of children, or remove them if they are there."""
    for word in range(parents.shape[1]):
        bits = parents[family, word]
        while bits:
            toggle(children, 64 * word + lowest_bit(bits), child)
            bits &= bits - 1


@inlined
def _mark_descendants(children: Ints, successors: Ints, root: int, reached: Ints, side: int, stack: Ints) -> None:
    """Set the bitset reached[side] to the root, its descendants, and whatever the constraints place after them."""
    for word in range(reached.shape[1]):
        reached[side, word] = 0
    toggle(reached, side, root)
    stack[0], depth = root, 1
    while depth:
        depth -= 1
        variable = stack[depth]
        for word in range(reached.shape[1]):
            bits = (children[variable, word] | successors[variable, word]) & ~reached[side, word]
            reached[side, word] |= bits
            while bits:
                stack[depth] = 64 * word + lowest_bit(bits)
                depth += 1
                bits &= bits - 1


@inlined
def _fits(parents: Ints, family: np.uint64, reached: Ints, side: int, below: bool) -> bool:
    """Whether no parent descends from the child, and some (`below`) or none descend from its partner."""
    own = parents[family, 0] & reached[np.uint64(side), 0]
    partners = parents[family, 0] & reached[np.uint64(1 - side), 0]
    for word in range(np.uint64(1), np.uint64(parents.shape[1])):
        own |= parents[family, word] & reached[np.uint64(side), word]
        partners |= parents[family, word] & reached[np.uint64(1 - side), word]
    return (own == 0) & ((partners != 0) == below)


@inlined
def _sum_weights(
    parents: Ints,
    decay: Floats,
    factors: Floats,
    first: int,
    end: int,
    max_factor: float,
    reached: Ints,
    side: int,
    below: bool,
    partner: int,
    goal: float,
) -> tuple[int, int, float, float]:
    """Sum the weights of the families that fit, until the sum passes `goal` or the rest cannot matter.

    Returns the first family that fits, the index at which the sum stopped, the sum in units of that first family's
    exp(score), and the part of the sum in which the partner is a parent.
    """
    while first < end and not _fits(parents, np.uint64(first), reached, side, below):
        first += 1
    total, direct, weight = 0.0, 0.0, 1.0
    word, bit = np.uint64(partner >> 6), 1 << (partner & 63)
    for family in range(np.uint64(first), np.uint64(end)):
        term = weight * (factors[family] * _fits(parents, family, reached, side, below))
        total += term
        direct += term * ((parents[family, word] & bit) != 0)
        weight *= decay[family]
        if total > goal or weight * max_factor < _NEGLIGIBLE * total:
            return first, int(np.int64(family)) + 1, total, direct
    return first, end, total, direct


@kernel
def _note_chances(
    target: GibbsTarget, first: int, end: int, reached: Ints, side: int, below: bool, scale: float, chances: Floats
) -> None:
    """Raise each fitting family's entry to its weight times `scale`."""
    parents, decay, factors = target.parents, target.decay, target.factors
    for family in range(np.uint64(first), np.uint64(end)):
        chances[family] = max(chances[family], scale * factors[family] * _fits(parents, family, reached, side, below))
        scale *= decay[family]


@kernel
def sweep(
    target: GibbsTarget,
    graph: Ints,
    pairs: Ints,
    sweeps: int,
    arrows: Floats,
    chances: Floats,
    rng: np.random.Generator,
) -> None:
    """Redraw each listed pair, then each variable with a random partner, `sweeps` times over.

    arrows[i] accumulates the probabilities of a → b and of b → a at each redraw of pairs[i] = (a, b). Their mean has
    less noise than a count over the graphs drawn. Unless it is empty, chances[family] becomes the highest probability
    with which any redraw would have picked the family.
    """
    count, (starts, parents, scores, decay, factors, max_factors, successors) = len(graph), target
    if count < 2:
        return
    children = np.zeros((count, parents.shape[1]), np.int64)
    for variable in range(count):
        _toggle_parents(children, parents, graph[variable], variable)
    reached, stack = np.zeros((2, parents.shape[1]), np.int64), np.empty(count, np.int64)
    # Each is indexed by [side of the pair, whether the variable is below (descends from) its partner].
    firsts, ends = np.empty((2, 2), np.int64), np.empty((2, 2), np.int64)
    totals, logs, direct = np.empty((2, 2)), np.empty((2, 2)), np.empty((2, 2))
    for turn in range(sweeps * (len(pairs) + count)):
        index = turn % (len(pairs) + count)
        if index < len(pairs):
            a, b = pairs[index, 0], pairs[index, 1]
        else:
            a = index - len(pairs)
            b = (a + 1 + int(rng.random() * (count - 1))) % count
        for variable in (a, b):
            _toggle_parents(children, parents, graph[variable], variable)
        for side, variable in enumerate((a, b)):
            _mark_descendants(children, successors, variable, reached, side, stack)
        for side, variable in enumerate((a, b)):
            # It can always avoid being below, so no family past the end of that first sum can matter in the second.
            end = starts[variable + 1]
            for below in range(2):
                first, end, total, part = _sum_weights(
                    parents,
                    decay,
                    factors,
                    starts[variable],
                    end,
                    max_factors[variable],
                    reached,
                    side,
                    below == 1,
                    a + b - variable,
                    np.inf,
                )
                firsts[side, below], ends[side, below], totals[side, below] = first, end, total
                logs[side, below] = scores[first] + math.log(total) if total else -np.inf
                direct[side, below] = part / total if total else 0.0
        # Each below the other would be a cycle, which leaves three cases.
        neither, a_first, b_first = logs[0, 0] + logs[1, 0], logs[0, 0] + logs[1, 1], logs[0, 1] + logs[1, 0]
        top = max(neither, a_first, b_first)
        neither, a_first, b_first = math.exp(neither - top), math.exp(a_first - top), math.exp(b_first - top)
        whole = neither + a_first + b_first
        if index < len(pairs):
            arrows[index, 0] += a_first / whole * direct[1, 1]
            arrows[index, 1] += b_first / whole * direct[0, 1]
        for side in range(2 if len(chances) else 0):
            lower = (a_first if side else b_first) / whole
            for below in range(2):
                if (share := lower if below else 1 - lower) > _NEGLIGIBLE:
                    first, end, scale = firsts[side, below], ends[side, below], share / totals[side, below]
                    _note_chances(target, first, end, reached, side, below == 1, scale, chances)
        pick = rng.random() * whole
        for side, variable in enumerate((a, b)):
            below = int(pick < a_first if side else a_first <= pick < a_first + b_first)
            goal = rng.random() * totals[side, below]
            _, end, _, _ = _sum_weights(
                parents,
                decay,
                factors,
                firsts[side, below],
                ends[side, below],
                np.inf,
                reached,
                side,
                below == 1,
                0,
                goal,
            )
            graph[variable] = end - 1
            _toggle_parents(children, parents, end - 1, variable)
