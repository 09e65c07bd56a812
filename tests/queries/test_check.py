import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from by_hand import graph_of, result_of
from truth import categorical_table, linear_table

from causalweave import Result, SimulatedExpert, Study, discover
from causalweave.errors import InputError
from causalweave.graph.knowledge import Knowledge
from causalweave.queries.check import check
from causalweave.result.independence_tests import IndependenceTests
from causalweave.result.records import Association, LlmCdRecord

TRUE = "ab ac bd cd de ef gf"


def arrows(edges):
    return " ".join(f"{a}-->{b}" for a, b in edges.split())


def mixed_table(edges, rows, seed=0):
    """The ends of the graph are cut in two."""
    frame = linear_table(edges, rows, seed)
    return frame.assign(f=np.where(frame.f > 0, "high", "low"))


def checked(text, frame, **fields):
    return check(result_of(text, frame, **fields), frame)


def worst(found):
    return found.violations[0].a + found.violations[0].b, found.violations[0].kind


@pytest.mark.parametrize("table", [linear_table, categorical_table, mixed_table])
def test_a_true_graph_is_rarely_faulted(table):
    result = result_of(arrows(TRUE), table(TRUE, 400))
    checks = [check(result, table(TRUE, 400, seed)) for seed in range(30)]
    assert {found.tested for found in checks} == {14}
    assert sum(not found.passed for found in checks) <= 4  # 14 tests at 0.05 each would fault half


@pytest.mark.parametrize("table", [linear_table, categorical_table, mixed_table])
def test_any_removed_edge_is_the_worst_violation(table):
    frame = table(TRUE, 2000)
    whole = result_of(arrows(TRUE), frame)
    for edge in TRUE.split():
        graph = graph_of(arrows(TRUE.replace(edge, "")), alone="abcdefg")
        assert worst(check(result_of(graph, variables=whole.variables), frame)) == ("".join(sorted(edge)), "edge")


@pytest.mark.parametrize(
    ("edges", "text", "pag"),
    [
        ("ab bc cd ed", "a---b b---c c-->d e-->d", False),
        ("ab ub uc dc ce", "ao->b b<->c do->c c-->e", True),
    ],
)
def test_open_graphs_and_pags_are_rarely_faulted_when_true_and_always_without_an_edge(edges, text, pag):
    frames = [linear_table(edges, 1000, seed) for seed in range(30)]
    result = result_of(text, frames[0], pag)
    checks = [check(result, frame) for frame in frames]
    assert {found.tested for found in checks} == {6}
    assert sum(not found.passed for found in checks) <= 4
    for edge in text.split():
        found = check(result_of(graph_of(text.replace(edge, ""), alone="abcde"), frames[0], pag), frames[0])
        assert {edge[0], edge[-1]} in [{x.a, x.b} for x in found.violations]


@pytest.mark.parametrize(
    "options",
    [
        {"method": "weave"},
        {"method": "weave", "hidden": True},
        {"method": "pc"},
        {"method": "fci"},
        {"method": "llm-cd", "target": "c"},
        {"method": "weave", "study": True},
        {"method": "nlpscm", "study": True},
    ],
    ids=lambda options: " ".join(map(str, options.values())),
)
def test_each_methods_stored_graph_passes_on_new_rows_and_fails_on_rows_with_another_edge(options, tmp_path):
    edges, frame, options = "ac bc cd", linear_table("ac bc cd", 600), dict(options)
    if options["method"] in ("llm-cd", "nlpscm"):
        options["model"] = SimulatedExpert([tuple(edge) for edge in edges.split()], accuracy=1)
    found = Study(tmp_path, **options).update(frame) if options.pop("study", False) else discover(frame, **options)
    result = Result.from_dict(found.to_dict())
    assert "flatters" in str(check(result, frame))
    assert check(result, linear_table(edges, 500, seed=1)).passed
    assert worst(check(result, linear_table(f"{edges} ad", 500, seed=1))) == ("ad", "edge")


@pytest.mark.parametrize("extra", [{}, {"z": ["yes", "no"] * 2500}])
def test_skewed_columns_fault_no_true_graph_whether_its_relations_are_straight_or_straight_in_ranks(extra):
    first, second, third = np.random.default_rng(0).normal(size=(3, 5000))
    skewed, bent = np.exp(second), np.exp(linear_table("ab bc", 5000))
    straight = pd.DataFrame({"a": skewed + first, "b": skewed, "c": skewed + third})
    for frame in (straight.assign(**extra), bent.assign(**extra)):
        assert checked(graph_of("a-->b b-->c", alone=frame.columns), frame).passed
        assert "bc" in [x.a + x.b for x in checked(graph_of("a-->b", alone=frame.columns), frame).violations]


def test_strength_is_the_partial_correlation_on_the_rows_that_have_all_three():
    frame = linear_table("ab bc ac", 500)
    frame.loc[:99, "b"] = np.nan
    (violation,) = checked("a-->b b-->c", frame, rows=500).violations
    precision = np.linalg.inv(frame.dropna()[["a", "c", "b"]].cov())
    assert violation.strength == pytest.approx(-precision[0, 1] / np.sqrt(precision[0, 0] * precision[1, 1]))
    assert (violation.given, violation.rows) == (("b",), 400)


def test_a_wrong_collider_either_way_is_told_from_a_missing_edge():
    assert worst(checked("a-->b b-->c", linear_table("ab cb", 500))) == ("ac", "collider")
    assert worst(checked("a-->b c-->b", linear_table("ab bc", 500))) == ("ac", "non-collider")


def test_a_fault_that_follows_from_a_stronger_one_is_called_its_echo():
    found = checked("a-->b c-->d", linear_table("ab bc cd", 1000))
    assert [(x.a + x.b, x.kind) for x in found.violations] == [("bc", "edge"), ("ac", "echo")]
    assert "between 'c' and 'b'" in found.violations[1].suggestion


def test_an_edge_that_the_knowledge_forbids_is_not_suggested():
    knowledge = Knowledge(tiers=[["a"], ["c"]], forbidden=[("a", "c")])
    assert worst(checked("a-->b b-->c", linear_table("ab bc ac", 500), knowledge=knowledge)) == ("ac", "forbidden")


def test_a_pag_passes_where_a_hidden_cause_faults_a_dag():
    frame = linear_table("ab ub uc dc", 2000).drop(columns="u")
    assert checked("ao->b b<->c do->c", frame, pag=True).passed
    assert checked("a-->b b-->c d-->c", frame).passed is False


def test_a_triple_that_the_method_left_open_is_not_held_against_the_graph():
    frame, chain = linear_table("ab cb", 500), (("a", "b"), ("b", "c"))
    assert checked("a---b b---c", frame).passed is False
    tests = IndependenceTests(
        test="fisher-z", alpha=0.05, count=0, limits_hit=(), conflicts=(), ambiguous=(("a", "b", "c"),), pairs={}
    )
    conflicting = replace(tests, ambiguous=(), conflicts=chain)
    for fields in ({"tests": tests}, {"tests": conflicting}, {"dag": (("a", "b"), ("c", "b"))}):
        found = checked("a---b b---c", frame, **fields)
        assert (found.passed, found.unsettled) == (None, (("a", "c"),))
        assert "implies none" in str(found)


def test_tests_that_the_rows_cannot_decide_are_neither_passes_nor_violations():
    frame = linear_table("ab", 200, alone="cd")
    result = result_of(graph_of("a-->b", alone="cd"), frame)
    found = check(result, frame.assign(a=frame.a[:100], c=frame.c[100:], d=1.5))
    assert set(found.undecidable) == {("a", "c"), ("a", "d"), ("b", "d"), ("c", "d")}
    assert found.tested == 1  # b and c, without b's parent
    assert "never vary in these rows: 'd'" in str(found)
    assert "cannot decide 4 pairs" in str(found)


def test_a_table_of_counts_too_big_for_the_rows_is_tested_given_less():
    frame = categorical_table("ab cb db eb bz", 300)
    found = checked(graph_of(arrows("ab cb db eb"), alone="z"), frame)
    assert (worst(found)[0], found.violations[0].given) == ("bz", ())


def test_variables_that_screening_dropped_are_not_needed_or_checked():
    frame = linear_table("ab bc cd", 300)
    record = LlmCdRecord(dropped=("d",), rounds=(), stopped=None, decisions=(), usage=())
    found = check(result_of(graph_of("a-->b b-->c", alone="d"), frame, record=record), frame.drop(columns="d"))
    assert (found.tested, found.passed) == (1, True)
    assert "not checked: 'd'" in str(found)


def test_the_graphs_own_rows_are_said_to_flatter_it():
    frame = linear_table("ab bc", 300)
    assert "flatters" in str(checked("a-->b b-->c", frame, rows=300))
    assert not checked("a-->b b-->c", frame, rows=500).warnings


def test_the_order_of_rows_and_columns_and_other_columns_change_nothing():
    frame = categorical_table(TRUE, 500)
    result = result_of(arrows("ab ac bd de ef gf"), frame)
    first, second = check(result, frame), check(result, frame.iloc[::-1, ::-1].assign(extra="x"))
    assert first.violations
    assert str(first) == str(second)


def test_many_violations_are_cut_short_in_print_and_whole_in_json():
    shared, *noise = np.random.default_rng(0).normal(size=(7, 5000))
    frame = pd.DataFrame({name: shared + own / 9 for name, own in zip("abcdef", noise, strict=True)})
    found = checked(graph_of("", alone="abcdef"), frame)
    stored = json.loads(json.dumps(found.to_dict(), allow_nan=False))
    assert (stored["passed"], len(stored["violations"])) == (False, 15)
    assert str(found).count("p < 1e-300") == 10
    assert "5 more" in str(found)


def test_bad_input_is_refused_with_its_cause():
    frame = linear_table("ab bc", 50)
    result = result_of("a-->b b-->c", frame)
    with pytest.raises(InputError, match="no column 'c'"):
        check(result, frame.drop(columns="c"))
    with pytest.raises(InputError, match="varies"):
        check(result, frame[:1])
    with pytest.raises(InputError, match="between 0 and 1"):
        check(result, frame, alpha=5)
    with pytest.raises(InputError, match=r"could not be opened as a result"):
        check("result.json", frame)


def test_an_association_that_the_result_reports_is_named_as_that_and_not_as_a_missing_edge():
    frame = linear_table("ab cd", 1000)
    found = check(result_of(graph_of("", "abcd"), frame, associations=(Association("b", "a", 0.2),)), frame)
    assert {x.a + x.b: x.kind for x in found.violations} == {"ab": "association", "cd": "edge"}
    assert "already reports 1 of these as associated without a direct link, so that is no surprise: a and b" in str(
        found
    )
    assert str(found).count("may be missing") == 1


@pytest.mark.usefixtures("short_chains")
def test_a_test_that_the_run_ignored_or_that_cannot_take_the_columns_does_not_stop_the_check(tmp_path):
    frame = linear_table("ab bc", 300)
    for result in (discover(frame, test="g2"), Study(tmp_path, test="chi2", hidden=True).update(frame)):
        assert (check(result, frame).test, check(result, frame).tested) == ("fisher-z", 1)
    assert check(discover(frame, method="pc", test="rank"), frame).test == "rank"
