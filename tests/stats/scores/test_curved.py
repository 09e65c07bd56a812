"""The curved score is BGe on the columns that each family uses."""

import numpy as np
import pandas as pd
import pytest

from causalweave.stats.memory.statistics import MemoryStatistics
from causalweave.stats.moments import Moments
from causalweave.stats.scores.bge import BGe
from causalweave.stats.scores.curved import Curve, Curved
from causalweave.stats.transforms import with_splines
from causalweave.table.load import load_table


def test_a_family_is_scored_on_the_basis_columns_of_its_own_curves_alone():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 3)).cumsum(axis=1), columns=list("abc"))
    statistics = MemoryStatistics(load_table(frame).columns)
    kind = Curved(with_splines(statistics.columns), (Curve("a", "c", 3, 0.9),))
    whole, children, parents = statistics.moments(kind.transform), np.arange(3), np.tri(3, k=-1, dtype=bool)
    scores = kind.of(statistics).extend(children, parents)
    for child, widths in enumerate([(1, 1, 1), (1, 1, 1), (4, 1, 1)]):
        used = np.concatenate([start + np.arange(n) for start, n in zip(whole.offsets, widths, strict=False)])
        cut = Moments(whole.rows, np.cumsum([0, *widths]), whole.correlation[np.ix_(used, used)])
        assert scores[child] == pytest.approx(BGe(cut).extend(children, parents)[child])
