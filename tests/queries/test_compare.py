import json
from dataclasses import replace

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from by_hand import graph_of, result_of
from truth import linear_table
from typer.testing import CliRunner

from causalweave import Edge, Graph, InputError, Knowledge, Study, compare, discover
from causalweave.cli.app import app

FIRST, SECOND = graph_of("a-->b b-->c c---d a-->c d<->e e---f"), graph_of("b-->a b-->c c-->d e<->d f---e a-->f")


def kinds(found):
    return {"".join(sorted(x.a + x.b)): x.kind for x in found.differences}


def test_each_pair_gets_its_kind_and_an_edge_without_a_direction_may_be_written_either_way():
    found = compare(FIRST, SECOND)
    assert kinds(found) == {"ab": "reversed", "cd": "mark", "ac": "removed", "af": "added"}
    assert (found.distance, [str(x) for x in found.same]) == (4, ["b --> c", "d <-> e", "e --- f"])
    assert kinds(compare(SECOND, FIRST)) == {"ab": "reversed", "cd": "mark", "ac": "added", "af": "removed"}
    assert compare(FIRST, FIRST).differences == ()


def test_a_missing_edge_has_its_probability_and_the_path_that_stands_for_it():
    chain = result_of("a-->b b-->c", doubtful=(Edge("a", "c", probability=0.45),))
    (difference,) = compare(chain, nx.DiGraph(["ab", "bc", "ac"])).differences
    assert difference.cells == ("no edge (45%, a path through b)", "a --> c")


def test_a_changed_probability_is_listed_but_is_no_distance_and_the_runs_say_what_differed():
    sure, unsure = (result_of(Graph("ab", [Edge("a", "b", probability=x)])) for x in (0.95, 0.6))
    found = compare(sure, replace(unsure, knowledge=Knowledge(tiers=[["a"], ["b"]])))
    assert (kinds(found), found.distance, len(found.same)) == ({"ab": "probability"}, 0, 1)
    assert "knowledge (none, then 2 tiers)" in str(found)


def test_only_shared_variables_are_compared_however_they_are_spelt():
    found = compare(nx.DiGraph([("A", "B"), ("B", "other")]), result_of("a-->b b-->c"))
    assert (found.distance, found.only_in_first, found.only_in_second) == (0, ("other",), ("c",))
    with pytest.raises(InputError, match="fewer than two variables in common"):
        compare(graph_of("a-->b"), graph_of("b-->c"))


def test_a_series_is_compared_by_its_summary_unless_both_have_lags():
    x, noise = np.random.default_rng(0).normal(size=(2, 300))
    frame = pd.DataFrame({"t": range(300), "x": x, "y": np.roll(x, 2) + noise})
    one, two = (discover(frame, time="t", lags=lags, method="pc", alpha=0.001) for lags in (1, 2))
    assert compare(two, graph_of("x-->y")).distance == 0
    assert [(x.kind, str(x.second)) for x in compare(one, two).differences] == [("added", "x[t-2] --> y")]


@pytest.mark.usefixtures("short_chains")
def test_the_command_takes_a_study_and_a_file_and_writes_json_and_a_page_in_which_names_stay_text(tmp_path):
    name = "<b>x</b>"
    Study(tmp_path / "study").update(linear_table("ab cb", 300).rename(columns={"a": name}))
    (tmp_path / "mine.csv").write_text(f"from,to\nb,{name}\nc,b\n", "utf-8")
    line = ["compare", str(tmp_path / "study"), str(tmp_path / "mine.csv")]
    found = json.loads(CliRunner().invoke(app, [*line, "--json", "--out", str(tmp_path / "page.html")]).stdout)
    assert (found["first"], found["distance"], found["differences"][0]["kind"]) == ("study", 1, "reversed")
    page = (tmp_path / "page.html").read_text("utf-8")
    assert ("&lt;b&gt;x" in page, name in page, str(tmp_path) in page) == (True, False, False)
    assert f"b --> {name}" in CliRunner().invoke(app, line).stdout
    assert CliRunner().invoke(app, [*line, "--out", str(tmp_path / "mine.csv")]).exit_code == 2


def test_each_edge_says_who_decided_it_and_a_series_tells_feedback_from_an_open_edge():
    rng, rows = np.random.default_rng(0), np.zeros((400, 3))
    for t in range(1, 400):
        rows[t] = 0.6 * rows[t - 1, [1, 0, 1]] + rng.normal(size=3)
    series = discover(pd.DataFrame(rows, columns=[*"abc"]).assign(day=range(400)), time="day", method="pc")
    notes = {"".join(sorted(x.a + x.b)): x.notes for x in compare(series, nx.DiGraph(["ab", "cb"])).differences}
    assert notes["ab"] == ("arrows both ways, at different lags", "")
    assert "time" in notes["bc"][0]
    (difference,) = compare(
        result_of(Graph("ab", [Edge("a", "b", "<->", source="data")])), nx.DiGraph(["ab"])
    ).differences
    assert difference.cells[0] == "a <-> b (decided by the data)"


def test_a_graph_that_spells_a_variable_in_two_ways_is_refused():
    with pytest.raises(InputError, match="spells one variable in two ways"):
        compare(result_of("a-->b b-->c"), nx.DiGraph(["ab", "Ac"]))
