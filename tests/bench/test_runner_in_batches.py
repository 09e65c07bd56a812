import json

import pytest
from typer.testing import CliRunner

from causalweave.bench.baselines.in_batches import BATCH_BASELINES, DATA_ALONE
from causalweave.bench.runs import batch_runs
from causalweave.bench.sources.networks import GaussianNode, Network
from causalweave.cli.app import app
from causalweave.options import StudyOptions

pytestmark = pytest.mark.usefixtures("short_chains")


@pytest.fixture
def bench(monkeypatch):
    """Runs the command on a → b → c, which no data can direct."""
    nodes = {
        name: GaussianNode(tuple(parent), 0, (1,) * len(parent), 1)
        for name, parent in {"a": "", "b": "a", "c": "b"}.items()
    }
    monkeypatch.setattr("causalweave.bench.sources.networks.load_network", lambda name: Network(name, nodes))
    return lambda flags: CliRunner().invoke(app, ["bench", "chain", "--rows=200", "--seeds=1", *flags.split()])


def runs(outcome):
    assert outcome.exit_code == 0, outcome.output
    return json.loads(outcome.stdout)["runs"]


def test_nlpscm_its_ablations_and_every_baseline_are_scored_after_each_batch(bench):
    flags = "--batches=2 --method=nlpscm --model=simulated:1:0 --alpha=0.001 --ablations --baseline=all --json"
    by_name = {run["variant"] or run["method"]: run for run in runs(bench(f"{flags} --sweep=min-count=99"))}
    assert list(by_name) == ["nlpscm", "random selection", "fixed threshold", "min-count=99", *BATCH_BASELINES]
    assert all([batch["number"] for batch in run["batches"]] == [1, 2] for run in by_name.values())
    last = {name: run["batches"][-1] for name, run in by_name.items()}
    assert {name for name, batch in last.items() if batch["f1"] < 1} == {"min-count=99", *DATA_ALONE}
    assert (last["nlpscm"]["sid"], last["fci-vanilla"]["sid"]) == ([0, 0], [0, 6])
    assert (last["fci-vanilla"]["graph"]["pag_shd"], last["fci-vanilla"]["entropy"]) == (2, None)
    assert last["nlpscm"]["entropy"] is not None
    assert [batch["questions"] for batch in by_name["pag-pairwise"]["batches"]] == [3, 0]
    assert (by_name["bfs-correlations"]["questions"], by_name["fci-vanilla"]["expert"]) == (1 + 2 * 3, None)


def test_weave_is_set_beside_the_pooled_rows_and_data_alone(bench):
    helped, pooled, alone = runs(bench("--batches=2 --model=simulated:1:0 --json"))
    assert (pooled["variant"], [batch["number"] for batch in pooled["batches"]]) == ("pooled", [2])
    assert helped["batches"][-1]["dag_f1"] == pooled["batches"][-1]["dag_f1"] == 1
    assert (alone["expert"], alone["questions"], alone["batches"][-1]["f1"]) == (None, 0, 0)
    assert helped["questions"] > 0


def test_the_tables_name_every_run_and_need_no_model(bench):
    shown = bench("--batches=2 --bias=0.5 --baseline=all").stdout
    assert "chain, 2 batches of 200 rows, bias 0.5, no model" in shown
    assert all(shown.count(name) == 2 for name in ["weave", "pooled", *DATA_ALONE])


def test_the_ablations_and_sweeps_change_one_setting_each():
    flags = {"method": "nlpscm", "model": "simulated:1"}
    plain, *others = (vars(StudyOptions(**run.options)) for run in batch_runs(flags, True, ["weights=1:0:2.5"]))
    changes = [dict(other.items() - plain.items()) for other in others]
    assert changes == [{"selection": "random"}, {"threshold": 5}, {"weights": "1,0,2.5"}]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--bias=1", "Add --batches"),
        ("--baseline=ils-csl", "Add --batches"),
        ("--batches=2 --method=pc", "does not learn in batches"),
        ("--batches=2 --target=a --omega=0.1", "no use for --target, --omega"),
        ("--batches=2 --ablations", "Add --method nlpscm"),
        ("--batches=2 --baseline=ils-csl", "needs a model"),
        ("--batches=2 --baseline=chatpc", "no baseline 'chatpc' with --batches"),
        ("--batches=2 --sweep=balance=0.1", "no use for --balance"),
        ("--batches=2 --sweep=balanse=0.1", "Did you mean 'balance'"),
        ("--batches=2 --sweep=threshold=0.5", "needs whole numbers"),
        ("--batches=2 --sweep=weights=1,1,1", "with colons"),
    ],
)
def test_flags_that_do_not_go_together_are_refused(bench, flags, message):
    outcome = bench(flags)
    assert outcome.exit_code == 2
    assert message in " ".join(outcome.stderr.split())
