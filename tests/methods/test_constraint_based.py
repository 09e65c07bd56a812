import networkx as nx
import numba
import numpy as np
import pytest
from truth import categorical_table, linear_table, named_edges, random_dag

from causalweave import InputError, Result, SimulatedExpert, discover

NOISY = named_edges(random_dag(12, 22, np.random.default_rng(0)))
WAYS = [{"method": "pc"}, {"method": "fci"}, {"hidden": True}]


def shown(result):
    return sorted(map(str, result.edges))


@pytest.mark.parametrize(("table", "test"), [(linear_table, "fisher-z"), (categorical_table, "g2+chi2")])
def test_pc_and_fci_find_a_collider_and_what_follows(table, test):
    frame = table("ac bc cd", 2000)
    found, pag = (discover(frame, method=method, alpha=0.01) for method in ("pc", "fci"))
    assert (shown(found), found.dag) == (["a --> c", "b --> c", "c --> d"], (("a", "c"), ("b", "c"), ("c", "d")))
    assert (shown(pag), pag.dag) == (["a o-> c", "b o-> c", "c --> d"], None)
    assert {(edge.probability, edge.direction, edge.source) for edge in found.edges} == {(None, None, "data")}
    assert found.tests.test == test


def test_a_result_says_why_an_edge_is_absent_after_it_is_saved_too(tmp_path):
    result = discover(linear_table("ab bc", 500), method="pc")
    result.save(tmp_path)
    loaded = Result.load(tmp_path)
    assert loaded == result
    assert "no edge between c and a. They test as independent given 'b' (p = " in loaded.explain("c", "a")
    assert "a --- b. The data shows the link. Its direction is open. No test found them independent" in loaded.explain(
        "a", "b"
    )
    with pytest.raises(InputError, match="not a node"):
        loaded.explain("a", "z")


@pytest.mark.usefixtures("short_chains")
@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("table", [linear_table, categorical_table])
def test_the_order_of_rows_and_columns_and_the_threads_change_nothing(monkeypatch, way, table):
    frame = table(NOISY, 300)
    result = discover(frame, **way)
    monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", 5)
    other = discover(frame.iloc[::-1, ::-1], **way)
    assert (other.edges, other.dag, other.tests) == (result.edges, result.dag, result.tests)


@pytest.mark.parametrize("method", ["pc", "fci"])
@pytest.mark.parametrize("colliders", ["majority", "max-p", "sepset"])
def test_the_names_of_the_columns_change_nothing(method, colliders):
    for seed in range(5):
        frame = linear_table(NOISY, 200, seed)
        names = dict(zip(frame, np.random.default_rng(seed).permutation(list(frame)).tolist(), strict=True))
        one, two = (discover(x, method=method, colliders=colliders).graph for x in (frame, frame.rename(columns=names)))
        assert all(one.endpoint(a, at=b) == two.endpoint(names[a], at=names[b]) for a in frame for b in frame)


@pytest.mark.usefixtures("short_chains")
@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("seed", range(8))
def test_any_knowledge_holds_however_the_data_objects(way, seed):
    frame, rng = linear_table(NOISY, 200, seed), np.random.default_rng(seed)
    order = rng.permutation(list(frame)).tolist()
    tiers, required = [order[:3], order[5:7], order[9:]], [(order[0], order[4]), (order[4], order[8]), order[5:7]]
    forbidden = [pair for a, b in NOISY[:6] for pair in ((a, b), (b, a))[: 1 + seed % 2] if not {a, b} & {*order[4:6]}]
    result = discover(frame, knowledge={"tiers": tiers, "required": required, "forbidden": forbidden}, **way)
    for edges in ([(edge.a, edge.b) for edge in result.edges if edge.mark == "-->"], result.dag):
        if edges is not None:
            reach = nx.transitive_closure_dag(nx.DiGraph(list(edges)))
            assert {*map(tuple, required)} <= set(edges)
            assert not set(edges) & set(forbidden)
            assert not any(reach.has_edge(b, a) for a in order[:3] for b in order[5:7] + order[9:])
    assert not any(result.graph.edge(a, b) for a, b in forbidden if (b, a) in forbidden)
    assert any("knowledge" in warning or "required" in warning for warning in result.warnings)


def test_the_source_tells_the_knowledges_arrows_from_the_datas():
    result = discover(linear_table("ab bc df ef", 1000), method="pc", alpha=0.001, knowledge={"tiers": [["a"], ["b"]]})
    assert {edge.a: edge.source for edge in result.edges} == {
        "a": "knowledge",
        "b": "knowledge",
        "d": "data",
        "e": "data",
    }


@pytest.mark.parametrize(("limit", "flag"), [({"depth": 0}, "--depth"), ({"max_tests": 1}, "--max-tests")])
def test_a_limit_that_was_hit_is_named_in_a_warning(limit, flag):
    frame = linear_table("ab ac bd cd", 500)
    assert any(flag in warning for warning in discover(frame, method="fci", **limit).warnings)
    assert not discover(frame, method="fci").warnings


def test_columns_never_filled_together_are_called_unknown():
    frame = linear_table("ab bc", 400)
    frame.loc[:199, "a"] = frame.loc[200:, "c"] = np.nan
    result = discover(frame, method="pc")
    assert shown(result) == ["a --- b", "b --- c"]
    assert "cannot tell" in result.explain("a", "c")
    assert "unknown whether they are linked" in result.warnings[-1]


def test_copies_sums_and_constants_do_not_stop_the_run():
    frame = linear_table("ab bc", 400, alone="d").eval("e = 3 * a\nf = c + d\ng = 1")
    result = discover(frame, method="pc")
    assert (result.graph.neighbours("e"), result.graph.neighbours("g")) == (("a",), ())
    assert all(any(f"'{name}'" in warning for warning in result.warnings) for name in "efg")


def test_a_copy_that_was_rounded_leaves_its_original_the_edges_and_a_close_effect_is_no_copy():
    frame = linear_table("ab bd", 2000, alone="z")
    result = discover(frame.assign(c=(2.20462 * frame.b).round(1)), method="pc", alpha=0.001)
    assert (result.graph.neighbours("b"), result.graph.neighbours("c")) == (("a", "d", "c"), ("b",))
    assert "'c' is a rescaled copy of 'b'" in result.warnings[0]
    assert not any("copy" in text for text in discover(frame.eval("z = b + z / 100"), method="pc").warnings)


def test_a_nearly_empty_column_parts_no_pair_and_each_test_reports_its_rows():
    frame = linear_table("ab", 2000, alone="m").eval("m = b + 0.3 * m")
    result = discover(frame.assign(m=frame.m.where(frame.index < 12)), method="pc")
    assert result.graph.edge("a", "b")
    assert [test.rows for test in result.tests.pairs.values()] == [2000, 12, 12]


def test_a_model_given_to_pc_is_not_asked_and_the_result_says_so():
    result = discover(linear_table("ab", 100), method="pc", model=SimulatedExpert([], accuracy=1))
    assert result.expert is None
    assert "no use for --model" in result.warnings[0]
