import json

import pytest
from loopback import choosing
from typer.testing import CliRunner

from causalweave import InputError
from causalweave.bench.runs import table_runs
from causalweave.cli.app import app
from causalweave.options import STEPS, Options

OPTIONS = {"method": "llm-cd", "target": "lung", "model": "simulated:0.9"}


def test_the_ablations_are_the_papers_five():
    runs = {run.variant: Options(**run.options) for run in table_runs(OPTIONS, ablations=True) if run.variant}
    assert {name: [step for step in STEPS if options.runs(step)] for name, options in runs.items()} == {
        "IVS": ["screening"],
        "SC": ["screening", "skeleton"],
        "EO": ["screening", "skeleton", "orientation"],
        "RC": ["screening", "skeleton", "orientation", "cycles"],
        "ITE": ["screening", "skeleton", "orientation", "cycles", "rounds"],
    }


def test_a_step_that_the_user_skips_stays_off_in_every_ablation():
    runs = table_runs(OPTIONS | {"skip": "screening"}, ablations=True)
    assert not any(Options(skip=run.options["skip"]).runs("screening") for run in runs)


@pytest.mark.parametrize(
    ("options", "asked", "message"),
    [
        ({}, {"sweeps": ["sigam=0.1"]}, "Did you mean 'sigma'"),
        ({}, {"sweeps": ["omega=0.1,high"]}, "needs numbers"),
        ({}, {"sweeps": ["omega=0.1,7"]}, "omega must be"),
        ({"method": "pc"}, {"sweeps": ["omega=0.1"]}, "no use for --omega"),
        ({"method": "weave"}, {"ablations": True}, "Add --method llm-cd"),
        ({"model": None}, {"baselines": ["chatpc"]}, "need a model"),
        ({}, {"baselines": ["bfs"]}, "Did you mean 'llm-bfs'"),
    ],
)
def test_a_bad_variant_is_refused_before_any_run(options, asked, message):
    with pytest.raises(InputError, match=message):
        table_runs(OPTIONS | options, **asked)


def test_the_command_scores_every_variant():
    flags = [f"--{name}={value}" for name, value in OPTIONS.items()]
    words = [
        "bench",
        "asia",
        "--seeds=1",
        *flags,
        "--ablations",
        "--baseline=all",
        "--sweep=sigma=0.9,0.01",
    ]
    scores = json.loads(CliRunner().invoke(app, [*words, "--json"]).stdout)["scores"]
    by_name = {score["variant"] or score["method"]: score for score in scores[:-1]}
    assert list(by_name) == [
        "llm-cd",
        "IVS",
        "SC",
        "EO",
        "RC",
        "ITE",
        "sigma=0.9",
        "sigma=0.01",
        "pairwise",
        "llm-bfs",
        "llm-greedy",
        "chatpc",
        "model-arrows",
        "pc-then-obey",
    ]
    assert (
        by_name["sigma=0.9"]["pairs_asked"] > by_name["sigma=0.01"]["pairs_asked"] == by_name["llm-cd"]["pairs_asked"]
    )
    assert (by_name["pairwise"]["pairs_asked"], scores[-1]["expert"]) == (28, None)
    assert all(0.9 < score["prediction"]["majority"] < 1 for score in scores)
    shown = CliRunner().invoke(app, words).stdout
    assert all(name in shown for name in [*by_name, "majority"])


def test_sweeps_of_temperature_and_verb_reach_an_endpoint_and_are_refused_where_they_cannot_matter(serve):
    server = serve(choosing(lambda request: "A."))
    words = ["bench", "asia", "--seeds=1", "--method=llm-cd", "--target=lung", "--skip=screening,rounds"]
    words += ["--sweep=temperature=0.9", "--sweep=verb=leads to"]
    assert CliRunner().invoke(app, [*words, "--model=server:m", f"--base-url={server.url}"]).exit_code == 0
    sent = {(request.body["temperature"], "leads to" in request.prompt) for request in server.requests}
    assert sent == {(0.1, False), (0.9, False), (0.1, True)}
    assert "no use for --temperature" in CliRunner().invoke(app, [*words, "--model=simulated:0.8"]).stderr
