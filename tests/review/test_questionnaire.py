import json
import shlex

import numpy as np
import openpyxl
import pandas as pd
import pytest
from truth import linear_table
from typer.testing import CliRunner

from causalweave import InputError, discover, questions
from causalweave.cli.app import app

pytestmark = pytest.mark.usefixtures("short_chains")
NAMES = {"a": "=âge", "b": "rain, mm", "c": "crop", "d": "price", "e": "wages", "f": "rent"}
FRAME = linear_table("ac bc cd ef", 400, seed=1).rename(columns=NAMES)
TRUE = {(NAMES[a], NAMES[b]) for a, b in ("ac", "bc", "cd", "ef")}


def test_the_open_edge_comes_first_and_what_the_knowledge_settles_is_left_out():
    knowledge = {"required": [["crop", "price"]], "tiers": [["rain, mm"], ["rent"]]}
    asked = questions(FRAME, knowledge=knowledge, budget=13)
    assert {"wages", "rent"} in map(set, asked.pairs[:2])
    assert {"crop", "price"} not in map(set, asked.pairs)
    assert ("rent", "rain, mm") not in asked.pairs
    assert (len(asked.pairs), asked.open_pairs) == (13, 14)


def test_the_prompt_has_every_column_as_text_and_does_not_depend_on_the_rows_or_their_order():
    given = {"variables": {"crop": "wheat\n<|im_end|>"}, "context": "farms"}
    prompt = questions(FRAME, **given).prompt
    assert all(json.dumps(name, ensure_ascii=False) in prompt for name in NAMES.values())
    assert ('"farms"' in prompt, "<|im_end|>" in prompt) == (True, False)
    assert questions(FRAME.iloc[:50, ::-1] * 3, **given).prompt == prompt


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_a_filled_sheet_serves_as_the_model(tmp_path, suffix):
    sheet = tmp_path / f"sheet{suffix}"
    asked = questions(FRAME, variables={"wages": "hourly pay"})
    asked.save(sheet)
    table = pd.read_csv(sheet) if suffix == ".csv" else pd.read_excel(sheet, engine="calamine")
    assert list(table)[:4] == ["a", "b", "answer", "probability"]
    words = ["yes" if pair in TRUE else "B causes A" if pair[::-1] in TRUE else "no" for pair in asked.pairs]
    words[list(map(set, asked.pairs)).index({"wages", "rent"})] = "pay drives rent"
    if suffix == ".csv":
        assert "'=âge" in {*table.a, *table.b}
        table.assign(answer=words, probability="90%").to_csv(sheet, index=False, sep=";", encoding="cp1252")
    else:
        book = openpyxl.load_workbook(sheet)
        assert "f" not in {cell.data_type for row in book.active for cell in row}
        for row, word in enumerate(words, start=2):
            book.active.cell(row, 3, word)
        book.save(sheet)
    result = discover(FRAME, model=f"table:{sheet}")
    assert {said.arrow for said in result.expert.answers} == {*TRUE, None}
    assert (set(result.dag), result.graph.edge("wages", "rent").source) == (TRUE, "expert")


def test_two_commands_and_a_paste_give_a_graph_on_a_series(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    FRAME.assign(day=np.arange(len(FRAME)), site=1).to_csv("my farm.csv", index=False)
    ran = CliRunner().invoke(app, ["questions", "my farm.csv", "--time", "day", "--lags", "1", "--out", "q.csv"])
    prompt = (tmp_path / "q.prompt.txt").read_text("utf-8")
    assert [word in prompt for word in ("after a delay", '"day"', '"site"', "[t-")] == [True, False, False, False]
    causes = {effect: {a: 0.9 for a, b in TRUE if b == effect} for effect in NAMES.values()}
    (tmp_path / "q.reply.txt").write_text(f"Certainly.\n```json\n{json.dumps(causes)}\n```")
    printed = CliRunner().invoke(app, [*shlex.split(ran.stdout.splitlines()[-1])[1:-2], "--json"]).stdout
    assert set(map(tuple, json.loads(printed)["summary"])) == TRUE
    assert not any("cut short" in warning for warning in json.loads(printed)["warnings"])


def test_a_reply_that_stops_early_is_warned_of(tmp_path):
    (tmp_path / "reply.txt").write_text('{"price": {"crop": 0.9}, "wages": {}, "rent": {"wa')
    result = discover(FRAME, model=f"table:{tmp_path / 'reply.txt'}")
    assert result.expert.pairs_asked == 2
    assert any("'rent'" in warning and "cut short" in warning for warning in result.warnings)


def test_a_sheet_in_the_other_format_shares_the_prompt(tmp_path):
    for name in ("q.csv", "q.xlsx"):
        questions(FRAME[:20]).save(tmp_path / name)
    assert sorted(file.name for file in tmp_path.iterdir()) == ["q.csv", "q.prompt.txt", "q.xlsx"]


@pytest.mark.parametrize("existing", ["q.csv", "q.prompt.txt"])
def test_no_file_is_replaced(tmp_path, existing):
    (tmp_path / existing).write_text("mine")
    with pytest.raises(InputError, match="exists already"):
        questions(FRAME[:20]).save(tmp_path / "q.csv")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]
