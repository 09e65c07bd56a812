"""The linear algebra of one additive fit, from the Gram matrix of every column's features.

A column's features start at its offset: first its `lines`, and then its basis columns. `curves[i]` is how many basis
columns parents[i] has.
"""

import math

import numpy as np

from causalweave.arrays import Floats, Ints
from causalweave.parallel import inlined, kernel

CURVE_COST, COLUMN_COST = 4.0, 2.0
"""In log likelihood: what a link pays for being curved at all, and for each of its basis columns."""


@inlined
def _dot(matrix: Floats, first: int, second: int, length: int) -> float:
    """Of two rows, over their first columns. Four sums run side by side, since each addition waits for the last."""
    a = b = c = d = 0.0
    x, y = np.uint64(first), np.uint64(second)
    for k in range(np.uint64(0), np.uint64(length - length % 4), np.uint64(4)):
        a += matrix[x, k] * matrix[y, k]
        b += matrix[x, k + np.uint64(1)] * matrix[y, k + np.uint64(1)]
        c += matrix[x, k + np.uint64(2)] * matrix[y, k + np.uint64(2)]
        d += matrix[x, k + np.uint64(3)] * matrix[y, k + np.uint64(3)]
    for k in range(np.uint64(length - length % 4), np.uint64(length)):
        a += matrix[x, k] * matrix[y, k]
    return a + b + c + d


@kernel
def _factorise(
    gram: Floats, offsets: Ints, lines: Ints, child: int, parents: Ints, curves: Ints, last: int
) -> tuple[Floats, Ints]:
    """The lower Cholesky factor over the other parents, then parents[last], then the child, and those features."""
    places, size = np.empty(len(gram), np.int64), 0
    for step in range(len(parents) + 1):
        variable, more = child, 0
        if step < len(parents):
            variable, more = parents[(last + 1 + step) % len(parents)], curves[(last + 1 + step) % len(parents)]
        for feature in range(lines[variable] + more):
            places[size] = offsets[variable] + feature
            size += 1
    factor = np.empty((size, size))
    for i in range(size):
        for j in range(i + 1):
            value = gram[places[i], places[j]] - _dot(factor, i, j, j)
            factor[i, j] = math.sqrt(value) if i == j else value / factor[j, j]
    return factor, places


@kernel
def columns_that_pay(
    gram: Floats, offsets: Ints, lines: Ints, child: int, parents: Ints, straight: int, rows: int, coarse: bool
) -> Ints:
    """The curves. Every parent but `straight` starts with its whole basis, and each in turn keeps as much as pays.

    A coarse or categorical child levels off at its ends, so its curve must explain more than the line does.
    """
    width, curves = lines[child], np.empty(len(parents), np.int64)
    for turn, parent in enumerate(parents):
        curves[turn] = 0 if parent == straight else offsets[parent + 1] - offsets[parent] - lines[parent]
    for turn in range(len(parents)):
        most = curves[turn]
        if not most:
            continue
        factor, _ = _factorise(gram, offsets, lines, child, parents, curves, turn)
        size, first = len(factor), len(factor) - width
        # With the child last, each of the parent's columns lowers the child's covariance by one outer product.
        gains, left = np.zeros(most + 2), 0.0
        for kept in range(most, -1, -1):
            column = first - 1 - most + kept
            for i in range(first, size):
                for j in range(first, i):
                    factor[i, column] -= factor[i, j] * factor[j, column]
                factor[i, column] /= factor[i, i]
                left += factor[i, column] ** 2
            gains[kept] = -0.5 * rows * math.log1p(left)
        best, best_net = 0, 0.0
        for kept in range(1, most + 1):
            net = gains[kept + 1] - gains[1] - width * COLUMN_COST * kept - CURVE_COST
            if net > best_net:
                best, best_net = kept, net
        curves[turn] = 0 if coarse and best_net <= gains[1] - gains[0] else best
    return curves


@kernel
def least_squares_residuals(
    gram: Floats, features: Floats, offsets: Ints, lines: Ints, child: int, parents: Ints, curves: Ints
) -> Floats:
    """[the child's feature, row]"""
    factor, places = _factorise(gram, offsets, lines, child, parents, curves, len(parents) - 1)
    terms, left = len(factor) - lines[child], np.empty((lines[child], features.shape[1]))
    for own in range(len(left)):
        slopes, source = factor[terms + own], places[terms + own]
        for row in range(left.shape[1]):
            left[own, row] = features[source, row]
        for term in range(terms - 1, -1, -1):
            for later in range(term + 1, terms):
                slopes[term] -= factor[later, term] * slopes[later]
            slopes[term] /= factor[term, term]
            slope, source = slopes[term], places[term]
            for row in range(left.shape[1]):
                left[own, row] -= slope * features[source, row]
    return left
