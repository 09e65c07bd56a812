"""benchmarks/page.py, which rewrites the tables of docs/benchmarks.md."""

import re
from importlib import import_module
from pathlib import Path

import pytest

from causalweave.graph.graph import Edge, Graph

ROOT = Path(__file__).parents[2]
TRUE = Graph(tuple("abcde"), (Edge("a", "b"), Edge("b", "d"), Edge("c", "d"), Edge("d", "e")))
"""Only a - b is open in its class."""


@pytest.fixture
def load(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    return import_module


@pytest.mark.parametrize(
    ("edges", "dag", "directed", "by_class"),
    [
        (["a --- b", "b --> d", "c --> d", "d --> e"], None, 7 / 8, 1),
        (["b o-o a", "b o-> d", "d --> c", "a <-> e"], None, 3 / 8, 4 / 8),
        ([], ["ba", "bd", "cd", "de"], 6 / 8, 1),
        ([], ["ab", "bd", "de"], 6 / 7, 2 / 7),
        ([], None, 0, 0),
    ],
)
def test_both_scores_are_as_worked_out_by_hand(load, edges, dag, directed, by_class):
    scoring = load("sections.scoring")
    found = {"edges": [(a, b, mark) for a, mark, b in map(str.split, edges)], "dag": dag}
    assert scoring.directed_f1(found, TRUE) == pytest.approx(directed)
    assert scoring.class_f1(found, TRUE) == pytest.approx(by_class)


def test_a_loss_is_a_lead_over_the_first_entrant_and_a_tie_is_none(load):
    lead = load("sections.losses").lead
    assert lead({"weave": 0.8, "slow": None, "near": 0.81, "best": 0.85}) == "best, by 0.05"
    assert not lead({"weave": 0.8, "equal": 0.8})


def test_a_comparison_shows_the_mean_and_each_kind_that_the_first_entrant_loses(load):
    runs = {
        "won": {"ours": [(1.0, 2), (0.8, 2)], "peer": [(0.2, 1), (0.4, 1)]},
        "lost": {"ours": [(0.5, 4), (0.5, 4)], "peer": [(0.7, 1), (0.7, 1)]},
    }
    assert load("sections.comparison").comparison(runs).splitlines()[2:] == [
        "| **mean of 2 kinds** | 0.70 | 0.50 |",
        "| lost | 0.50 | 0.70 |",
        "| CPU seconds | 3.00 | 1.00 |",
    ]


def test_only_the_named_table_is_replaced(load):
    with_blocks = load("sections.markdown").with_blocks
    page = "Above\n<!-- table: a -->\nold\n\n<!-- end -->\nBetween\n<!-- table: a b -->\nkept\n\n<!-- end -->\n"
    assert with_blocks(page, {"a": r"new \1"}) == page.replace("old", r"new \1")
    with pytest.raises(SystemExit, match="table: a -->"):
        with_blocks(page.replace("<!-- end -->", "", 1), {"a": "new"})


def test_only_a_resumed_run_reuses_measurements_and_a_torn_line_is_measured_again(load, tmp_path):
    notebook, file = load("sections.notebook").Notebook, tmp_path / "notes"
    notebook(file, resume=False).recall("x", lambda: 1)
    file.write_text(file.read_text() + '["y", 2')
    resumed = notebook(file, resume=True)
    assert (resumed.recall("x", lambda: 3), resumed.recall("y", lambda: 4)) == (1, 4)
    assert notebook(file, resume=False).recall("x", lambda: 5) == 5
    assert notebook(file, resume=True).recall("x", lambda: 6) == 5


def test_every_table_of_the_page_has_a_section_and_every_section_a_table(load):
    sections, page = load("page").SECTIONS, (ROOT / "docs/benchmarks.md").read_text("utf-8")
    assert set(re.findall(r"<!-- table: (\S+)", page)) == set(sections)
    assert "\n|" not in re.sub(
        r"<!-- table: .*?<!-- end -->", "", page[page.index("## Simulated flaws") :], flags=re.DOTALL
    )
    for name in sections:
        assert callable(load(f"sections.{name.replace('-', '_')}").blocks)


@pytest.mark.usefixtures("short_chains")
def test_a_section_is_rewritten_in_place_and_one_without_its_files_is_left(load, tmp_path, monkeypatch, capsys):
    page, before = tmp_path / "page.md", (ROOT / "docs/benchmarks.md").read_text("utf-8")
    page.write_text(before, "utf-8")
    monkeypatch.setattr(load("sections.setting").Setting, "sized", lambda _, full, quick: quick)
    assert load("page").main(["measured", "long-study", f"--page={page}", f"--notebook={tmp_path / 'notes'}"]) == 1
    assert "measured is left as it is, since it needs real/auto_mpg/edges.csv" in capsys.readouterr().err
    (above, _), (kept, rest) = (text.split("<!-- table: long-study -->") for text in (before, page.read_text("utf-8")))
    assert kept == above
    assert rest.startswith("\n| after batch |  | 1 | 2 |\n")
