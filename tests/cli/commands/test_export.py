import json
from pathlib import Path

import pytest
from by_hand import result_of
from truth import linear_table
from typer.testing import CliRunner

from causalweave.cli.app import app
from causalweave.graph.graph import Edge, Graph
from causalweave.queries.check import check
from causalweave.queries.export import write

NAME = "[bold]é\x1b[2J"


def run(*arguments):
    return CliRunner().invoke(app, arguments, catch_exceptions=False)


@pytest.fixture(autouse=True)
def result(tmp_path, monkeypatch):
    """Its graph lacks the edge between c and NAME that data.csv has."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("FORCE_COLOR", raising=False)
    linear_table("ab bc ac", 200).rename(columns={"a": NAME}).to_csv("data.csv", index=False)
    result = result_of(Graph([NAME, "b", "c"], [Edge(NAME, "b", "---"), Edge("b", "c", "---")]), rows=200)
    Path("result").mkdir()
    Path("result/result.json").write_text(json.dumps(result.to_dict()))
    return result


def test_export_prints_the_text_alone_and_its_notes_apart(result):
    shown = run("export", "result", "--format", "dowhy")
    assert shown.stdout == write(result, "dowhy").text
    assert "arbitrary" in shown.stderr


@pytest.mark.parametrize(
    ("flags", "name"),
    [
        (["--out", "new/g.GV"], "dot"),
        (["--out", "g.csv"], "adjacency"),
        (["--out", "g.txt", "--format", "dagitty"], "dagitty"),
    ],
)
def test_the_suffix_gives_the_format_unless_one_is_named(result, flags, name):
    assert run("export", "result", *flags).exit_code == 0
    assert Path(flags[1]).read_bytes() == write(result, name).text.encode()


@pytest.mark.parametrize("name", ["dot", "graphml", "dagitty", "tetrad", "adjacency", "dowhy"])
def test_an_export_replaces_an_earlier_one_but_never_the_users_table(result, name):
    table = Path("data.csv").read_bytes()
    refused = run("export", "result", "--format", name, "--out", "data.csv")
    assert (refused.exit_code, Path("data.csv").read_bytes()) == (2, table)
    assert "Choose another name" in refused.stderr
    Path("graph").write_text(write(result, name).text + "stale", "utf-8")
    assert run("export", "result", "--format", name, "--out", "graph").exit_code == 0
    assert Path("graph").read_bytes() == write(result, name).text.encode()


def test_both_commands_take_a_study_folder():
    linear_table("ac bc", 2000, seed=1).to_csv("batch.csv", index=False)
    assert run("update", "study", "batch.csv").exit_code == 0
    assert run("export", "study", "--format", "adjacency").stdout.splitlines()[1:] == ["a,0,0,1", "b,0,0,1", "c,0,0,0"]
    checked = json.loads(run("check", "study", "batch.csv", "--json").stdout)
    assert (checked["tested"], checked["passed"]) == (1, True)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["export", "result"], "Give --format with one of dot"),
        (["export", "result", "--out", "g.xyz"], "g.xyz names no format"),
        (["export", "result", "--format", "dott"], "Did you mean 'dot'"),
        (["export", "result", "--format", "dot", "--out", "result"], "is a folder"),
        (["export", "nowhere", "--format", "dot"], "nowhere"),
        (["check", "result", "nowhere.csv"], "nowhere.csv"),
        (["check", "result", "example:asia"], "has no column"),
        (["check", "result", "data.csv", "--alpha", "0"], "between 0 and 1"),
    ],
)
def test_bad_input_is_status_2_with_its_cause(arguments, words):
    shown = run(*arguments)
    assert (shown.exit_code, shown.stdout) == (2, "")
    assert words in shown.stderr


def test_check_prints_each_violation_as_text_or_the_whole_as_json(result):
    shown = run("check", "result", "data.csv")
    assert shown.exit_code == 0
    assert f"{NAME!r} and 'c' are dependent, given 'b': strength" in shown.stdout
    assert "may be missing" in shown.stdout
    assert "flatters" in shown.stdout
    assert json.loads(run("check", "result", "data.csv", "--json").stdout) == check(result, "data.csv").to_dict()
