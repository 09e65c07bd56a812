import json
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from by_hand import result_of
from matplotlib.image import imread
from truth import linear_table
from typer.testing import CliRunner

from causalweave import Edge, Graph, Study, effect
from causalweave.cli.app import app

FRAME = linear_table("zx zy xy", 200)


def run(line):
    return CliRunner().invoke(app, shlex.split(line), catch_exceptions=False)


def store(result, name):
    Path(name).write_text(json.dumps(result.to_dict()))


@pytest.fixture(autouse=True)
def _a_result_and_its_rows(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("FORCE_COLOR", raising=False)
    FRAME.to_csv("rows.csv", index=False)
    store(result_of("z-->x z-->y x-->y", FRAME), "r.json")


def test_effect_names_its_set_and_its_json_is_python_s_answer():
    assert "Adjusted for z;" in run("effect r.json rows.csv --cause x --outcome y").stdout
    printed = json.loads(run("effect r.json rows.csv --cause x --outcome y --json").stdout)
    assert printed == effect(result_of("z-->x z-->y x-->y", FRAME), "rows.csv", cause="x", outcome="y").to_dict()
    assert printed["interval"][0] < printed["estimate"] < printed["interval"][1]
    assert printed["adjusted_for"] == ["z"]


def test_a_study_s_folder_is_a_result_and_not_identified_is_an_answer_and_no_error():
    Study("study", method="nlpscm").update(FRAME)
    done = run("effect study rows.csv --cause x --outcome y --json")
    assert done.exit_code == 0
    assert [json.loads(done.stdout)[key] for key in ("estimate", "interval", "adjusted_for")] == [None, None, []]


def test_what_if_draws_both_distributions_and_writes_each_row():
    done = run("what-if r.json rows.csv --shift x=1 --outcome y --plot p.png --rows each.csv --json")
    each = pd.read_csv("each.csv")
    np.testing.assert_allclose(each.counterfactual - each.observed, json.loads(done.stdout)["change"])
    pixels = np.rint(imread("p.png")[..., :3] * 255)
    assert (pixels == (0, 0x72, 0xB2)).all(axis=-1).sum() > 1000
    assert (np.abs(pixels - 203) <= 1).all(axis=-1).sum() > 10_000


def test_names_and_categories_stay_text_on_screen_in_the_plot_and_in_the_sheet():
    cause, outcome = "a=[red]", r"$\oops$"
    frame = pd.DataFrame({cause: np.where(FRAME.x > 0, "b=1", "c"), outcome: np.where(FRAME.y > 0, "=A1", "$_$")})
    frame.to_csv("odd.csv", index=False)
    store(result_of(Graph([cause, outcome], [Edge(cause, outcome, "-->")]), frame), "odd.json")
    done = run(f"what-if odd.json odd.csv --set '{cause}=b=1' --outcome '{outcome}' --plot p.svg --rows each.csv")
    assert done.stdout.startswith("What if a=[red] had been b=1")
    assert f"<!-- {outcome} -->" in Path("p.svg").read_text()
    assert set(pd.read_csv("each.csv").observed) == {"'=A1", "$_$"}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("effect r.json example:asia --cause x --outcome y", "example:asia has no column 'x'"),
        ("effect rows.csv r.json --cause x --outcome y", "holds no graph"),
        ("what-if r.json rows.csv --outcome y --set x", "COLUMN=VALUE"),
        ("what-if r.json rows.csv --outcome y --set x=1 --set x=2", "given twice"),
        ("what-if r.json rows.csv --outcome y --set x=1 --plot rows.csv", "no kind of picture"),
        ("what-if r.json rows.csv --outcome y --set x=1 --rows rows.csv", "exists already"),
    ],
)
def test_bad_input_exits_with_2_and_leaves_the_table_alone(line, message):
    before, done = Path("rows.csv").read_bytes(), run(line)
    assert (done.exit_code, done.stdout, Path("rows.csv").read_bytes()) == (2, "", before)
    assert message in " ".join(done.stderr.split())
