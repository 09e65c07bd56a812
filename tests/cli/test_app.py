import io
import json
import signal
import subprocess
import sys
from dataclasses import fields
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import causalweave
from causalweave.bench.sources.networks import GaussianNode, Network
from causalweave.cli.app import app, main
from causalweave.options import Options


def run(*arguments):
    return CliRunner().invoke(app, arguments, catch_exceptions=False)


@pytest.fixture(autouse=True)
def frame(tmp_path, monkeypatch):
    """data.csv holds rain -> wet <- hose, and a column apart."""
    rain, hose, noise, apart = np.random.default_rng(0).normal(size=(4, 200))
    frame = pd.DataFrame({"rain": rain, "hose": hose, "wet": rain + hose + noise, "coin": apart > 0})
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("FORCE_COLOR", raising=False)
    frame.to_csv("data.csv", index=False)
    Path("answers.csv").write_text("a,b,answer\nrain,wet,a->b\nhose,wet,a->b\n")
    return frame


def test_discover_shows_types_edges_and_that_no_model_was_asked():
    done = run("discover", "data.csv")
    lines = [" ".join(line.split()) for line in done.stdout.splitlines()]
    assert done.exit_code == 0
    assert lines[0].startswith("Analysed: 200 rows of 4 variables from data.csv.")
    assert {"continuous: rain, hose, wet", "categorical: coin (2)"} <= set(lines)
    assert {line[:12] for line in lines if "-->" in line} == {"rain --> wet", "hose --> wet"}
    assert "data alone" in done.stdout


def test_fci_explains_its_marks_and_explain_reads_the_saved_tests():
    done = run("discover", "data.csv", "--method", "fci", "--alpha", "0.01", "--out", "found")
    assert "rain o-> wet" in " ".join(done.stdout.split())
    assert "o->: b does not cause a" in done.stdout
    assert "independent given nothing" in " ".join(run("explain", "found", "rain", "hose").stdout.split())
    misspelt = run("explain", "found", "rain", "hoze")
    assert (misspelt.exit_code, "'hose'" in misspelt.stderr) == (2, True)


def test_json_is_all_of_standard_output_and_equals_the_saved_and_the_python_result():
    printed = json.loads(run("discover", "data.csv", "--json", "--seed", "3", "--out", "new/folder").stdout)
    assert printed == json.loads(Path("new/folder/result.json").read_text())
    assert printed == causalweave.discover("data.csv", seed=3).to_dict()
    assert sorted(printed["dag"]) == [["hose", "wet"], ["rain", "wet"]]
    assert printed["expert"] is None
    sheet = pd.read_csv("new/folder/edges.csv")
    assert sheet[["a", "b"]].to_numpy().tolist() == [[edge["a"], edge["b"]] for edge in printed["edges"]]


def test_the_variables_the_knowledge_and_the_model_reach_the_result():
    Path("v.csv").write_text("name,type\ncoin,ignore\n")
    Path("k.toml").write_text('required = [["wet", "rain"]]')
    flags = ["--variables", "v.csv", "--knowledge", "k.toml", "--model", "table:answers.csv", "--budget", "1"]
    printed = json.loads(run("discover", "data.csv", "--json", *flags).stdout)
    assert printed["set_aside"] == ["coin"]
    assert ["wet", "rain"] in printed["dag"]
    assert (printed["expert"]["model"], printed["expert"]["pairs_asked"]) == ("table:answers.csv", 1)


def test_a_dry_run_lists_the_questions_and_asks_and_writes_nothing(monkeypatch):
    monkeypatch.setattr("causalweave.expert.recorded.RecordedExpert.answer", lambda *_: pytest.fail("It was asked."))
    command = ["discover", "data.csv", "--model", "table:answers.csv", "--budget", "2", "--dry-run", "--out", "out"]
    assert "2 questions about 2 pairs for table:answers.csv. Nothing was sent." in run(*command).stdout
    assert len(json.loads(run(*command, "--json").stdout)["questions"]) == 2
    assert not Path("out").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("discover absent.csv", "absent.csv does not exist"),
        ("discover dirty.csv", "dirty.csv, column 'rain', row 200: '<5'"),
        ("discover example:asai", "Did you mean 'asia'"),
        ("discover data.csv --variables absent.csv", "absent.csv does not exist"),
        ("discover data.csv --knowledge k.toml", "k.toml: The knowledge names 'rian'"),
        ("discover data.csv --model table:absent.csv", "absent.csv does not exist"),
        ("discover data.csv --method waeve", "Did you mean 'weave'"),
        ("discover data.csv --budget -1", "budget must be a whole number"),
        ("discover data.csv --seed x", "--seed"),
        ("discover data.csv --out data.csv", "cannot be used as a folder"),
        ("discover data.csv --dry-run", "--model"),
        ("bench asai", "Did you mean 'asia'"),
        ("bench asia --seeds 0", "--seeds"),
    ],
)
def test_bad_input_exits_with_2_and_names_the_cause_on_standard_error(frame, arguments, message):
    frame.assign(rain=[*frame.rain[:-1], "<5"]).to_csv("dirty.csv", index=False)
    Path("k.toml").write_text('required = [["rian", "wet"]]')
    done = run(*arguments.split(), "--json")
    assert (done.exit_code, done.stdout) == (2, "")
    assert message in done.stderr


def test_a_model_that_fails_exits_with_1(monkeypatch):
    def fail(*_):
        raise causalweave.ExpertError("It is down.")

    monkeypatch.setattr("causalweave.expert.recorded.RecordedExpert.answer", fail)
    done = run("discover", "data.csv", "--model", "table:answers.csv")
    assert (done.exit_code, done.stdout) == (1, "")
    assert "Error: It is down." in done.stderr


def test_names_stay_text_on_screen_and_whole_in_json(frame):
    names = ["[bold]rain[/] :smile:", "hose\x1b[2J", 'wet\u00a0"é"', "[/coin]"]
    frame.set_axis(names, axis="columns").to_csv("odd.csv", index=False)
    shown = run("discover", "odd.csv", "--out", "out").stdout
    assert [shown.count(name) > 0 for name in names] == [True, False, True, True]
    assert r"hose\x1b[2J" in shown
    assert [variable.name for variable in causalweave.Result.load("out").variables] == names


def test_bench_runs_data_alone_beside_the_expert(monkeypatch):
    nodes = {"a": GaussianNode((), 0, (), 1), "b": GaussianNode(("a",), 0, (2,), 1)}
    monkeypatch.setattr("causalweave.bench.sources.networks.load_network", lambda name: Network(name, nodes))
    command = ["bench", "pair", "--rows", "30", "--seeds", "1", "--model", "simulated:1", "--json"]
    scores = json.loads(run(*command).stdout)["scores"]
    assert [(score["expert"], score["rows"], score["pairs_asked"] > 0) for score in scores] == [
        ("simulated:1", 30, True),
        (None, 30, False),
    ]


def test_every_option_is_a_flag():
    shown = run("discover", "--help").stdout
    assert [option.name for option in fields(Options) if f"--{option.name.replace('_', '-')} " not in shown] == []


def test_version_is_the_packages():
    assert run("--version").stdout == f"causalweave {causalweave.__version__}\n"


def test_help_imports_nothing_heavy():
    script = """
import sys
from causalweave.cli.app import app
for command in ([], ["discover"], ["bench"]):
    app([*command, "--help"], standalone_mode=False)
print(sorted({"numpy", "pandas", "numba", "torch", "duckdb", "networkx", "openai"} & set(sys.modules)))
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert done.stdout.count("Usage:") == 3
    assert done.stdout.endswith("\n[]\n")


def test_a_terminal_that_lacks_a_names_letters_still_gets_the_result(frame, monkeypatch):
    frame.rename(columns={"rain": "雨"}).to_csv("odd.csv", index=False)
    terminal = io.TextIOWrapper(io.BytesIO(), "ascii", write_through=True)
    monkeypatch.setattr(sys, "stdout", terminal)
    monkeypatch.setattr(sys, "argv", ["causalweave", "discover", "odd.csv"])
    with pytest.raises(SystemExit, match="0"):
        main()
    assert rb"\u96e8" in terminal.buffer.getvalue()


def test_an_interrupt_says_what_it_waits_for_and_leaves_the_usual_handler(monkeypatch):
    usual = signal.getsignal(signal.SIGINT)
    monkeypatch.setattr("causalweave.methods.discovery.discover", lambda *_, **__: signal.raise_signal(signal.SIGINT))
    done = run("discover", "data.csv")
    assert (done.exit_code, "Ctrl-C again" in done.stderr, signal.getsignal(signal.SIGINT)) == (130, True, usual)


def test_llm_cd_shows_its_changes_its_costs_and_its_prediction(frame):
    Path("answers.csv").write_text("a,b,answer\nrain,wet,a->b\nhose,wet,none\n")
    done = run("discover", "data.csv", "--method=llm-cd", "--target=wet", "--model=table:answers.csv", "--out=found")
    shown = " ".join(done.stdout.split())
    assert "160 rows of 4 variables from data.csv, with 40 more rows held out" in shown
    assert "1 orientation hose, wet removed hose -> wet 0.00" in shown
    assert "orientation 2 0 0 0 $0.0000" in shown
    assert "Predicting wet from rain, on 40 held-out rows: R²" in shown
    assert Path("found/decisions.csv").exists()
    predicted = pd.read_csv(io.StringIO(run("predict", "found", "data.csv").stdout))
    assert predicted["prediction"].corr(frame["rain"]) == pytest.approx(1)


def test_a_predicted_label_stays_text_unless_it_is_a_number(frame):
    frame.assign(wet=np.where(frame["wet"] > 0, "=wet", "-1")).to_csv("data.csv", index=False)
    run("discover", "data.csv", "--method=pc", "--target=wet", "--out=found")
    lines = run("predict", "found", "data.csv").stdout.splitlines()
    assert {line.split(",")[0] for line in lines[1:]} == {"'=wet", "-1"}


def test_predict_copies_an_id_and_warns_beside_its_output(frame):
    run("discover", "data.csv", "--method=pc", "--target=wet", "--out=found")
    Path("new.csv").write_text("id,rain,hose\n007,1,1\n=x,,\n,0,0\n")
    done = run("predict", "found", "new.csv", "--keep=id")
    assert [line.split(",")[0] for line in done.stdout.splitlines()] == ["id", "007", "'=x", ""]
    assert "Warning: new.csv: 1 of 3 rows" in done.stderr
