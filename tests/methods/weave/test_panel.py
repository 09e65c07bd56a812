import json
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from truth import linear_table
from typer.testing import CliRunner

from causalweave import InputError, Result, SimulatedExpert, Study, discover
from causalweave.cli.app import app

pytestmark = pytest.mark.usefixtures("short_chains")
EDGES = ["ab", "bc", "cd", "de", "ef", "fg", "gh"]
PASSING = linear_table(" ".join(EDGES), 300, seed=3)
FAILING = PASSING.rolling(8).mean().dropna()
TABLES = pytest.mark.parametrize("frame", [PASSING, FAILING], ids=["passing", "failing"])
GOOD = SimulatedExpert(EDGES, accuracy=1, false_arrows=0)
COIN = SimulatedExpert(EDGES, accuracy=0.5, false_arrows=0.35, misses=0.65, seed=0)
"""Its few arrows on true edges happen to fit the data, so that alone it passes."""


@pytest.fixture
def sheet(tmp_path):
    def sheet(name, pairs=None, **changed):
        rows = [(a, b, changed.get(a + b, GOOD.draw(a, b).verdict)) for a, b in pairs or combinations("abcdefgh", 2)]
        pd.DataFrame(rows, columns=["a", "b", "answer"]).to_csv(tmp_path / name, index=False)
        return f"table:{tmp_path / name}"

    return sheet


@TABLES
def test_a_coin_beside_a_good_expert_is_set_aside_and_changes_nothing(frame):
    result = discover(frame, model=[COIN, GOOD])
    assert [x.set_aside for x in result.expert.witnesses] == [True, False]
    assert (result.edges, result.expert.set_aside) == (discover(frame, model=GOOD).edges, False)
    assert Result.from_dict(result.to_dict()) == result


def test_copies_of_one_expert_are_not_more_evidence(sheet):
    alone = discover(FAILING, model=sheet("one.csv"))
    assert discover(FAILING, model=[sheet("one.csv"), sheet("copy.csv")]).edges == alone.edges
    near = discover(FAILING, model=[sheet("one.csv"), sheet("near.csv", ah="unsure"), sheet("also.csv", bh="unsure")])
    assert not any(x.set_aside for x in near.expert.witnesses)
    sureness = [np.mean([x.graph.edge(*pair).direction for pair in EDGES]) for x in (alone, near)]
    assert sureness[1] == pytest.approx(sureness[0], abs=0.01)


@TABLES
def test_experts_who_answer_different_pairs_both_count(frame, sheet):
    halves = [sheet(f"{names}.csv", list(combinations(names, 2))) for names in ("abcde", "efgh")]
    result, (first, _) = discover(frame, model=halves), halves
    assert set(result.dag) == set(map(tuple, EDGES))
    assert [x.set_aside for x in result.expert.witnesses] == [False, False]
    assert result.graph.edge("g", "h").direction > discover(frame, model=first).graph.edge("g", "h").direction + 0.05
    assert [x.pairs_asked for x in (result.expert, *result.expert.witnesses)] == [16, 10, 6]


def test_where_two_equal_experts_give_opposite_arrows_neither_is_taken_for_the_answer(sheet):
    result = discover(FAILING, model=[sheet("one.csv"), sheet("two.csv", ab="b->a")])
    assert result.graph.edge("a", "b").mark == "---"
    assert [x.answer for x in result.expert.answers if x.a + x.b == "ab"] == ["unsure"]


def test_the_flag_is_repeated_or_given_a_list_and_a_study_remembers_each_expert(sheet, tmp_path):
    one, two = sheet("one.csv"), sheet("a + b.csv", ac="a->b")
    PASSING[:150].to_csv(tmp_path / "t.csv", index=False)
    command = ["update", str(tmp_path / "study"), str(tmp_path / "t.csv"), "--model", one, "--model", two, "--json"]
    assert [x["model"] for x in json.loads(CliRunner().invoke(app, command).stdout)["expert"]["witnesses"]] == [
        one,
        two,
    ]
    later = Study(tmp_path / "study", model=f"{one},{two.removeprefix('table:')}").update(PASSING[150:])
    assert (later.batches[-1].settings, later.batches[-1].questions, len(later.expert.witnesses)) == ((), 0, 2)
    assert "table:a + b.csv answered 28 pairs" in str(later.expert)
    later.save_report(tmp_path / "report.html")
    assert str(tmp_path) not in (tmp_path / "report.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": [GOOD, COIN], "method": "llm-cd", "target": "a"}, "hears one"),
        ({"model": ["local", "ollama:m"]}, "Only one"),
    ],
)
def test_experts_that_cannot_be_heard_together_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        discover(PASSING, **options)
