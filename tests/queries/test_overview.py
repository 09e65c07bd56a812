from dataclasses import replace

import pytest
from by_hand import result_of

from causalweave import Edge, Graph, Knowledge, Result
from causalweave.queries.overview import merged_warnings, overview
from causalweave.result.expert_report import ExpertReport, PairAnswer
from causalweave.result.records import Assumption
from causalweave.table.notices import ColumnNotice

EDGES = (
    Edge("a", "y", "-->", 0.95, 1, "data", support="data"),
    Edge("b", "y", "-->", 0.6, 0.9, "expert", support="expert"),
    Edge("c", "y", "---", 0.7, 0.5, support="data"),
    Edge("y", "z", "-->", 0.99, 1, "knowledge", support="data"),
)
EXPERT = ExpertReport("local", 1, 1, 0.8, (0.6, 0.9), 9, 7, False, "", (PairAnswer("b", "y", "a->b", 0.9, True),))
CURVED = Assumption("linear relations", False, 1, "", "")


def told(**fields):
    result = result_of(Graph("abcyz", EDGES), **{"method": "weave", "expert": EXPERT} | fields)
    return overview(replace(result, data_only=Graph("abcyz", EDGES[:1] + EDGES[2:])))


def test_it_says_what_causes_the_outcome_who_decided_and_what_to_doubt():
    parts = told(options={"target": "y"}, table="/home/me/farm.csv", assumptions=(CURVED,), data_weight=0.2)
    assert "7 rows of 5 variables from farm.csv" in parts["Analysed"]
    assert "a language model (SmolLM2-360M-Instruct)" in parts["Analysed"]
    assert (
        "a (95% likely), with the direction decided by the data; "
        "and by b (54% likely), with the direction decided by the language model" in parts["Outcome"]
    )
    assert (
        "linked to c (70% likely), which may or may not cause it. The data does not show its link with b"
        in parts["Outcome"]
    )
    assert "failed 1 of 1 check: some relations are not straight lines" in parts["Assumptions"]
    assert "discounted" in parts["Trust"]
    assert "1 direction and 1 link are the language model's opinion" in parts["Trust"]


@pytest.mark.parametrize(
    ("fields", "heading", "words"),
    [
        ({}, "Outcome", "z has the most causes behind it"),
        ({}, "Outcome", "with the direction decided by your knowledge. The data shows this link."),
        ({"knowledge": Knowledge(tiers=[["a"], ["c"]])}, "Outcome", "Your knowledge puts c last"),
        ({"assumptions": (CURVED,), "data_weight": 1}, "Trust", "probabilities are likely too high"),
        ({"expert": replace(EXPERT, set_aside=True)}, "Trust", "did not prove better than chance"),
        ({"expert": replace(EXPERT, tested=1)}, "Trust", "Too few of its directions could be checked"),
        ({}, "Trust", "It agreed with the data on 7 of 9 directions"),
        ({"method": "pc"}, "Assumptions", "was not checked"),
    ],
)
def test_it_claims_no_more_than_the_result_holds(fields, heading, words):
    assert words in told(**fields)[heading]


def test_a_hidden_cause_is_not_counted_as_a_direction_or_named_as_a_cause():
    edges = Edge("a", "y", "<->", 1, None, "knowledge", support="knowledge"), Edge("b", "y", "---", 0.7, 0.5)
    parts = overview(result_of(Graph("aby", edges), options={"target": "y"}))
    assert parts["Found"].endswith(
        "Nothing settled which end is the cause. "
        "For 1, something unmeasured causes both ends, according to your knowledge."
    )
    assert parts["Outcome"].endswith("may or may not cause it. It shares an unmeasured cause with a.")


def test_a_graph_without_arrows_says_that_it_names_no_cause():
    assert "names no cause of any variable" in overview(result_of("a---b"))["Outcome"]


def test_warnings_of_one_kind_are_merged_also_after_saving():
    warnings = (ColumnNotice.ID.of("p"), "Another.", ColumnNotice.ID.of("q"), ColumnNotice.ID.of("r"), "Another.")
    result = Result.from_dict(result_of("a-->b", warnings=warnings).to_dict())
    assert [text for text, _ in merged_warnings(result.warnings)] == [
        f"{warnings[0]} Likewise for 'q', 'r'.",
        "Another.",
    ]


def test_a_cause_is_as_likely_as_its_link_and_its_direction_together():
    edge = Edge("a", "b", probability=0.9, direction=0.8, source="data")
    assert "caused by a (72% likely)" in overview(result_of(Graph("ab", [edge])))["Outcome"]
