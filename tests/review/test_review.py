import json
from dataclasses import replace

import pandas as pd
import pytest
from truth import linear_table
from typer.testing import CliRunner

from causalweave import Edge, Graph, InputError, Knowledge, Study, discover, read_review, write_review_sheet
from causalweave.cli.app import app

NAMES = {"a": '=âge "x"', "e": "e\\1"}
FRAME = linear_table("ac bc cd ef", 1500, seed=1).rename(columns=NAMES)
A, E = NAMES.values()


@pytest.fixture(scope="module")
def result():
    """a -> c, b -> c, c -> d and e - f, in that order."""
    return discover(FRAME, method="pc", variables={"b": "rainfall"})


def filled(result, file, **columns):
    write_review_sheet(result, file)
    sheet = pd.read_csv(file, dtype=str)
    first = {sheet.columns[3]: columns.pop("score", None)}
    sheet.assign(**first, **columns).to_csv(file, index=False)
    return file


def test_the_sheet_states_each_claim_as_text_and_hides_what_would_sway_a_rater(result, tmp_path):
    write_review_sheet(result, tmp_path / "new" / "sheet.csv")
    sheet = pd.read_csv(tmp_path / "new" / "sheet.csv")
    assert [header.split()[0] for header in sheet] == ["a", "b", "claim", "score", "evidence"]
    assert sheet["claim"].tolist() == [
        f"'{A} directly causes c",
        "b (rainfall) directly causes c",
        "c directly causes d",
        f"{E} and f are directly linked",
    ]
    assert sheet["a"][0] == f"'{A}"


def test_the_mean_over_all_raters_gives_the_verdicts_and_the_shares(result, tmp_path):
    one = filled(result, tmp_path / "one.csv", score=[10, 7, 1, 3], evidence=["a trial", "", "", ""])
    two = filled(result, tmp_path / "two.csv", score=[4, "6,5", 5, None], score_b=[7, None, None, 4])
    review = read_review(result, one, two)
    assert [(edge.mean, edge.verdict) for edge in review.edges] == [
        (7, "correct"),
        (6.75, "uncertain"),
        (3, "incorrect"),
        (3.5, "uncertain"),
    ]
    assert (review.raters, review.shares) == (3, {"correct": 0.25, "uncertain": 0.5, "incorrect": 0.25})
    assert review.edges[0].evidence == ("a trial",)
    assert [warning.split(".")[0] for warning in review.warnings] == ["These may come back reversed: 'c --> d'"]


def test_the_verdicts_become_knowledge_that_the_next_run_obeys(result, tmp_path):
    review = read_review(result, filled(result, tmp_path / "one.csv", score=[9, 5, 1, 2]))
    assert review.knowledge == Knowledge(required=[(A, "c")], forbidden=[(E, "f"), ("f", E), ("c", "d")])
    review.save_knowledge(tmp_path / "known.toml")
    again = discover(FRAME, method="pc", knowledge=tmp_path / "known.toml")
    assert again.knowledge == review.knowledge
    assert (again.graph.edge(E, "f"), again.graph.children("c")) == (None, ())


def test_the_runs_own_knowledge_is_carried_over_and_wins(result, tmp_path):
    known = Knowledge(tiers=[["b"], ["d"]], required=[("c", "d")])
    review = read_review(replace(result, knowledge=known), filled(result, tmp_path / "one.csv", score=[None, 5, 1, 9]))
    assert review.knowledge == known
    assert [warning.split()[1] for warning in review.warnings] == ["scored", "---", "verdict"]


def test_a_workbook_with_its_rows_sorted_reads_the_same(result, tmp_path):
    sheet = filled(result, tmp_path / "one.csv", score=[9, 5, 1, 2])
    pd.read_csv(sheet)[::-1].to_excel(tmp_path / "one.xlsx", index=False)
    assert read_review(result, tmp_path / "one.xlsx") == read_review(result, sheet)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b,score\nb,c,11", "row 1, column 'score': the score '11' must be"),
        ("a,b,score\nb,c,nan?", "must be a number from 1 to 10"),
        ("a,b,score\nc,b,5", "no edge from 'c' to 'b'"),
        ("a,b,score\nb,z,5", "'z' is not a variable"),
        ("a,b,score\nb,c,5\nb,c,6", "row 2: b --> c is listed twice"),
        ("a,b,rating\nb,c,5", "no column with 'score' in its header"),
        ("a,b,score,Score\nb,c,10,1", "more than one column named 'score'"),
        ("a,b,claim,score\nb,c,b and c are directly linked,9", "not this result's b --> c"),
        ("a,b,score\nb,c,0", "must be a number from 1 to 10"),
        ("a,b,score\nb,c,probably reversed", "is not certain"),
        (f"a,b,score\n{E},f,reverse", "no arrow to reverse"),
        ("a,b,claim,score\nb,d,b and d are directly linked,confirm", "no edge from 'b' to 'd'"),
        ("a,b,score\nb,c,", "No edge has a score"),
    ],
)
def test_a_bad_sheet_is_refused_at_its_row(result, tmp_path, text, message):
    (tmp_path / "sheet.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_review(result, tmp_path / "sheet.csv")


def test_no_ones_work_is_replaced_or_counted_twice(result, tmp_path):
    sheet = filled(result, tmp_path / "one.csv", score=[9, 5, 1, 2])
    before = sheet.read_bytes()
    for write in (lambda: write_review_sheet(result, sheet), lambda: read_review(result, sheet).save_knowledge(sheet)):
        with pytest.raises(InputError, match="exists already"):
            write()
    assert sheet.read_bytes() == before
    with pytest.raises(InputError, match="given twice"):
        read_review(result, sheet, tmp_path / "." / "one.csv")


def test_the_commands_make_the_round_trip(result, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result.save("found")
    assert CliRunner().invoke(app, ["review", "sheet", "found", "--out", "blank.csv"]).exit_code == 0
    assert CliRunner().invoke(app, ["review", "scores", "found", "blank.csv"]).exit_code == 2
    sheet = filled(result, tmp_path / "one.csv", score=[9, 5, 1, 2])
    shown = CliRunner().invoke(app, ["review", "scores", "found", "one.csv", "--out", "known.toml"])
    assert "1 rater scored 4 edges: 25% correct, 25% uncertain, 50% incorrect." in shown.stdout
    assert "required" in (tmp_path / "known.toml").read_text("utf-8")
    printed = CliRunner().invoke(app, ["review", "scores", "found", "one.csv", "--json"]).stdout
    assert json.loads(printed) == read_review(result, sheet).to_dict()


def test_each_raters_column_counts_and_any_other_that_is_filled_is_named(result, tmp_path):
    header = "a,b,score Ann,Bob's score,score3,Carl,scorer id,mean score,evidence 1,evidence 2,spare"
    (tmp_path / "sheet.csv").write_text(f"{header}\nb,c,10,2,n/a,1,1,6,a trial,a cohort,")
    review = read_review(result, tmp_path / "sheet.csv")
    assert (review.raters, review.edges[0].scores, review.edges[0].evidence) == (2, (10, 2), ("a trial", "a cohort"))
    assert "'carl', 'scorer id', 'mean score' did not count" in review.warnings[0]


def test_a_hidden_cause_is_put_as_one_and_its_denial_forbids_nothing(result, tmp_path):
    confounded = replace(result, graph=Graph(result.graph.nodes, (Edge("c", "d", "<->"),)))
    sheet = filled(confounded, tmp_path / "one.csv", score=[1])
    assert "neither causes the other" in sheet.read_text()
    assert read_review(confounded, sheet).knowledge == Knowledge()


def test_a_sheet_is_a_true_workbook_or_says_that_it_cannot_be(result, tmp_path):
    write_review_sheet(result, tmp_path / "sheet.xlsx")
    assert pd.read_excel(tmp_path / "sheet.xlsx", engine="calamine")["a"].tolist() == [A, "b", "c", E]
    with pytest.raises(InputError, match="written as CSV or xlsx"):
        write_review_sheet(result, tmp_path / "sheet.ods")


def test_a_reader_confirms_reverses_directs_removes_and_adds_and_the_next_run_obeys(result, tmp_path):
    sheet = filled(result, tmp_path / "one.csv", score=["Confirm", "no link", "the other way round", f"f causes {E}"])
    sheet.write_text(sheet.read_text("utf-8") + "B,f,,add,a trial\n", "cp1252")
    review = read_review(result, sheet)
    assert [edge.verdict for edge in review.edges] == ["correct", "incorrect", "incorrect", "correct"]
    assert (len(review.corrections), review.warnings) == (4, ())
    again = discover(FRAME, method="pc", knowledge=review.knowledge)
    assert {(A, "c"), ("d", "c"), ("f", E), ("b", "f")} <= {(x.a, x.b) for x in again.edges if x.mark == "-->"}
    assert again.graph.edge("b", "c") is None


def test_a_correction_that_raters_dispute_or_that_closes_a_cycle_is_not_knowledge(result, tmp_path):
    rows = ["b,c,reverse,remove", "c,d,reverse,9", f"{E},f,->,<-", "b,d,add,", "d,f,add,", "f,b,add,", "c,f,hidden,"]
    (tmp_path / "sheet.csv").write_text("\n".join(["a,b,score Ann,correction", *rows]))
    review = read_review(result, tmp_path / "sheet.csv")
    forbidden = [("c", "f"), ("f", "c"), ("b", "c")]
    assert review.knowledge == Knowledge(
        required=[("b", "d"), ("d", "f")], forbidden=forbidden, confounded=[("c", "f")]
    )
    assert [sum(words in x for x in review.warnings) for words in ("raters disagree", "close a cycle")] == [3, 1]


def test_a_studys_folder_can_be_reviewed(tmp_path):
    Study(tmp_path / "study", method="nlpscm").update("example:asia")
    ran = CliRunner().invoke(app, ["review", "sheet", str(tmp_path / "study"), "--out", str(tmp_path / "sheet.csv")])
    assert (ran.exit_code, "bronc" in (tmp_path / "sheet.csv").read_text("utf-8")) == (0, True)
