"""`causalweave bench` on folders of measured tables."""

import json

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from causalweave.bench import runner
from causalweave.bench.sources.samples import SamplingDesign, draw_sample, open_sources
from causalweave.cli.app import app

pytestmark = pytest.mark.usefixtures("short_chains")
EDGES = "cause,effect\nrain,wet\nhose,wet\nwet,slip\n"
ANSWERS = "a,b,answer\nrain,wet,a->b\nhose,wet,b->a\nwet,slip,a->b\nrain,slip,a->b\n"
"""Two right, one reversed and one false."""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Writes rain → wet ← hose and wet → slip, with the files given."""
    monkeypatch.chdir(tmp_path)
    rain, hose, wet, slip = np.random.default_rng(0).normal(size=(4, 400))
    wet += rain + hose
    table = pd.DataFrame({"rain": rain, "hose": hose, "wet": wet, "slip": slip + wet, "condition": ["x", "y"] * 200})

    def write(name, **files):
        (path := tmp_path / name).mkdir(parents=True)
        table.to_csv(path / "data.csv", index=False)
        for stem, text in files.items():
            (path / f"{stem}.{'json' if stem == 'tiers' else 'csv'}").write_text(text)

    return write


def bench(words):
    return CliRunner().invoke(app, ["bench", *words.split()])


def printed(words):
    outcome = bench(f"{words} --json")
    assert outcome.exit_code == 0, outcome.output
    return json.loads(outcome.stdout)


def test_a_folders_own_answers_are_scored_as_worked_out_by_hand(folder):
    folder("garden", edges=EDGES, answers=ANSWERS)
    _, model, alone = printed("garden --model=table:answers.csv --baseline=model-arrows")["scores"]
    assert (model["network"], model["rows"], model["samples"], model["pairs_asked"]) == ("garden", 400, 1, 6)
    assert (model["f1"], model["link_f1"], model["brier"]) == pytest.approx((4 / 7, 6 / 7, 1 / 6))
    assert model["directions"] == {"reference": 3, "found": 2, "reversed": 1}
    assert (model["sure_links"], alone["expert"], alone["f1"]) == (None, None, 1)
    assert (alone["sure_links"]["count"], alone["sure_links"]["observed"]) == (3, 1)


def test_a_folder_of_folders_gets_a_mean_and_says_what_it_left_out(folder):
    folder("all/complete", edges=EDGES, answers=ANSWERS)
    folder("all/partial", edges="cause,effect\nslip,wet\n", answers=ANSWERS)
    folder("all/tiered", tiers='[["slip"], ["rain", "hose"], ["wet"]]', answers=ANSWERS)
    folder("all/unanswered", edges=EDGES)
    folder("all/unjudged", answers=ANSWERS)
    found = printed("all --model=table:answers.csv --method=pc")
    complete, partial, tiered = found["scores"][1::2]
    assert (complete["f1"], partial["f1"], partial["directions"]["reversed"]) == (1, 0, 1)
    assert (tiered["f1"], tiered["tiers"]) == (None, {"along": 2, "against": 1})
    mean = found["means"][1]
    assert (mean["tables"], mean["expert"], mean["f1"], mean["link_f1"]) == (["complete", "partial"], None, 0.5, 0.75)
    assert mean["directions"] == {"reference": 4, "found": 3, "reversed": 1}
    unanswered, unjudged = found["left_out"]
    assert "unanswered has no answers.csv" in unanswered
    assert "unjudged has no edges.csv or tiers.json" in unjudged
    shown = " ".join(bench("all").stdout.split())
    assert all(text in shown for text in ["Over the 3 tables", "tiered 400 none 2 1", "78% of 9", "unjudged has no"])


def test_a_reference_may_have_cycles_and_then_has_no_sid(folder):
    folder("loop", edges=EDGES + "slip,wet\nslip,slip\n")
    (score,) = printed("loop --method=pc")["scores"]
    assert (score["f1"], score["link_f1"], score["sid"]) == (pytest.approx(6 / 7), 1, None)
    assert score["directions"] == {"reference": 4, "found": 3, "reversed": 0}


@pytest.mark.parametrize("method", ["llm-cd", "nlpscm"])
def test_the_papers_methods_run_on_one_table_with_no_target_and_no_batches(folder, method):
    folder("garden", edges=EDGES)
    helped, alone = printed(f"garden --method={method} --model=simulated:1:0 --seeds=1 --alpha=0.001")["scores"]
    assert (helped["method"], helped["rows"], helped["f1"], helped["prediction"]) == (method, 400, 1, None)
    assert helped["pairs_asked"] > alone["pairs_asked"] == 0


def test_descriptions_and_trust_reach_the_method_and_the_condition_does_not(folder, monkeypatch):
    folder("garden", edges=EDGES, variables="name,description\nrain,Millimetres of rain\n")
    results, run = [], runner.discover
    monkeypatch.setattr(runner, "discover", lambda *a, **k: results.append(run(*a, **k)) or results[-1])
    assert len(printed("garden --trust=data --model=none")["scores"]) == 1
    (result,) = results
    described = {variable.name: variable.description for variable in result.variables}
    assert described == {"hose": "", "rain": "Millimetres of rain", "slip": "", "wet": ""}
    assert result.options["trust"] == "data"


def test_fewer_rows_are_a_random_part_of_the_table_in_its_order(folder):
    folder("garden", edges=EDGES)
    (source,), _ = open_sources(["garden"])
    whole, first, second = (
        draw_sample(source, SamplingDesign(rows=rows), seed).table["rain"]
        for rows, seed in [(9999, 0), (50, 0), (50, 1)]
    )
    assert (len(whole), len(first)) == (400, 50)
    assert list(whole[whole.isin(first)]) == list(first) != list(second)


def test_a_networks_name_wins_over_a_folders(folder):
    folder("asia", edges=EDGES)
    (network, table), _ = open_sources(["asia", "./asia"])
    assert [draw_sample(source, SamplingDesign(rows=10), 0).table.shape[1] for source in (network, table)] == [8, 4]


@pytest.mark.parametrize(
    ("files", "words", "message"),
    [
        ({}, "garden", "has no edges.csv or tiers.json"),
        ({}, "garden/data.csv", "is not a folder"),
        ({}, "./gardn", "is not a folder"),
        ({"edges": "cause,effect\nrainn,wet\n"}, "garden", "row 1: 'rainn' is not a variable of data.csv. Did you"),
        ({"edges": "from,to\nrain,wet\n"}, "garden", "has no column 'cause'"),
        ({"tiers": '["rain", "wet"]'}, "garden", "lists of columns"),
        ({"tiers": '[["rainn"], ["wet"]]'}, "garden", "Did you mean 'rain'"),
        ({"tiers": '[["rain"], ["wet"]]'}, "garden --model=simulated:1", "from which a simulated expert"),
        ({"edges": EDGES}, "garden --model=table:answers.csv", "has no answers.csv"),
        ({"edges": EDGES}, "garden --model=simulated:1:0:0:0", "simulated:0.9:0.15:0.15"),
        ({"edges": EDGES}, "garden --model=none --baseline=pairwise", "need a model"),
        ({"edges": EDGES}, "garden --method=nlpscm --target=wet", "nlpscm has no use for --target"),
        ({"edges": EDGES}, "garden --hide=1", "--hide needs a network"),
        ({"edges": EDGES}, "garden --batches=2", "--batches needs a network"),
        ({}, "simulated:curve", "Did you mean 'curves'"),
    ],
)
def test_what_cannot_be_scored_is_refused_with_the_reason(folder, files, words, message):
    folder("garden", **files)
    outcome = bench(words)
    assert outcome.exit_code == 2
    assert message in " ".join(outcome.stderr.split())
