from collections import Counter

import numpy as np
import pandas as pd
import pytest
from scipy.special import gammaln

from causalweave.stats.memory.count_score import MemoryDirichlet, count_rows
from causalweave.stats.scores.dirichlet import DECAY


def random_codes(rows, levels, seed=0):
    rng = np.random.default_rng(seed)
    columns = [rng.integers(levels[0], size=rows)]
    for size in levels[1:]:
        columns.append(np.where(rng.random(rows) < 0.5, columns[-1] % size, rng.integers(size, size=rows)))
    return [column.astype(np.int16) for column in columns]


def slow_evidence(columns, members, strength, decay):
    """The log-probability of the rows one after another, each predicted from those before it."""
    cells = np.prod([float(columns[member].max() + 1) for member in members])
    prior, seen, total = strength / cells**decay, Counter(), 0.0
    for done, row in enumerate(zip(*(columns[member] for member in members), strict=True)):
        total += np.log((seen[row] + prior) / (done + prior * cells))
        seen[row] += 1
    return total


@pytest.mark.parametrize(
    ("rows", "levels", "parents", "by_bits"),
    [
        (40, [2, 3, 4, 2], [], False),
        (300, [2, 3, 4, 2, 5], [1, 3], False),
        (3000, [2, 3, 2, 2, 3, 2, 2, 2, 3, 2, 2, 2], [4], True),
        (400, [20] * 9, [1, 2, 3, 4, 5, 6, 7], False),
    ],
)
def test_the_kernel_equals_its_slow_twin(rows, levels, parents, by_bits):
    columns = random_codes(rows, levels)
    score = MemoryDirichlet(count_rows(columns), strength=1.5)
    assert bool(score.counts.bitsets.size) >= by_bits
    (found,) = score.extend(np.array([0]), np.isin(np.arange(len(levels)), parents)[None])
    for added in set(range(len(levels))) - set(parents):
        given = [*parents, added] if added else parents
        expected = slow_evidence(columns, [0, *given], 1.5, DECAY) - slow_evidence(columns, given, 1.5, DECAY)
        assert found[added] == pytest.approx(expected, abs=1e-5)


def test_with_a_decay_of_one_it_is_bdeu():
    columns = random_codes(500, [3, 2, 4])
    (found,) = MemoryDirichlet(count_rows(columns), strength=2.0, decay=1.0).extend(
        np.array([0]), np.array([[False, True, True]])
    )
    table = pd.crosstab([columns[1], columns[2]], columns[0]).to_numpy()
    stratum, cell = 2.0 / 8, 2.0 / 24
    bdeu = (gammaln(stratum) - gammaln(stratum + table.sum(axis=1))).sum() + (
        gammaln(cell + table) - gammaln(cell)
    ).sum()
    assert found[0] == pytest.approx(bdeu, abs=1e-7)
