import csv
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from truth import linear_table

from causalweave import Edge, Graph, InputError, Result, SimulatedExpert, discover
from causalweave.notices import Notice, notices_about

SAMPLE = Path(__file__).parents[1] / "samples" / "result-1.json"
NAMES = {"a": '=SUM(A1) "x"', "b": "âge, <b>", "c": "two words", "d": "-1+1"}


@pytest.fixture(scope="module")
def result():
    expert = SimulatedExpert([(NAMES[a], NAMES[b]) for a, b in ["ac", "bc", "cd"]], accuracy=0.8)
    frame = linear_table("ac bc cd", 300, alone="e").rename(columns=NAMES)
    return discover(frame, model=expert, knowledge={"tiers": [[NAMES["a"]], [NAMES["d"]]]})


def test_the_json_has_the_documented_keys(result):
    stored = result.to_dict()
    assert (stored["format"], stored["method"]) == (1, "weave")
    assert [variable["name"] for variable in stored["variables"]] == [*NAMES.values(), "e"]
    assert stored["edges"][0].keys() - {"follows_from"} == {
        "a",
        "b",
        "mark",
        "probability",
        "direction",
        "source",
        "support",
    }
    assert [NAMES["a"], NAMES["c"]] in stored["dag"]
    assert stored["expert"].keys() >= {"model", "pairs_asked", "calls", "reliability"}


def test_a_saved_result_loads_back_equal(result, tmp_path):
    result.save(tmp_path / "new" / "out")
    assert Result.load(tmp_path / "new" / "out") == Result.load(tmp_path / "new" / "out" / "result.json") == result
    assert {file.name for file in (tmp_path / "new" / "out").iterdir()} == {"result.json", "edges.csv", "report.html"}


def test_a_name_that_looks_like_a_formula_stays_text_in_the_edge_sheet(result, tmp_path):
    result.save(tmp_path)
    rows = list(csv.DictReader((tmp_path / "edges.csv").read_text("utf-8").splitlines()))
    assert {row[end] for row in rows for end in "ab"} >= {'\'=SUM(A1) "x"', "âge, <b>", "two words", "'-1+1"}


def test_the_edge_sheet_has_the_support_and_the_pairs_that_forced_an_arrow(result, tmp_path):
    a, b, c, d = NAMES.values()
    edge = Edge(c, d, source="expert", support="expert", follows_from=((a, c), (b, c)))
    replace(result, graph=Graph(result.graph.nodes, (edge,)), dag=((c, d),)).save(tmp_path)
    (row,) = csv.DictReader((tmp_path / "edges.csv").read_text("utf-8").splitlines())
    assert (row["support"], row["follows_from"]) == ("expert", f"'{a}, {c}; {b}, {c}")
    assert Result.load(tmp_path).edges == (edge,)


def test_a_notice_keeps_its_kind_and_columns_through_a_save_whatever_its_words(result):
    warnings = ("A plain warning.", Notice("Something is odd.", "odd", ["e"]))
    (notice,) = notices_about(Result.from_dict(replace(result, warnings=warnings).to_dict()).warnings, ["e"])
    assert (notice, notice.kind, notice.columns) == ("Something is odd.", "odd", ("e",))


def test_a_warning_that_an_earlier_release_stored_about_a_column_is_still_about_that_column():
    stored = json.loads(SAMPLE.read_bytes()) | {"warnings": ["Column 'tub' holds -999.", "'tub' is fine."]}
    opened = Result.from_dict(stored)
    assert notices_about(opened.warnings, ["tub"]) == ["Column 'tub' holds -999."]
    assert not notices_about(opened.warnings, ["asia"])
    assert "notices" not in opened.to_dict()


def test_a_value_of_the_wrong_type_is_refused_by_its_place():
    stored = json.loads(SAMPLE.read_bytes())
    stored["edges"][1]["probability"] = "high"
    with pytest.raises(InputError, match=r"edges\[1\]\.probability"):
        Result.from_dict(stored)


def test_a_result_in_format_1_opens_whole():
    stored, opened = json.loads(SAMPLE.read_bytes()), Result.load(SAMPLE)
    assert {key: opened.to_dict()[key] for key in stored} == stored
    assert all([opened.edges, opened.doubtful, opened.disagreements, opened.expert.answers, opened.knowledge])


def test_a_pag_in_format_1_opens_with_its_tests():
    sample = SAMPLE.with_name("result-1-fci.json")
    stored, opened = json.loads(sample.read_bytes()), Result.load(sample)
    assert {key: opened.to_dict()[key] for key in stored} == stored
    assert all([opened.tests.pairs, opened.tests.limits_hit, opened.tests.conflicts, opened.tests.ambiguous])


@pytest.mark.parametrize(
    ("text", "message"),
    [('{"format": 99}', "Upgrade"), ('{"format": 1}', "not a whole"), ("[]", "not a whole"), ("{", "could not be")],
)
def test_what_is_not_a_result_is_refused(tmp_path, text, message):
    (tmp_path / "result.json").write_text(text)
    with pytest.raises(InputError, match=message):
        Result.load(tmp_path)


def test_printing_shows_every_edge_and_the_trust_in_the_expert(result):
    assert all(str(edge) in str(result) for edge in result.edges)
    assert f"reliability is put at {result.expert.reliability:.0%}" in str(result)


def test_the_tests_of_a_search_are_stored_as_their_records_have_them():
    frame = linear_table("ab ac bd cd de", 300, alone="fg").mask(np.random.default_rng(0).random((300, 7)) < 0.1)
    frame.loc[:149, "f"] = frame.loc[150:, "g"] = np.nan
    result = discover(frame, method="pc")
    records = [vars(test) | {"given": list(test.given)} for test in result.tests.pairs.values()]
    assert result.to_dict()["tests"]["pairs"] == records
    assert {len(x["given"]) for x in records} >= {0, 1, 2}
    assert len({x["rows"] for x in records}) > 5
