import numpy as np
import pandas as pd
import pytest
from judging import Scripted, saying
from scipy.stats import entropy
from truth import linear_table

from causalweave import Edge, Knowledge, discover
from causalweave.expert.questions.orientation import ArrowQuestion
from causalweave.methods.constraint_based import run_constraint_search
from causalweave.methods.llm_cd.editable_graph import EditableGraph
from causalweave.methods.llm_cd.steps import missed_rows, new_edges, unite
from causalweave.methods.problem import load_problem
from causalweave.options import Options
from causalweave.progress import silent

OUTCOME_LAST = {"tiers": [["x", "w"], ["y"]]}


def counted(cells, names):
    return pd.DataFrame([row for row, count in cells.items() for _ in range(count)], columns=list(names))


MASKED = counted(
    {
        **{(0, 0, 0): 380, (0, 0, 1): 20, (0, 1, 0): 280, (0, 1, 1): 120},
        **{(1, 0, 0): 80, (1, 0, 1): 320, (1, 1, 0): 180, (1, 1, 1): 220},
    },
    "xwy",
)
"""w raises y where x is 0 and lowers it as much where x is 1, so the first round parts the two."""


def run(frame, **options):
    return discover(frame, method="llm-cd", target="y", holdout=0, **options)


def conditional_entropy(frame, given):
    return sum(len(rows) / len(frame) * entropy(rows["y"].value_counts()) for _, rows in frame.groupby(list(given)))


def test_eq_8_takes_the_rows_that_the_parents_get_wrong():
    frame = MASKED.assign(y=MASKED["y"].where(MASKED.index > 4))
    missed = missed_rows(load_problem(frame, Options(target="y", holdout=0)), "y", ["x"])
    assert missed.tolist() == (frame["y"].notna() & (frame["x"] != frame["y"])).tolist()


def test_a_continuous_target_is_missed_where_its_error_is_above_the_root_mean_square():
    frame = linear_table("xy", 500)
    errors = frame["y"] - np.polyval(np.polyfit(frame["x"], frame["y"], 1), frame["x"])
    missed = missed_rows(load_problem(frame, Options(target="y", holdout=0)), "y", ["x"])
    assert (missed == (errors.abs() > errors.std(ddof=0))).mean() > 0.99


def test_eq_5_to_7_a_later_round_finds_a_parent_that_lowers_the_targets_entropy():
    result = run(MASKED, knowledge=OUTCOME_LAST | {"forbidden": [["x", "w"], ["w", "x"]]})
    first, second, *_ = result.record.rounds
    assert (first.parents, second.parents) == (("x",), ("w", "x"))
    assert (first.rows, second.rows) == (1600, 20 + 120 + 80 + 180)
    assert conditional_entropy(MASKED, second.parents) < conditional_entropy(MASKED, first.parents)
    assert {str(edge): edge.round for edge in result.edges} == {"x --> y": 1, "w --> y": 2}
    assert any("'w --> y'" in warning and "missed" in warning for warning in result.warnings)
    assert "found in round 2" in result.explain("w", "y")


@pytest.mark.parametrize("options", [{"skip": "rounds"}, {"rounds": 1}])
def test_the_rounds_can_be_switched_off(options):
    result = run(MASKED, knowledge=OUTCOME_LAST, **options)
    assert (len(result.record.rounds), result.prediction.parents, result.record.stopped) == (1, ("x",), None)


def test_eq_9_earlier_rounds_win_over_an_arrow_that_would_close_a_cycle():
    names, known = list("abcd"), Knowledge()
    union = EditableGraph(names, known, [Edge("a", "b", round=1), Edge("b", "c", round=1)])
    later = EditableGraph(names, known, [Edge("c", "a"), Edge("c", "d"), Edge("d", "a"), Edge("b", "d", "---")])
    assert unite(union, later, 2, lambda a, b: a == "d") == ["c -> a", "d -> a"]
    assert {str(edge): edge.round for edge in union} == {"a --> b": 1, "b --> c": 1, "c --> d": 2, "b --- d": 2}


def test_an_edge_that_the_model_removed_does_not_come_back_and_is_not_asked_about_again():
    frame = linear_table("xy wy yz", 3000)
    expert = saying({"Keep, remove or reverse y -> z": "remove"})
    result = run(frame, model=expert)
    assert (len(result.record.rounds), result.graph.edge("y", "z")) == (2, None)
    assert "gained no parent" in result.record.stopped
    assert [{question.a.name, question.b.name} for question in expert.asked(ArrowQuestion)].count({"y", "z"}) == 1


def test_a_later_edge_must_stand_given_the_set_that_parted_the_pair_at_first():
    def search(edges, **options):
        return run_constraint_search(load_problem(linear_table(edges, 2000), Options(method="pc", **options)), silent)

    first, settled = search("ab bc"), {frozenset("ab"), frozenset("bc")}
    shallow, changed = search("ab bc", depth=0), search("ab bc ac")
    assert len(shallow.edges) == 3
    assert list(new_edges(shallow, first, settled)) == []
    assert [{edge.a, edge.b} for edge in new_edges(changed, first, settled)] == [{"a", "c"}]


@pytest.mark.parametrize(
    ("cells", "reason"),
    [
        ({(0, 0): 200, (1, 1): 200, (0, 1): 14, (1, 0): 15}, "only 29 training rows"),
        ({(0, 0): 200, (1, 1): 200, (0, 1): 50}, "the same outcome"),
    ],
)
def test_the_rounds_stop_at_too_few_rows_or_one_class(cells, reason):
    record = run(counted(cells, "xy"), knowledge={"required": [["x", "y"]]}, model=Scripted()).record
    assert len(record.rounds) == 1
    assert reason in record.stopped
