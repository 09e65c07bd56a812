import json
import shutil
from pathlib import Path

import pytest
from truth import linear_table
from typer.testing import CliRunner

from causalweave import Study
from causalweave.cli.app import app

SAMPLES = Path(__file__).parents[2] / "samples"


def run(line):
    return CliRunner().invoke(app, line.split(), catch_exceptions=False)


@pytest.fixture(autouse=True)
def _a_saved_result(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("found").mkdir()
    shutil.copy(SAMPLES / "result-1.json", "found/result.json")
    shutil.copy(SAMPLES / "result-1-fci.json", "found/fci.json")


@pytest.mark.parametrize(
    ("line", "written", "method"),
    [
        ("found", "found/report.html", "weave"),
        ("found/result.json", "found/report.html", "weave"),
        ("found/fci.json", "found/fci.html", "fci"),
        ("found --out new/page.html", "new/page.html", "weave"),
        ("found --out new", "new/report.html", "weave"),
    ],
)
def test_the_page_goes_beside_the_result_or_where_it_is_sent(line, written, method):
    assert run(f"report {line}").stdout == f"Wrote {Path(written)}.\n"
    assert f"<b>{method}</b>" in Path(written).read_text("utf-8")


def test_figures_are_written_too():
    run("report found --figure graph.svg --figure graph.png")
    assert Path("graph.svg").read_bytes().startswith(b"<svg")
    assert Path("graph.png").read_bytes().startswith(b"\x89PNG")


def test_a_study_is_reported_from_its_folder_and_still_opens():
    Path("study").mkdir()
    shutil.copy(SAMPLES / "study-1" / "nlpscm" / "study.sqlite", "study")
    run("report study")
    assert "in 2 batches" in Path("study/report.html").read_text("utf-8")
    assert len(Study("study").result().batches) == 2


def test_out_writes_the_page_and_says_so_unless_json_is_printed():
    linear_table("ac bc", 200).to_csv("data.csv", index=False)
    assert "Wrote result.json, edges.csv and report.html" in run("discover data.csv --method pc --out one").stdout
    assert json.loads(run("discover data.csv --method pc --out two --json").stdout)["method"] == "pc"
    assert Path("one/report.html").read_bytes() == Path("two/report.html").read_bytes()


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("absent", "could not be opened as a result"),
        ("found --out found/result.json", "End it in .html"),
        ("found --figure graph.pdf", "End it in .svg or .png"),
        ("found --out found/fci.json/page.html", "cannot be used as a folder"),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(line, cause):
    before = {file: file.read_bytes() for file in Path().rglob("*.*")}
    done = run(f"report {line}")
    assert (done.exit_code, cause in done.stderr) == (2, True)
    assert {file: file.read_bytes() for file in Path().rglob("*.*")} == before
