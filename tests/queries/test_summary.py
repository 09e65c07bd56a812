from dataclasses import replace

import pytest
from by_hand import result_of

from causalweave import Knowledge
from causalweave.queries.summary import about_table
from causalweave.result.expert_report import ExpertReport, PairAnswer
from causalweave.result.records import Assumption

ANSWERS = PairAnswer("a", "b", "a->b", 0.9, True), PairAnswer("a", "c", "a->b", 0.6, False), PairAnswer("b", "c")
REPORT = ExpertReport("local", 3, 3, 0.8, (0.5, 0.95), 9, 7, False, "statements", ANSWERS)
HELD = Assumption("even noise", True, 0, "It is even.", "Nothing was done.")


def told(result=(), **report):
    return result_of("a-->b b-->c", expert=replace(REPORT, **report), **dict(result)).about_expert()


def test_it_says_language_model_and_how_many_answers_did_not_count():
    assert told().startswith("The language model (SmolLM2-360M-Instruct) was asked about 3 pairs")
    assert "and abstained on 1." in told()
    assert told().endswith("weighed accordingly; 1 of the 2 did not count.")
    assert told(set_aside=True).endswith("none of them counted.")
    assert "As --trust model asks" in told({"options": {"trust": "model"}})


def test_agreement_with_the_knowledge_never_passes_for_agreement_with_the_data():
    tiers = {"knowledge": Knowledge(tiers=[["a"], ["b"]])}
    all_tiers = told(tiers, tested=16, agreed=16, tested_by_knowledge=16, agreed_with_knowledge=16, reliability=0.95)
    assert "None of its directions could be checked against the data; it agreed with your knowledge on 16" in all_tiers
    some = told(tiers, tested_by_knowledge=5, agreed_with_knowledge=4)
    assert "with the data on 3 of 4 directions, and with your knowledge on 4 of 5." in some
    assert "with the data or your knowledge on 7 of 9" in told(tiers), "as stored before the two were told apart"


@pytest.mark.parametrize(
    ("result", "agreed", "reason"),
    [
        ({}, 4, "4 of 9 directions, which is too few to judge it by. Counting also a starting belief of 75%"),
        ({"data_weight": 0.1}, 4, "the data's arrows are in doubt too. Counting also a starting belief of 75%"),
        ({}, 7, "7 of 9 directions. Its reliability is put at 80%"),
    ],
)
def test_a_reliability_that_differs_from_the_agreement_comes_with_the_reason(result, agreed, reason):
    assert reason in told(result, agreed=agreed)


def test_checks_that_held_take_one_line_and_failures_come_worst_first_with_what_was_done():
    unchecked = replace(HELD, name="independent rows", held=None)
    passed = about_table(result_of("a-->b", assumptions=(HELD, unchecked), data_weight=1))
    assert passed == ["The table passed its checks: even noise. Not checked: independent rows."]
    mild = Assumption("stable graph", False, 0.2, "It moves.", "Capped.")
    bad = Assumption("linear relations", False, 0.9, "'b' is curved.", "Ranked. Capped.", ("b",))
    assert about_table(result_of("a-->b", assumptions=(HELD, mild, bad), data_weight=0.1)) == [
        "The table failed 2 of 3 checks. Capped. "
        "The probabilities come in part from a cautious reading of the table, which caps its evidence.",
        "Some relations are not straight lines. 'b' is curved. Ranked.",
        "Stable graph. It moves.",
    ]


def test_a_failed_check_does_not_repeat_a_warning():
    check = Assumption("independent rows", False, 1, "Neighbours in 'a' are alike.", "Use --time.")
    other = Assumption("linear relations", False, 0.5, "'b' is curved.", "Capped.")
    result = result_of("a-->b", assumptions=(check, other), warnings=("Neighbours in 'a' are alike. Use --time.",))
    assert about_table(result)[1] == "The rows are not independent of each other. A warning says what to do."
