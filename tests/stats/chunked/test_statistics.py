from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from chunking import saved, table_of, treat_as_large
from truth import score_of, statistics_of

from causalweave import InputError
from causalweave.stats.chunked import counting
from causalweave.stats.chunked.moments import KNOTS, rankings
from causalweave.stats.chunked.statistics import ChunkedStatistics
from causalweave.stats.independence.choice import choose_test
from causalweave.stats.protocols import UNDECIDABLE
from causalweave.stats.transforms import normal_scores
from causalweave.table.chunked.load import load_any_size

QUERIES = [np.array(list(combinations(range(6), size)), np.int16) for size in range(2, 7)]


@pytest.fixture
def in_chunks(tmp_path, monkeypatch):
    treat_as_large(monkeypatch)
    return lambda frame: load_any_size(saved(frame, tmp_path / "t.parquet"), None)


def table_for(kind):
    if kind == "sparse":
        rng = np.random.default_rng(0)
        return pd.DataFrame({f"v{size}": rng.integers(size, size=5000) ** 2 // size for size in (3, 4, 9, 15, 20, 24)})
    if kind == "extreme":
        return table_of("continuous").assign(a=lambda x: x["a"] * 1e200, b=lambda x: x["b"] + 1e6)
    return table_of(kind, KNOTS if kind == "skewed" else 5000)


@pytest.mark.parametrize("kind", ["categorical", "sparse", "extreme", "skewed", "mixed"])
def test_scores_equal_those_in_memory_under_each_prior(in_chunks, kind):
    frame, rng = table_for(kind), np.random.default_rng(1)
    children = rng.integers(6, size=40)
    parents = (rng.random((40, 6)) < 0.4) & (np.arange(6) != children[:, None])
    found, expected = score_of(ChunkedStatistics(in_chunks(frame))), score_of(statistics_of(frame))
    for ours, theirs in list(zip(found.variants(), expected.variants(), strict=True))[::4]:
        scores = [score.extend(children, parents)[~parents] for score in (ours, theirs)]
        np.testing.assert_allclose(*scores, rtol=0, atol=1e-4)


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        *[(kind, "auto") for kind in ("categorical", "sparse", "extreme", "skewed", "mixed")],
        *[("sparse", "g2"), ("sparse", "chi2"), ("skewed", "rank"), ("skewed", "fisher-z")],
    ],
)
def test_p_values_equal_those_in_memory_also_where_undecidable(in_chunks, kind, name):
    frame = table_for(kind)
    (found, *about), (expected, *same) = (
        choose_test(ChunkedStatistics(in_chunks(frame)), name),
        choose_test(statistics_of(frame), name),
    )
    assert about == same
    log_p = [np.concatenate([test.log_p(q[:, ::-1].copy()) for q in QUERIES]) for test in (found, expected)]
    np.testing.assert_allclose(*log_p, rtol=1e-6, atol=1e-6)
    assert (UNDECIDABLE in log_p[0]) == (kind == "sparse")


def test_interpolated_normal_scores_are_close_to_the_exact_ones(in_chunks):
    rng = np.random.default_rng(0)
    values = np.sort(np.where(rng.random(40_000) < 0.3, 0, rng.lognormal(0, 3, 40_000)))
    table = in_chunks(pd.DataFrame({"x": values, "y": rng.normal(size=len(values))}))
    ranking = rankings(table.chunks, [0])[0]
    assert not ranking.exact
    assert np.corrcoef(ranking(values), normal_scores(values))[0, 1] > 1 - 1e-6


def test_too_many_categories_in_all_are_refused(in_chunks, monkeypatch):
    monkeypatch.setattr(counting, "MOST_COUNTS", 50)
    with pytest.raises(InputError, match="18 categories in all"):
        score_of(ChunkedStatistics(in_chunks(table_of("categorical", 100))))
