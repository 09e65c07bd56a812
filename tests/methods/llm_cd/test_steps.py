import numpy as np
import pandas as pd
import pytest
from judging import Scripted, saying
from scipy.stats import norm
from truth import linear_table

from causalweave import discover
from causalweave.expert.questions.cycle import CycleQuestion
from causalweave.expert.questions.independence import IndependenceQuestion
from causalweave.expert.questions.orientation import ArrowQuestion, DirectionQuestion
from causalweave.expert.questions.relevance import RelevanceQuestion

FORK = linear_table("ac bc cd ef", 1500, seed=1)
"""PC finds a -> c <- b, c -> d and e - f."""


def run(frame, model, target="c", **options):
    return discover(frame, method="llm-cd", target=target, model=model, **{"rounds": 1, "holdout": 0, **options})


def edges(result):
    return {f"{edge.a}{edge.b}" if edge.mark == "-->" else "-".join(sorted((edge.a, edge.b))) for edge in result.edges}


def with_correlations(matrix, rows=400):
    """Columns a, b, ... whose sample correlations are exactly these."""
    noise = np.random.default_rng(0).normal(size=(rows, len(matrix)))
    white = np.linalg.qr(noise - noise.mean(axis=0))[0]
    return pd.DataFrame(white @ np.linalg.cholesky(matrix).T, columns=list("abcde"[: len(matrix)]))


def correlation_for(p_value, rows=400):
    return np.tanh(norm.isf(p_value / 2) / np.sqrt(rows - 3))


@pytest.mark.parametrize(("cut", "dropped"), [(0, ()), (3, ("d", "e")), (4, ("b", "d", "e"))])
def test_eq_1_drops_what_scores_below_the_cut_and_keeps_the_unanswered(cut, dropped):
    expert = saying({"How relevant is b": "3", "How relevant is d": "2", "How relevant is e": "0"})
    result = run(FORK, expert, relevance=cut)
    assert result.record.dropped == dropped
    assert not any(result.graph.neighbours(name) for name in dropped)
    assert result.graph.nodes == tuple("abcdef")
    assert any("Screening dropped" in warning for warning in result.warnings) == bool(dropped)
    assert ("Screening dropped d" in result.explain("c", "d")) == bool(dropped)


def test_screening_keeps_the_target_and_the_ends_of_a_required_edge():
    expert = Scripted(lambda question: "0" if isinstance(question, RelevanceQuestion) else None)
    result = run(FORK, expert, knowledge={"required": [["e", "f"]]})
    assert (result.record.dropped, edges(result)) == (("a", "b", "d"), {"ef"})


def test_screening_may_leave_the_target_alone():
    result = run(FORK, Scripted(lambda question: "0"), rounds=3, holdout=0.2)
    assert (result.edges, result.prediction.parents) == ((), ())


@pytest.mark.parametrize(
    ("p_value", "answer", "asked", "linked"),
    [
        (0.039, "independent", False, True),
        (0.041, "independent", True, False),
        (0.041, None, True, True),
        (0.059, "dependent", True, True),
        (0.059, ("dependent", 0.5), True, False),
        (0.059, None, True, False),
        (0.061, "dependent", False, False),
    ],
)
def test_eq_2_gives_the_model_only_the_tests_within_sigma_of_alpha(p_value, answer, asked, linked):
    r, expert = correlation_for(p_value), saying({"Are a and b": answer})
    result = run(with_correlations([[1, r], [r, 1]]), expert, "b")
    assert (bool(expert.asked(IndependenceQuestion)), bool(result.edges)) == (asked, linked)
    assert bool(result.data_only.edges) == (p_value < 0.05)
    assert any(said.change for said in result.record.decisions) == (linked != (p_value < 0.05))


def test_a_depths_questions_go_together():
    matrix = np.eye(4)
    matrix[0, 1] = matrix[1, 0] = matrix[2, 3] = matrix[3, 2] = correlation_for(0.045)
    expert = Scripted()
    run(with_correlations(matrix), expert, skip="screening,orientation")
    assert [len(batch) for batch in expert.batches] == [2]


def test_eq_3_keeps_removes_reverses_and_directs_but_never_adds():
    keep = "Keep, remove or reverse"
    answers = {f"{keep} a": "keep", f"{keep} b": "remove", f"{keep} c": "reverse", "Which way": "f -> e"}
    expert = saying(answers)
    result = run(FORK, expert)
    assert {str(edge): edge.source for edge in result.edges} == {
        "a --> c": "data",
        "d --> c": "expert",
        "f --> e": "expert",
    }
    assert (len(expert.asked(ArrowQuestion)), len(expert.asked(DirectionQuestion))) == (3, 1)
    changes = [said.change for said in result.record.decisions if said.step == "orientation"]
    assert changes == [None, "removed b -> c", "reversed c -> d", "oriented f -> e"]
    assert edges(result.data_only) == {"ac", "bc", "cd", "e-f"}
    assert "removed b -> c" in result.explain("b", "c")


@pytest.mark.parametrize(
    ("uncertainty", "options", "accepted"),
    [(0.49, {}, True), (0.5, {}, False), (0.5, {"omega": 0.6}, True), (0.99, {"skip": "gate"}, True)],
)
def test_the_gate_leaves_the_datas_verdict_where_uncertainty_is_above_omega(uncertainty, options, accepted):
    result = run(FORK, saying({"Keep, remove or reverse b": ("remove", uncertainty)}), **options)
    (said,) = (said for said in result.record.decisions if said.answer)
    assert ("bc" not in edges(result), said.accepted, said.uncertainty) == (accepted, accepted, uncertainty)
    assert said.reason == (None if accepted else "uncertain")


def test_the_knowledge_overrules_a_reversal_and_a_required_edge_is_not_asked_about():
    expert = Scripted(lambda question: "reverse" if isinstance(question, ArrowQuestion) else None)
    result = run(FORK, expert, knowledge={"required": [["a", "c"]], "forbidden": [["d", "c"]]})
    assert edges(result) == {"ac", "cb", "cd", "e-f"}
    assert {said.about: said.reason for said in result.record.decisions if said.answer} == {
        ("b", "c"): None,
        ("c", "d"): "knowledge",
    }


TRIANGLE = with_correlations([[1, 0.6, 0.45], [0.6, 1, 0.5], [0.45, 0.5, 1]])
"""Given the third, a and c have the least partial correlation."""
ROUND_AND_ROUND = {"a and b": "a -> b", "b and c": "b -> c", "a and c": "c -> a"}


def circling(remedy):
    answers = {f"Which way does the edge between {pair}": arrow for pair, arrow in ROUND_AND_ROUND.items()}
    return saying(answers | {"How should the cycle a -> b -> c -> a": remedy})


@pytest.mark.parametrize(
    ("remedy", "options", "left"),
    [
        ("remove a -> b", {}, {"bc", "ca"}),
        ("reverse b -> c", {}, {"ab", "cb", "ca"}),
        (None, {}, {"ab", "bc"}),
        (("remove a -> b", 0.9), {}, {"ab", "bc"}),
        ("remove a -> b", {"skip": "cycles"}, {"ab", "bc"}),
    ],
)
def test_eq_4_breaks_a_cycle_as_the_model_says_or_else_at_its_weakest_edge(remedy, options, left):
    result = run(TRIANGLE, circling(remedy), **options)
    assert edges(result) == left
    assert any("weakest edge: 'c -> a'" in warning for warning in result.warnings) == (left == {"ab", "bc"})


def test_a_path_against_the_tiers_is_a_cycle_too():
    backwards = Scripted(lambda question: question.options[1] if isinstance(question, DirectionQuestion) else None)
    result = run(linear_table("ab bc cd", 1000, seed=1), backwards, knowledge={"tiers": [["a"], ["d"]]})
    (cycle,) = backwards.asked(CycleQuestion)
    assert {(move.a.name, move.b.name) for move in cycle.moves} == {("d", "c"), ("c", "b"), ("b", "a")}
    assert len(result.edges) == 2


@pytest.mark.parametrize(
    ("step", "kinds"), [("screening", {RelevanceQuestion}), ("orientation", {ArrowQuestion, DirectionQuestion})]
)
def test_a_step_that_is_switched_off_asks_nothing(step, kinds):
    asked = []
    for skip in (None, [step]):
        run(FORK, expert := Scripted(), skip=skip)
        asked.append({type(question) for batch in expert.batches for question in batch})
    assert asked[0] - asked[1] == kinds


def test_a_sigma_that_reaches_down_to_zero_gets_a_warning():
    assert [any("--sigma" in x for x in run(FORK, Scripted(), alpha=alpha).warnings) for alpha in (0.01, 0.02)] == [
        True,
        False,
    ]
