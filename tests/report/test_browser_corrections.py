"""Correcting the graph in the page, saving the knowledge, and running the command that the page shows."""

import shlex
import subprocess
import tomllib
from dataclasses import replace
from pathlib import Path

import pytest
from browsing import click_edge, pick, saved
from truth import linear_table
from typer.testing import CliRunner

from causalweave import Edge, Knowledge, Result
from causalweave.cli.app import app

pytestmark = [pytest.mark.browser, pytest.mark.usefixtures("short_chains")]

ODD = 'it\'s "odd" \\ $(é) `x`; 健'


def run(*words):
    done = CliRunner().invoke(app, words, catch_exceptions=False)
    assert done.exit_code == 0, done.output


def press(page, words):
    page.locator("#evidence").get_by_role("button", name=words, exact=True).click()


def rerun(page):
    """Save the knowledge, let a real shell split the command into words, and run it."""
    saved(page, "#save-knowledge", Path())
    line = page.text_content("#command")
    echoed = subprocess.run(["sh", "-c", f"printf '%s\\0' {line}"], capture_output=True, text=True, check=True)
    run(*(words := echoed.stdout.split("\0")[1:-1]))
    return Result.load(words[-1])


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("method", ["weave", "pc"])
def test_each_kind_of_correction_is_saved_and_the_pages_command_obeys_it(method, visit):
    linear_table("ac bc cd de fg", 500, alone="h").rename(columns={"h": ODD}).to_csv("my table.csv", index=False)
    Path("known.toml").write_text('tiers = [["b"], ["c"]]\nforbidden = [["e", "a"]]\nconfounded = [["b", "f"]]')
    flags = ["--method", method, "--context", ODD, "--seed", "3", "--knowledge", "known.toml"]
    run("discover", "my table.csv", *flags, "--out", "first")
    page = visit(first := Result.load("first"))
    for title, button in [("a → c", "Confirm a → c"), ("d → e", "Reverse to e → d"), ("c → d", "Forbid any link")]:
        click_edge(page, title)
        press(page, button)
    pick(page, "f", "g")
    press(page, "Direct g → f")
    pick(page, "a", ODD)
    press(page, f"Add {ODD} → a")
    click_edge(page, "b → c")
    press(page, "They only share an unmeasured cause")
    again = rerun(page)
    arrows = {(edge.a, edge.b): edge.source for edge in again.edges if edge.mark == "-->"}
    assert [arrows.get(pair) for pair in [("a", "c"), ("e", "d"), ("g", "f"), (ODD, "a")]] == ["knowledge"] * 4
    assert again.graph.edge("c", "d") is None
    assert again.knowledge.tiers == first.knowledge.tiers
    assert sorted(map(sorted, again.knowledge.confounded)) == [["b", "c"], ["b", "f"]]
    assert {("e", "a"), ("b", "c"), ("c", "b")} <= set(again.knowledge.forbidden)
    assert again.options == {**first.options, "knowledge": "my-table-corrections.toml"}
    assert visit(again).text_content("#save-knowledge") == "Save my-table-corrections-2.toml"


def test_a_study_is_corrected_by_adding_its_last_batch_again(visit):
    for week in (1, 2):
        linear_table("ac bc", 200, seed=week).to_csv(f"week{week}.csv", index=False)
        run("update", "my study", f"week{week}.csv", "--seed", str(week), "--out", "first")
    page = visit(Result.load("first"))
    click_edge(page, "a → c")
    press(page, "Reverse to c → a")
    page.get_by_label("The study's folder").fill("my study")
    again = rerun(page)
    assert (str(again.graph.edge("a", "c")), len(again.batches), again.options["seed"]) == ("c --> a", 2, 2)


def test_a_delayed_edge_of_a_series_can_be_forbidden_and_another_added(visit):
    rows = linear_table("", 300, alone="abc").assign(day=range(300))
    rows.assign(b=rows.b + rows.a.shift(1).fillna(0)).to_csv("days.csv", index=False)
    run("discover", "days.csv", "--time", "day", "--method", "pc", "--out", "first")
    page = visit(Result.load("first"))
    click_edge(page, "a[t-1] → b")
    press(page, "Forbid a[t-1] → b")
    pick(page, "a", "c")
    page.click("#evidence summary")
    press(page, "Require c[t-1] → a")
    again = rerun(page)
    assert (again.graph.edge("a[t-1]", "b"), str(again.graph.edge("c[t-1]", "a"))) == (None, "c[t-1] --> a")


def test_conflicts_with_the_earlier_knowledge_are_settled_before_saving(visit, result_of, tmp_path):
    known = Knowledge(tiers=[["a"], ["b"]], required=[("b", "c"), ("c", "d")], forbidden=[("a", "d")])
    page = visit(result_of(Edge("a", "b"), Edge("b", "c"), Edge("c", "d"), knowledge=known))
    pick(page, "a", "d")
    press(page, "Add a → d")
    assert "overrides your earlier knowledge: a → d was forbidden" in page.inner_text("#corrected")
    pick(page, "a", "c")
    press(page, "Add c → a")
    assert "c → a is required; your earlier knowledge puts a in a stage before b; b → c" in page.inner_text("#conflict")
    assert page.is_disabled("#save-knowledge")
    press(page, "Take a out of the stages")
    pick(page, "b", "d")
    press(page, "Add d → b")
    page.locator("#conflict").get_by_text("Stop requiring b → c").click()
    page.reload()
    kept = Knowledge(**tomllib.loads(saved(page, "#save-knowledge", tmp_path).read_text("utf-8")))
    assert kept == Knowledge(tiers=[["b"]], required=[("c", "d"), ("a", "d"), ("c", "a"), ("d", "b")])


def test_any_name_survives_the_knowledge_file_and_a_path_cannot_become_a_flag(visit, result_of, tmp_path):
    names = "tab\t new\nline \x7f\x07", '"]] # \\u0041 😀'
    page = visit(replace(result_of(Edge(*names)), table="-x.csv", options={"variables": "/home/me/my vars.csv"}))
    click_edge(page, "😀")
    page.locator("#evidence [data-correction]").first.click()
    assert tomllib.loads(saved(page, "#save-knowledge", tmp_path).read_text("utf-8")) == {"required": [list(names)]}
    assert shlex.split(page.text_content("#command"))[2:5] == ["./-x.csv", "--variables", "my vars.csv"]
