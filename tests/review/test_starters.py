import numpy as np
import pandas as pd
import pytest
from truth import linear_table
from typer.testing import CliRunner

from causalweave import InputError, Knowledge, discover, write_suggested_order, write_variables
from causalweave.cli.app import app
from causalweave.graph.knowledge_files import load_knowledge
from causalweave.table.load import load_table
from causalweave.table.readers.files import read_records

pytestmark = pytest.mark.usefixtures("short_chains")


def mixed_table():
    frame, rng = linear_table("ab bc cd de", 300, seed=2), np.random.default_rng(0)
    return pd.DataFrame(
        {
            "id": range(300),
            "visit": [f"v{n % 200}" for n in range(300)],
            "=dose": frame.a,
            "rating": pd.cut(frame.b, 5, labels=False) - 2,
            "pain": pd.cut(frame.c, 3, labels=["low", "medium", "high"]).astype(str),
            "code": np.array([3, 1, 4, 2])[pd.qcut(frame.d, 4, labels=False)],
            "town": rng.choice(["Bern", "Rome", "Oslo"], 300),
            "smokes": rng.choice(["yes", "no", "y"], 300),
            "constant": 1,
        }
    )


@pytest.mark.parametrize("name", ["v.csv", "v.xlsx"])
def test_the_variables_file_shows_the_types_and_changes_nothing_as_it_stands(tmp_path, name):
    frame, file = mixed_table(), tmp_path / name
    write_variables(frame, file)
    written = pd.DataFrame(row for _, row in read_records(file, ["name"])).set_index("name")
    assert set(written.description) == {""}
    assert written.type[["id", "pain", "town"]].tolist() == ["ignore", "ordinal", "categorical"]
    assert written.order["pain"] == "low | medium | high"
    bare, declared = load_table(frame), load_table(frame, file)
    assert [x.variable for x in declared.columns] == [x.variable for x in bare.columns]
    assert [x.name for x in declared.identifiers] == ["visit"]
    assert any("'smokes'" in notice for notice in declared.notices)


def test_the_command_keeps_descriptions_that_exist_and_replaces_no_file(tmp_path):
    command = ["variables", "example:asia", "--out", str(tmp_path / "v.csv")]
    assert "--variables" in CliRunner().invoke(app, command).stdout.splitlines()[-1]
    assert "smoke,smoking,categorical" in (tmp_path / "v.csv").read_text("utf-8")
    assert CliRunner().invoke(app, command).exit_code == 2


def test_the_suggested_order_follows_the_surest_arrows_and_the_knowledge_and_says_what_it_is(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    odd = 'c "x"\n]'
    linear_table("ab bc cd", 200, alone="e").rename(columns={"c": odd}).to_csv("t.csv", index=False)
    arrows = [("a", "b", 0.9), ("b", odd, 0.9), (odd, "a", 0.6), ("d", "b", 0.9), ("e", "a", 0.45)]
    pd.DataFrame(arrows, columns=["a", "b", "probability"]).assign(answer="yes").to_csv("said.csv", index=False)
    (tmp_path / "known.toml").write_text('required = [["b", "d"]]')
    ran = CliRunner().invoke(app, ["knowledge", "t.csv", "--model", "table:said.csv", "--knowledge", "known.toml"])
    written = load_knowledge("knowledge.toml", ["a", "b", odd, "d", "e"])
    assert written == Knowledge(tiers=[["a"], ["b"], [odd, "d"]], required=[("b", "d")])
    assert (tmp_path / "knowledge.toml").read_text().startswith("# A SUGGESTION")
    assert "d -> b" in ran.stdout
    assert "--knowledge knowledge.toml" in ran.stdout.splitlines()[-1]


def test_no_order_is_suggested_without_an_expert(tmp_path):
    with pytest.raises(InputError, match="--model"):
        write_suggested_order(discover(linear_table("ab", 50), method="pc"), tmp_path / "k.toml")
