"""The loops over count tables that `tallies.py` runs."""

import math

import numpy as np

from causalweave.arrays import Floats, Ints
from causalweave.parallel import kernel
from causalweave.stats.dirichlet import DECAY


@kernel
def spread(members: Ints, levels: Ints, starts: Ints, counts: Ints, wider: Ints, new_starts: Ints, out: Ints) -> None:
    """Copy each cell to its place in a table with more categories."""
    for table in range(len(members)):
        for cell in range(starts[table + 1] - starts[table]):
            rest, new, stride = cell, 0, 1
            for place in range(members.shape[1] - 1, -1, -1):
                member = members[table, place]
                if member >= 0:
                    new += rest % levels[member] * stride
                    rest, stride = rest // levels[member], stride * wider[member]
            out[new_starts[table] + new] = counts[starts[table] + cell]


@kernel
def count_batch(
    codes: Ints,
    weights: Ints,
    strength: float,
    memories: Floats,
    levels: Ints,
    members: Ints,
    starts: Ints,
    counts: Ints,
    evidence: Floats,
    foresight: Floats,
) -> None:
    """Score the batch by what each table has counted so far, and then count it."""
    keys = np.empty(len(weights), np.uint32)
    for table in range(len(members)):
        cells, width = 1, 0
        keys[:] = 0
        for member in members[table]:
            if member >= 0:
                column, size = codes[member], levels[member]
                for row in range(len(keys)):
                    keys[row] = keys[row] * size + column[row]
                cells, width = cells * size, width + 1
        new, past = np.zeros(cells, np.int64), counts[starts[table] : starts[table] + cells]
        for row in range(len(keys)):
            new[keys[row]] += weights[row]
        rows, before, prior = 0, 0, strength / cells**DECAY
        for cell in range(cells):
            rows, before = rows + new[cell], before + past[cell]
        for memory in range(len(memories)):
            share = 1 / (1 + before / (memories[memory] * rows))
            total = math.lgamma(cells * prior + share * before) - math.lgamma(cells * prior + share * before + rows)
            for cell in range(cells):
                if new[cell]:
                    belief = prior + share * past[cell]
                    total += math.lgamma(belief + new[cell]) - math.lgamma(belief)
            evidence[table, memory] += total
        pair, far = 0, cells
        for j in range(width if before else 0):
            far, near = far // levels[members[table, j]], cells
            for i in range(j):
                near //= levels[members[table, i]]
                foresight[table, pair] += _foresight(
                    new, past, levels[members[table, i]], near, levels[members[table, j]], far
                )
                pair += 1
        for cell in range(cells):
            past[cell] += new[cell]


@kernel
def _foresight(new: Ints, past: Ints, height: int, down: int, width: int, across: int) -> float:
    """The log likelihood ratio, to second order, for two members going together in the batch as they did before.

    It is taken given the other members and the batch's own margins, so no shift between batches can raise it.
    `down` and `across` are the two members' strides.
    """
    total, rows, columns = 0.0, np.empty((3, height)), np.empty((3, width))
    for first in range(len(new)):
        if first // down % height or first // across % width:
            continue
        rows[:], columns[:], size, before = 0.0, 0.0, 0, 0
        for i in range(height):
            for j in range(width):
                now, then = new[first + i * down + j * across], past[first + i * down + j * across]
                rows[0, i], columns[0, j], size = rows[0, i] + now, columns[0, j] + now, size + now
                rows[1, i], columns[1, j], before = rows[1, i] + then, columns[1, j] + then, before + then
        if size < 2 or before < 2:
            continue
        mean, squares = 0.0, 0.0
        for i in range(height):
            for j in range(width):
                expected, cell = rows[0, i] * columns[0, j] / size, first + i * down + j * across
                if expected:
                    lift = math.log((past[cell] + 1) / (rows[1, i] * columns[1, j] / before + 1))
                    total += lift * (new[cell] - expected)
                    rows[2, i], columns[2, j] = rows[2, i] + expected * lift, columns[2, j] + expected * lift
                    mean, squares = mean + expected * lift, squares + expected * lift * lift
        variance = squares + mean * mean / size
        for i in range(height):
            variance -= rows[2, i] ** 2 / max(rows[0, i], 1.0)
        for j in range(width):
            variance -= columns[2, j] ** 2 / max(columns[0, j], 1.0)
        total -= variance / 2
    return total
