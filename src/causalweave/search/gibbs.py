"""The sampler's move: redraw the parents of two variables at once, exactly, given the rest of the graph.

This is the blocked Gibbs step of Goudie and Mukherjee (2016). It adds, removes, swaps and reverses edges in
one step, and it samples graphs rather than orders, so graphs that fit equally well are equally likely.
"""

import math
from typing import NamedTuple

import numpy as np

from causalweave.arrays import Floats, Ints
from causalweave.parallel import inlined, kernel
from causalweave.search.bitsets import holds, lowest_bit, overlap, toggle
from causalweave.search.families import Families

_WINDOW = 12.0
"""Families this far (in log units) below the best that fits are not drawn."""
_APART, _BELOW = 0, 1
"""The two kinds of family for a variable: clear of its partner's descendants, or with a parent among them."""


class Target(NamedTuple):
    """The distribution to sample."""

    families: Families
    log_weights: Floats  # [child, parent], added to the families' scores
    headroom: Floats  # [child] the most that the log-weights can add to a family; negative where all are 0
    successors: Ints  # [variable, word] those that the constraints place after it


class _Draw(NamedTuple):
    """Per side of the pair and kind of family: the summed weight, and one family drawn by weight."""

    log_total: Floats
    family: Ints
    direct: Floats  # [side] the share of the _BELOW weight in which the partner itself is a parent


@inlined
def _toggle_parents(children: Ints, parents: Ints, family: int, child: int) -> None:
    for word in range(parents.shape[1]):
        bits = parents[family, word]
        while bits:
            toggle(children, 64 * word + lowest_bit(bits), child)
            bits &= bits - 1


@inlined
def _descend(children: Ints, successors: Ints, root: int, reached: Ints, side: int, stack: Ints) -> None:
    """Set reached[side] to the root and all that must come after it."""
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
def _added_weight(log_weights: Floats, parents: Ints, family: int, child: int) -> float:
    total = 0.0
    for word in range(parents.shape[1]):
        bits = parents[family, word]
        while bits:
            total += log_weights[child, 64 * word + lowest_bit(bits)]
            bits &= bits - 1
    return total


@kernel
def _weigh(target: Target, child: int, partner: int, reached: Ints, side: int, draw: _Draw, uniform: float) -> None:
    """Sum and draw from the child's families of both kinds, best first, until the rest cannot matter."""
    starts, parents, scores, _ = target.families
    log_weights, headroom = target.log_weights, target.headroom[child]
    apart = below = direct = 0.0
    apart_top = below_top = -np.inf
    apart_draw = below_draw = uniform
    apart_family = below_family = -1
    for family in range(starts[child], starts[child + 1]):
        score = scores[family]
        if score + max(headroom, 0.0) < apart_top - _WINDOW:
            break
        if overlap(parents, family, reached, side):
            continue
        if headroom >= 0.0:
            score += _added_weight(log_weights, parents, family, child)
        if not overlap(parents, family, reached, 1 - side):
            if score > apart_top - _WINDOW:
                apart, apart_top, share = _accumulate(apart, apart_top, score)
                apart_family, apart_draw = _reservoir(apart_family, family, share, apart_draw)
        elif score > below_top - _WINDOW:
            below, below_top, share = _accumulate(below, below_top, score)
            below_family, below_draw = _reservoir(below_family, family, share, below_draw)
            direct += share * (holds(parents, family, partner) - direct)
    draw.log_total[side, _APART] = apart_top + math.log(apart) if apart else -np.inf
    draw.log_total[side, _BELOW] = below_top + math.log(below) if below else -np.inf
    draw.family[side, _APART], draw.family[side, _BELOW], draw.direct[side] = (
        apart_family,
        below_family,
        direct,
    )


@kernel
def _accumulate(total: float, top: float, score: float) -> tuple[float, float, float]:
    """Add exp(score) to the sum total * exp(top); return the new total and top, and the addend's share."""
    if score > top:
        total = total * math.exp(top - score) + 1.0
        return total, score, 1.0 / total
    weight = math.exp(score - top)
    return total + weight, top, weight / (total + weight)


@kernel
def _reservoir(held: int, offered: int, share: float, uniform: float) -> tuple[int, float]:
    """Take the offer with probability `share`, and rescale the uniform number so that it can serve again."""
    if uniform < share or held < 0:
        return offered, uniform / share
    return held, (uniform - share) / (1.0 - share)


@kernel
def sweep(target: Target, graph: Ints, pairs: Ints, sweeps: int, arrows: Floats, rng: np.random.Generator) -> None:
    """Redraw each listed pair, then each variable with a random partner, `sweeps` times over.

    arrows[i] gains the chances of a → b and of b → a at each redraw of pairs[i] = (a, b). Their mean has less
    noise than counting the graphs drawn.
    """
    count, parents, successors = len(graph), target.families.parents, target.successors
    if count < 2:
        return
    children = np.zeros((count, parents.shape[1]), np.int64)
    for variable in range(count):
        _toggle_parents(children, parents, graph[variable], variable)
    reached, stack = np.zeros((2, parents.shape[1]), np.int64), np.empty(count, np.int64)
    total, drawn, direct = np.empty((2, 2)), np.empty((2, 2), np.int64), np.empty(2)
    draw = _Draw(total, drawn, direct)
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
            _descend(children, successors, variable, reached, side, stack)
        for side, variable in enumerate((a, b)):
            _weigh(target, variable, a + b - variable, reached, side, draw, rng.random())
        # Each below the other would be a cycle, which leaves three cases.
        neither = total[0, _APART] + total[1, _APART]
        a_first, b_first = total[0, _APART] + total[1, _BELOW], total[0, _BELOW] + total[1, _APART]
        top = max(neither, a_first, b_first)
        neither, a_first, b_first = math.exp(neither - top), math.exp(a_first - top), math.exp(b_first - top)
        whole = neither + a_first + b_first
        if index < len(pairs):
            arrows[index, 0] += a_first / whole * direct[1]
            arrows[index, 1] += b_first / whole * direct[0]
        pick = rng.random() * whole
        graph[a] = drawn[0, _BELOW if a_first <= pick < a_first + b_first else _APART]
        graph[b] = drawn[1, _BELOW if pick < a_first else _APART]
        for variable in (a, b):
            _toggle_parents(children, parents, graph[variable], variable)
