import numpy as np
import pytest
from truth import linear_table, named_edges, random_dag, score_of, statistics_of

from causalweave import InputError, discover
from causalweave.graph.knowledge import Constraints
from causalweave.search.score.boss import find_modes
from causalweave.search.score.effort import EFFORTS, Effort
from causalweave.search.score.families import FamilyStore
from causalweave.search.score.family_table import FamilyTable
from causalweave.stats.bitsets import unpack

DENSE = linear_table(named_edges(random_dag(45, 400, np.random.default_rng(0))), 200, slope=0.3)
TIGHT = Effort(scale=0.002, draws=10, pilots=1, pilot_draws=2, redraws=0, order_draws=80)


def test_the_table_holds_each_family_once_with_its_own_score():
    score, rng = score_of(statistics_of(DENSE)), np.random.default_rng(0)
    table = FamilyTable(~np.eye(45, dtype=np.bool_), log_prior := -rng.random((45, 45)))
    for _ in range(6):
        children, parents = rng.integers(40, 45, 30), (rng.random((30, 45)) < 0.3) & (np.arange(45) < 5)
        table.add(children, parents, score.extend(children, parents))
    children, parents = table.children.astype(np.int64), unpack(table.parents(np.arange(len(table))), 45)
    assert len(np.unique(np.column_stack([children, parents]), axis=0)) == len(table) > 1000
    direct = score.extend(children, parents)[np.arange(len(table)), children] + (parents * log_prior.T[children]).sum(1)
    np.testing.assert_allclose(table.scores, direct, atol=1e-5)


def test_the_effort_bounds_the_families_and_the_store_knows_that_it_did():
    score, stores = score_of(statistics_of(DENSE)), []
    for effort in (TIGHT, EFFORTS["normal"]):
        stores.append(FamilyStore(score, Constraints.none(45), np.full((45, 45), -2.0), effort))
        find_modes(stores[-1], np.random.default_rng(0), thorough=False)
    assert [store.cut_short for store in stores] == [True, False]
    assert len(stores[0]) < len(stores[1]) / 3


def test_a_result_says_when_a_bound_was_reached_and_is_the_same_on_any_number_of_threads(monkeypatch):
    monkeypatch.setitem(EFFORTS, "low", TIGHT)
    results = []
    for threads in (1, 3):
        monkeypatch.setattr("numba.config.NUMBA_NUM_THREADS", threads)
        results.append(discover(DENSE, effort="low", score="linear").to_dict())
    assert results[0] == results[1]
    assert any("limit of --effort low" in x and "--effort normal" in x for x in results[0]["warnings"])


def test_each_effort_finds_a_plain_graph_and_reaches_no_bound():
    for effort in EFFORTS:
        result = discover(linear_table("ac bc cd", 500), effort=effort)
        assert (sorted(result.dag), result.warnings) == ([("a", "c"), ("b", "c"), ("c", "d")], ())
    with pytest.raises(InputError, match="no effort 'huge'"):
        discover(DENSE, effort="huge")
