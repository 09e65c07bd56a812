"""What `effect` and `what_if` choose by default, and what they say of their doubts."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from by_hand import graph_of, result_of
from truth import linear_table

from causalweave import Edge, Graph, Result, discover, effect, what_if
from causalweave.notices import Notice
from causalweave.queries.formatting import span
from causalweave.result.records import Association, Assumption


@pytest.fixture(scope="module")
def farm():
    draw = np.random.default_rng(0).normal
    frame = pd.DataFrame({"rain": draw(60, 15, 2000), "price": draw(10, 2, 2000)})
    frame["fertiliser"] = 50 - 0.2 * frame.rain - frame.price + draw(0, 2, 2000)
    frame["weeds"] = 0.3 * frame.rain + 0.5 * frame.fertiliser + draw(0, 3, 2000)
    frame["harvest"] = 0.8 * frame.rain + 2 * frame.fertiliser - frame.weeds + draw(0, 5, 2000)
    return frame.round(1)


def test_an_edge_that_the_tests_dispute_is_not_read_as_no_path(farm):
    result = discover(farm, method="pc")
    assert ("fertiliser", "harvest") in result.tests.conflicts
    assert effect(result, farm, cause="fertiliser", outcome="harvest").status == "not identified"
    assert not what_if(result, farm, shift={"fertiliser": 1}, outcome="harvest").identified
    assert "fertiliser --- harvest" in effect(result, farm, cause="harvest", outcome="fertiliser").warnings[-1]


def test_an_open_edge_that_leaves_the_total_effect_alone_is_no_doubt(farm):
    result = discover(farm, knowledge={"tiers": [["rain", "price"], ["fertiliser"], ["weeds", "harvest"]]})
    found = what_if(result, farm, shift={"fertiliser": 1}, outcome="harvest")
    assert found.assumed
    assert found.interval[0] < 1.5 < found.interval[1]
    assert "To narrow" not in str(effect(result, farm, cause="fertiliser", outcome="harvest"))


def test_a_toss_up_says_how_to_settle_it(farm):
    pair = farm[["weeds", "rain"]]
    assert "--knowledge" in str(effect(discover(pair), pair, cause="rain", outcome="weeds"))


def test_an_answer_names_the_edges_that_only_a_later_round_found(farm):
    graph = Graph(["rain", "weeds"], [replace(Edge("rain", "weeds", "-->"), round=2)])
    assert "predictor missed" in effect(result_of(graph, farm), farm, cause="rain", outcome="weeds").warnings[0]


def test_a_stray_category_is_no_default():
    frame = pd.DataFrame(np.random.default_rng(0).choice(["alive", "dead"], (300, 2)), columns=["x", "y"])
    result, stray = result_of("x-->y", frame), frame.copy()
    stray.loc[:4, ["x", "y"]] = "unknown"
    found = effect(result, stray, cause="x", outcome="y")
    assert (found.baseline, found.treatment, found.category) == ("alive", "dead", "dead")
    assert what_if(result, stray, set={"x": "dead"}, outcome="y").category == "dead"


@pytest.mark.parametrize(
    "scale",
    [
        ["poor", "fair", "good", "excellent"],
        ["never", "rarely", "sometimes", "often", "always"],
        ["low", "medium", "high", "very high"],
        ["<18", "18-35", "36-60", ">60"],
    ],
)
def test_a_scale_is_compared_from_end_to_end(scale):
    frame = pd.DataFrame({"x": scale * 30, "y": np.random.default_rng(0).normal(size=30 * len(scale))})
    found = effect(result_of("x-->y", frame), frame, cause="x", outcome="y")
    assert [found.baseline, *(other.treatment for other in found.others), found.treatment] == scale


@pytest.mark.parametrize(
    ("ends", "text"),
    [((170.01, 170.34), "170 to 170.3"), ((1e4, 10_000.3), "10,000 to 10,000.3"), ((999.7, 2), "1,000 to 2")],
)
def test_a_span_has_the_digits_that_tell_its_ends_apart(ends, text):
    assert span(ends) == text


def test_a_plot_warns_once_of_names_that_it_cannot_draw(farm, tmp_path):
    name = "\U00013000\U00013001"
    frame = farm.rename(columns={"weeds": name})
    result = result_of(Graph(["rain", name], [Edge("rain", name, "-->")]), frame)
    with pytest.warns(UserWarning, match="no installed font") as caught:
        what_if(result, frame, shift={"rain": 1}, outcome=name).save_plot(tmp_path / "plot.png")
    assert len(caught) == 1


GRAPH = "z-->x z-->y x-->m m-->y p-->y y-->c"
ROWS = linear_table("zx zy xm my py yc", 300)


def cautions(result, about):
    """Both commands must give the same."""
    found = effect(result, ROWS, cause="x", outcome="y"), what_if(result, ROWS, shift={"x": 1}, outcome="y")
    first, second = ([warning for warning in one.warnings if about in warning] for one in found)
    assert first == second
    return first


@pytest.mark.parametrize(("link", "bears"), [("xm", True), ("zx", True), ("py", False), ("yc", False)])
def test_a_model_only_link_is_named_where_it_lies_between_the_cause_and_the_outcome(link, bears):
    graph = graph_of(GRAPH)
    edges = [replace(x, support="expert" if x.a + x.b == link else "data") for x in graph.edges]
    found = cautions(result_of(Graph(graph.nodes, edges), ROWS), "only the language model")
    assert [" --> ".join(link) in warning for warning in found] == [True] * bears


@pytest.mark.parametrize(("pair", "words"), [("yx", "denies a direct cause"), ("px", "further path"), ("cx", None)])
def test_an_association_is_named_where_it_opens_a_path_between_them(pair, words):
    found = cautions(result_of(GRAPH, ROWS, associations=(Association(*pair, 0.2),)), "The data links")
    assert [words in warning for warning in found] == [True] * bool(words)


def test_an_estimate_is_not_left_unqualified_when_the_model_denies_the_link():
    result = result_of(graph_of("z-->x", "y"), ROWS, associations=(Association("x", "y", 0.2),))
    assert effect(result, ROWS, cause="x", outcome="y").status == "identified"
    assert len(cautions(result, "The data links x and y")) == 1


@pytest.mark.parametrize("held", [True, None, False])
def test_a_failed_check_on_the_table_reaches_the_answer(held):
    result = result_of(GRAPH, ROWS, assumptions=(Assumption("even noise", held, 1, "", "", ("y",)),))
    assert len(cautions(result, "checks for even noise, with 'y' among")) == (held is False)


def test_a_warning_is_repeated_for_the_columns_that_it_is_about_whatever_its_words():
    said = Notice("Odd: one.", "outlier", ["x"]), Notice("Column 'x' Odd: two.", "outlier", ["c"]), "Column 'y' Odd: 3."
    assert cautions(replace(result_of(GRAPH, ROWS), warnings=said), "Odd") == ["Odd: one."]


def test_a_notice_about_a_column_reaches_the_answer_from_a_stored_result():
    found = discover(ROWS.assign(x=ROWS.x.mask(ROWS.index < 9, -999)), method="pc")
    assert len(cautions(found, "holds -999")) == len(cautions(Result.from_dict(found.to_dict()), "holds -999")) == 1
