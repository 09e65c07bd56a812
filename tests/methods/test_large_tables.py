from itertools import product

import pytest
from chunking import assert_same_graph, saved, table_of, treat_as_large, with_gaps
from typer.testing import CliRunner

from causalweave import InputError, discover
from causalweave.cli.app import app
from causalweave.methods.dry_run import dry_run
from causalweave.options import Options
from causalweave.stats.chunked import counting
from causalweave.table.chunked import load

pytestmark = pytest.mark.usefixtures("short_chains")
KINDS = ["categorical", "continuous", "mixed"]
METHODS = [{"method": "weave"}, {"method": "pc"}, {"method": "fci"}]


@pytest.fixture(autouse=True)
def _every_file_is_large(monkeypatch):
    treat_as_large(monkeypatch)


@pytest.mark.parametrize(("kind", "options"), [*product(KINDS, METHODS), ("skewed", {"hidden": True})], ids=str)
def test_a_file_in_chunks_gives_the_graph_of_the_frame_in_memory(tmp_path, kind, options):
    frame, stages = table_of(kind), []
    found = discover(saved(frame, tmp_path / "t.parquet"), progress=lambda *step: stages.append(step), **options)
    expected = discover(frame, **options)
    assert ("Reading the table", 2048, 5000) in stages
    assert_same_graph(found, expected)
    assert [warning for warning in found.warnings if "interpolated" not in warning] == list(expected.warnings)
    assert any("interpolated" in warning for warning in found.warnings) == (kind == "skewed")


def test_a_csv_file_gives_the_same_tests_with_their_rows(tmp_path):
    frame = table_of("mixed", 2000)
    found, expected = (discover(data, method="pc") for data in (saved(frame, tmp_path / "t.csv"), frame))
    assert_same_graph(found, expected)
    assert found.to_dict()["tests"] == expected.to_dict()["tests"]


def test_knowledge_and_a_model_bear_on_it_as_in_memory(tmp_path):
    (answers := tmp_path / "answers.csv").write_text("a,b,answer\nb,f,a->b\na,c,a->b\nb,c,a->b\nc,d,a->b\n")
    frame, options = table_of("categorical"), {"model": f"table:{answers}", "knowledge": {"required": [["a", "f"]]}}
    path = saved(frame, tmp_path / "t.parquet")
    found, expected = discover(path, **options), discover(frame, **options)
    assert_same_graph(found, expected)
    assert found.expert.answers == expected.expert.answers
    assert dry_run(path, Options(**options))["pairs"] == found.expert.pairs_asked > 0


@pytest.mark.parametrize("method", ["weave", "pc"])
def test_copies_sums_and_constants_are_treated_as_in_memory(tmp_path, method):
    frame = table_of("mixed").assign(one=1.0, twin=lambda x: x["e"].str.upper(), sum=lambda x: x["a"] + x["d"])
    frame = frame.assign(pounds=(frame["b"] * 2.2).round(3))
    found, expected = (discover(data, method=method) for data in (saved(frame, tmp_path / "t.parquet"), frame))
    assert_same_graph(found, expected)
    assert found.warnings == expected.warnings
    for sign in ("never vary", "rescaled copy", "weighted sum", "matches 'e'"):
        assert sign in " ".join(found.warnings)


@pytest.mark.parametrize(("kind", "options"), list(zip(KINDS, METHODS, strict=True)), ids=str)
def test_with_empty_cells_it_is_the_graph_of_the_complete_rows_and_says_so(tmp_path, kind, options):
    frame = with_gaps(table_of(kind))
    found = discover(saved(frame, tmp_path / "t.parquet"), **options)
    assert_same_graph(found, discover(frame.dropna(), **options))
    assert f"{len(frame.dropna()):,} of its 5,000 rows have no empty cell" in found.warnings[0]


def test_a_file_that_can_be_loaded_is_loaded_for_its_empty_cells_or_a_target(tmp_path, monkeypatch):
    monkeypatch.setattr(load, "LOADABLE_CELLS", 30_000)
    frame = with_gaps(table_of("continuous"))
    path = saved(frame, tmp_path / "t.parquet")
    assert_same_graph(discover(path, method="pc"), discover(frame, method="pc"))
    assert discover(path, method="pc", target="d").prediction.parents == ("c",)


def test_too_few_complete_rows_are_refused_with_the_emptiest_column(tmp_path):
    frame = table_of("continuous").assign(rare=lambda x: x["a"].where(x.index % 50 == 0))
    with pytest.raises(InputError, match=r"only 100 of its 5,000 rows .* 'rare'"):
        discover(saved(frame, tmp_path / "t.parquet"))


@pytest.mark.parametrize(("flags", "named"), [("--target d", "--target"), ("--target d --method llm-cd", "llm-cd")])
def test_what_needs_the_rows_is_refused_by_name(tmp_path, flags, named):
    path = saved(table_of("continuous", 100), tmp_path / "t.parquet")
    outcome = CliRunner().invoke(app, ["discover", str(path), *flags.split()])
    assert outcome.exit_code == 2
    assert f"{named} needs the rows in memory. Give a sample" in " ".join(outcome.stderr.split())


@pytest.mark.parametrize("method", ["weave", "pc"])
def test_sets_too_large_to_count_are_named_and_the_run_goes_on(tmp_path, monkeypatch, method):
    monkeypatch.setattr(counting, "MOST_COUNTS", 18 * 3)
    monkeypatch.setattr(counting, "CACHED_COUNTS", 18 * 3)
    found = discover(saved(table_of("categorical"), tmp_path / "t.parquet"), method=method)
    assert "too many combinations of categories" in found.warnings[-1]
    assert {"c", "e"} <= set(found.graph.neighbours("d"))
