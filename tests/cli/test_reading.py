"""Every command reads a table with the same flags, and a later one reads it as the first did."""

import errno
import io
import json
from pathlib import Path

import pandas as pd
import pytest
from truth import linear_table
from typer.testing import CliRunner

import causalweave
from causalweave import InputError, Result, Study, discover
from causalweave.cli.app import app
from causalweave.study.store import Transaction

pytestmark = pytest.mark.usefixtures("short_chains")

PLAIN = (linear_table("ab bc", 300) * 400 + 5000).round().astype(int).rename(columns={"c": "coût"})
WRITTEN = PLAIN.map("{:,}".format)
"""Nothing in it says that its commas mark thousands."""
FLAGS = ["--sheet", "data", "--header", "1", "--decimal", "."]
KNOWLEDGE = {"tiers": [["a"], ["b"], ["coût"]]}


def run(*words, code=0, charset="utf-8"):
    done = CliRunner(charset=charset).invoke(app, list(map(str, words)))
    assert done.exit_code == code, done.output
    return done


@pytest.fixture(scope="module")
def book(tmp_path_factory):
    with pd.ExcelWriter(path := tmp_path_factory.mktemp("reading") / "t.xlsx") as writer:
        WRITTEN.head(9).to_excel(writer, sheet_name="pilot", index=False)
        WRITTEN.to_excel(writer, sheet_name="data", index=False)
    return path


def test_a_result_says_what_was_assumed_and_later_commands_assume_the_same(book, tmp_path):
    assert "--sheet" in run("discover", book, code=2).stderr
    assert "--decimal" in run("discover", book, *FLAGS[:2], code=2).stderr
    result = discover(book, sheet="data", decimal=".", knowledge=KNOWLEDGE, target="coût")
    result.save(tmp_path)
    assert Result.load(tmp_path).reading == result.reading
    for text in (str(result), (tmp_path / "report.html").read_text("utf-8")):
        assert "The decimal mark is a point." in text
    question = {"cause": "a", "outcome": "coût"}
    effect, clean = (causalweave.effect(tmp_path, data, **question) for data in (book, PLAIN))
    assert effect.estimate == clean.estimate
    assert any("The sheet 'data' was read" in warning for warning in effect.warnings)
    assert causalweave.check(result, book).rows == 300
    printed = run("predict", tmp_path, book, "--keep", "coût", charset="cp437").stdout_bytes.decode()
    assert pd.read_csv(io.StringIO(printed))["coût"].tolist() == WRITTEN["coût"].tolist()
    assert printed.startswith("coût,prediction")


@pytest.mark.parametrize(
    "command",
    [
        ["effect", "graph.txt", "DATA", "--cause", "a", "--outcome", "b"],
        ["what-if", "graph.txt", "DATA", "--shift", "a=1", "--outcome", "b"],
        ["check", "graph.txt", "DATA"],
        ["questions", "DATA"],
        ["variables", "DATA"],
        ["update", "study", "DATA"],
    ],
    ids=lambda command: command[0],
)
def test_each_command_takes_the_flags_and_says_what_it_assumed(book, tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    Path("graph.txt").write_text("a -> b\nb -> coût\n", "cp1252")
    done = run(*(book if word == "DATA" else word for word in command), *FLAGS)
    assert "The sheet 'data' was read." in done.output
    assert "(--header)" in done.output


def test_the_header_is_remembered_until_a_table_has_the_names_elsewhere(tmp_path):
    bare, named = tmp_path / "bare.csv", tmp_path / "named.csv"
    PLAIN[:150].to_csv(bare, index=False, header=False)
    PLAIN.set_axis(["column_1", "column_2", "column_3"], axis=1).to_csv(named, index=False)
    discover(bare, header=0, target="column_3").save(tmp_path / "result")
    result = Result.load(tmp_path / "result")
    assert [causalweave.check(result, path).rows for path in (bare, named)] == [150, 300]
    with pytest.warns(UserWarning, match="--header 0"):
        assert len(result.predict(bare)) == 150
    Study(tmp_path / "study", header=0).update(bare)
    PLAIN[150:].to_csv(bare, index=False, header=False)
    assert Study(tmp_path / "study").update(bare).rows == 300


def test_a_studys_later_batch_is_read_as_the_first_was(tmp_path):
    WRITTEN.assign(a=WRITTEN.a.mask(WRITTEN.index % 50 == 0, "-1"))[:150].to_csv(
        tmp_path / "1.csv", index=False, encoding="cp850"
    )
    WRITTEN.assign(a=WRITTEN.a.mask(WRITTEN.index % 50 == 0, "-1"))[150:].to_csv(
        tmp_path / "2.csv", index=False, encoding="cp850"
    )
    Study(tmp_path / "study", encoding="cp850", decimal=".", missing=[-1]).update(tmp_path / "1.csv")
    result = Study(tmp_path / "study").update(tmp_path / "2.csv")
    assert (result.rows, result.graph.nodes, result.variables[0].missing) == (300, ("a", "b", "coût"), 6)
    assert (result.reading.encoding, result.reading.decimal) == ("cp850", ".")


def test_a_few_new_rows_are_read_as_the_many_were():
    weights = PLAIN.assign(b=PLAIN.b.astype(str) + " kg")
    result = discover(weights, knowledge=KNOWLEDGE, target="coût")
    pd.testing.assert_frame_equal(result.predict(weights[:2]), result.predict(PLAIN[:2]))


def test_a_category_is_found_with_or_without_its_sign():
    frame = PLAIN.assign(a=(PLAIN.a > 5000).map({True: "10%", False: "5%"}))
    result = discover(frame, knowledge=KNOWLEDGE)
    rise = causalweave.effect(result, frame, cause="a", outcome="b")
    fall = causalweave.effect(result, frame, cause="a", outcome="b", baseline="10%", treatment="5%")
    assert rise.estimate == pytest.approx(-fall.estimate)
    assert rise.estimate != 0


def test_a_study_that_cannot_store_its_batch_still_prints_the_graph(tmp_path, monkeypatch):
    def full(*_):
        raise InputError("The disk is full.")

    PLAIN.to_csv(tmp_path / "t.csv", index=False)
    monkeypatch.setattr(Transaction, "append", full)
    done = run("update", tmp_path / "study", tmp_path / "t.csv", "--json", code=2)
    assert len(json.loads(done.stdout)["edges"]) == 2
    assert done.stderr.endswith("Error: The disk is full.\n")


@pytest.mark.parametrize(("fits", "code", "words"), [((), 2, "Error: "), (("result", "edges"), 0, "Warning: ")])
def test_on_a_full_disk_the_graph_is_printed_and_the_disk_is_blamed(tmp_path, monkeypatch, fits, code, words):
    PLAIN.to_csv(tmp_path / "t.csv", index=False)
    write = Path.write_text

    def full(path, *text, **settings):
        if not any(name in path.name for name in fits):
            raise OSError(errno.ENOSPC, "No space left on device")
        return write(path, *text, **settings)

    monkeypatch.setattr(Path, "write_text", full)
    done = run("discover", tmp_path / "t.csv", "--out", tmp_path / "out", "--json", code=code)
    assert len(json.loads(done.stdout)["edges"]) == 2
    assert words in done.stderr
    assert "The disk has no room" in done.stderr
