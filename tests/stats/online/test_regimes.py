import numpy as np
import pandas as pd
import pytest
from truth import linear_table

from causalweave.stats.online.regimes import MOST_REGIMES, Regimes
from causalweave.table.load import load_table


def summed(batches):
    regimes = Regimes.load({})
    for batch in batches:
        regimes = regimes.adding(load_table(batch).columns)
    return regimes


def test_correlations_are_those_about_each_batchs_own_means_however_many_regimes_merge():
    batches = [linear_table("ab bc", 60, seed) * [1e6, 1, 1e-6] + [1e7 * seed, -seed, 0] for seed in range(30)]
    regimes = summed(batches)
    moments, centred = regimes.moments(["c", "a"]), pd.concat([batch - batch.mean() for batch in batches])
    assert moments.correlation == pytest.approx(centred[["c", "a"]].corr().to_numpy())
    assert (moments.rows, len(regimes.freedom)) == (30 * 59 + 1, MOST_REGIMES)


@pytest.mark.parametrize(
    ("change", "shifting"),
    [
        (lambda rows: rows, ""),
        (lambda rows: rows.assign(a=rows.a + 1, b=rows.b + 0.8), "a"),
        (lambda rows: rows.assign(b=rows.b + 1), "b"),
        (lambda rows: rows.assign(b=rows.b - 1.6 * rows.a), "b"),
        (lambda rows: rows.assign(b=3 * rows.b - 1.6 * rows.a), "b"),
    ],
    ids=["nothing", "the parent's mean", "intercept", "slope", "noise"],
)
def test_a_variable_shifts_only_if_it_does_so_given_its_parents(change, shifting):
    regimes = summed([linear_table("ab", 400), change(linear_table("ab", 400, seed=1))])
    found = [name for name, parents in {"a": [], "b": ["a"]}.items() if regimes.shifts(name, parents, np.log(0.001))]
    assert "".join(found) == shifting
