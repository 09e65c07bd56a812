"""Each kind of `--model`, from the option to the result."""

import json
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from loopback import failure, knowing, serving
from typer.testing import CliRunner

from causalweave import InputError, discover
from causalweave.cli.app import app
from causalweave.expert.model_spec import open_expert
from causalweave.options import Options

CHAIN = {("rain", "mud"), ("mud", "slips")}


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """A chain, whose directions the data cannot tell."""
    rng = np.random.default_rng(0)
    rain = rng.normal(size=300)
    mud = rain + rng.normal(size=300)
    slips = np.where(mud + rng.normal(size=300) > 0, "label-often", "label-seldom")
    path = tmp_path_factory.mktemp("data") / "data.csv"
    pd.DataFrame({"rain": rain + 7000, "mud": mud, "slips": slips}).to_csv(path, index=False)
    return path


@pytest.fixture(scope="module")
def first_run(data, tmp_path_factory):
    """One run of the command against a server that stays up."""
    folder = tmp_path_factory.mktemp("run")
    (folder / "variables.csv").write_text("name,description\nmud,depth of mud\n")
    with serving(knowing(CHAIN)) as server:
        options = {"model": "server:m", "base_url": server.url, "cache": folder / "cache", "budget": 7}
        options |= {"variables": folder / "variables.csv", "context": "farm days"}
        env = {"CAUSALWEAVE_API_KEY": "sk-made-up", "no_proxy": "127.0.0.1"}
        outcome = run(data, *flags(options), "--out", folder / "out", "--json", env=env)
        assert outcome.exit_code == 0, outcome.output
        result = json.loads(outcome.stdout)
        yield SimpleNamespace(server=server, options=options, folder=folder, output=outcome.output, result=result)


def flags(options):
    return [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]


def run(*words, env=None):
    return CliRunner().invoke(app, ["discover", *map(str, words)], env=env)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "gpt-4o"}, "openai:NAME"),
        ({"model": "opnai:m"}, "Did you mean 'openai'"),
        ({"model": "openai"}, "openai:NAME"),
        ({"model": "table:"}, "table:FILE"),
        ({"model": "server:m"}, "--base-url"),
        ({"model": "local", "base_url": "http://host.invalid"}, "server:NAME"),
        ({"model": 4}, "not int"),
    ],
)
def test_a_bad_spec_is_refused_with_the_right_form(options, message):
    with pytest.raises(InputError, match=message):
        open_expert(Options(**options), [])


def test_an_endpoint_orients_what_the_data_cannot(first_run):
    assert set(map(tuple, first_run.result["dag"])) == CHAIN
    assert first_run.result["expert"]["calls"] == len(first_run.server.requests) == 6


def test_a_rerun_is_free_needs_no_key_and_gives_the_same_graph(first_run, data):
    again = discover(data, **first_run.options).to_dict()
    assert (again["expert"]["calls"], len(first_run.server.requests)) == (0, 6)
    assert again["edges"] == first_run.result["edges"]


def test_a_table_of_the_same_answers_gives_the_same_graph_as_the_endpoint(first_run, data, tmp_path):
    pd.DataFrame(first_run.result["expert"]["answers"]).to_csv(tmp_path / "answers.csv", index=False)
    assert discover(data, model=f"table:{tmp_path / 'answers.csv'}").to_dict()["edges"] == first_run.result["edges"]


def test_descriptions_are_sent_and_cells_and_labels_are_not(first_run):
    sent = json.dumps([request.body for request in first_run.server.requests])
    assert "depth of mud" in sent
    assert "farm days" in sent
    assert not any(cell in sent for cell in ("label-", "699", "700"))


def test_no_key_or_address_reaches_the_output_or_the_disk(first_run):
    assert first_run.server.requests[0].headers["authorization"] == "Bearer sk-made-up"
    files = [file for file in first_run.folder.rglob("*") if file.is_file()]
    assert {"result.json", "replies.sqlite"} <= {file.name for file in files}
    written = first_run.output.encode() + b"".join(file.read_bytes() for file in files)
    assert b"sk-made-up" not in written
    assert b"127.0.0.1" not in written


def test_a_dry_run_shows_what_a_run_sends_and_touches_nothing(first_run, data, tmp_path):
    plan = json.loads(run(data, *flags(first_run.options | {"cache": tmp_path / "new"}), "--dry-run", "--json").stdout)
    assert (len(first_run.server.requests), list(tmp_path.iterdir())) == (6, [])
    sent = [request.prompt for request in first_run.server.requests]
    assert sorted(question["text"] for question in plan["questions"]) == sorted(sent)


def test_an_endpoints_failure_is_a_message_and_status_1(serve, data):
    outcome = run(data, "--model", "server:m", "--base-url", serve(lambda _: failure(404, "No m.")).url, "--json")
    assert (outcome.exit_code, outcome.stdout) == (1, "")
    assert "No m" in outcome.stderr
