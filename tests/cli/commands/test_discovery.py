import json
from pathlib import Path

import pytest
from truth import linear_table
from typer.testing import CliRunner

from causalweave import Study
from causalweave.cli.app import app


def run(line):
    return CliRunner().invoke(app, line.split(), catch_exceptions=False)


@pytest.fixture(autouse=True)
def _two_weeks(tmp_path, monkeypatch, short_chains):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("FORCE_COLOR", raising=False)
    linear_table("ac", 50, alone="b").to_csv("one.csv", index=False)
    linear_table("ac bc", 1000, seed=1).to_csv("two.csv", index=False)


def test_update_prints_the_graph_so_far_and_history_what_changed():
    run("update study one.csv")
    assert "\nThe last batch is number 2 (two.csv, 1,000 rows).\nadded: b --> c" in run("update study two.csv").stdout
    assert "weave: 2 batches, 1,050 rows" in run("history study").stdout
    assert [batch["name"] for batch in json.loads(run("history study --json").stdout)["batches"]] == [
        "one.csv",
        "two.csv",
    ]
    assert "The graph has b --> c" in run("explain study c b").stdout
    assert "Took back batch 2" in run("undo study").stdout


def test_json_is_the_result_and_flags_are_remembered_until_given_again():
    printed = json.loads(run("update study one.csv --hidden --seed 4 --json --out out").stdout)
    assert printed == Study("study").result().to_dict() == json.loads(Path("out/result.json").read_text())
    later = json.loads(run("update study two.csv --no-hidden --json").stdout)
    assert (printed["dag"], later["options"]["seed"], len(later["dag"])) == (None, 4, 2)


def test_nlpscm_shows_what_became_of_the_answers_and_the_equations():
    Path("answers.csv").write_text("a,b,answer\na,c,a->b\n")
    printed = run("update study two.csv --method nlpscm --model table:answers.csv").stdout
    assert "Pairs asked about: 1 settled" in printed
    assert "Linear equations, from 1,000 rows" in printed


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("update study absent.csv", "absent.csv"),
        ("update study one.csv --method pc", "There is no method 'pc'"),
        ("update study one.csv --method nlpscm --weights 1,2", "three numbers"),
        ("update two.csv one.csv", "cannot be used as a folder"),
        ("history study", "holds no study"),
        ("undo study", "holds no study"),
    ],
)
def test_bad_input_exits_with_2_and_its_cause(line, cause):
    done = run(line)
    assert (done.exit_code, done.stdout) == (2, "")
    assert cause in done.stderr


def test_unset_takes_flags_by_name_in_a_list_or_one_by_one():
    run("update study one.csv --method nlpscm --budget 3 --depth 1 --max-tests 9 --seed 2")
    options = json.loads(run("update study two.csv --unset budget,depth --unset max-tests --json").stdout)["options"]
    assert [options[name] for name in ("budget", "depth", "max_tests", "seed")] == [None, None, 10_000, 2]
