import json

import pytest
from loopback import sampled
from truth import linear_table
from typer.testing import CliRunner

from causalweave.cli.app import app


@pytest.mark.usefixtures("short_chains")
@pytest.mark.parametrize("method", ["weave", "nlpscm"])
def test_a_dry_run_prices_a_batchs_questions_and_sends_and_stores_nothing(tmp_path, serve, monkeypatch, method):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CAUSALWEAVE_PRICE", "1,2")
    server = serve(sampled(["ab", "cd"]))
    for seed in range(2):
        linear_table("ab cd", 300, seed).to_csv(f"{seed}.csv", index=False)

    def update(*words):
        return json.loads(CliRunner().invoke(app, ["update", "study", *words, "--json"]).stdout)

    flags = "--method", method, "--model", "server:m", "--base-url", server.url, "--budget", "2"
    plan = update("0.csv", *flags, "--dry-run")
    assert (len(plan["questions"]), server.requests, (tmp_path / "study").exists()) == (2, [], False)
    assert plan["estimate"]["cost"] > 0
    update("0.csv", *flags)
    assert plan["questions"][0]["text"] in [request.prompt for request in server.requests]
    stored, sent = (tmp_path / "study" / "study.sqlite").read_bytes(), len(server.requests)
    assert (len(update("1.csv", "--dry-run")["questions"]), update("0.csv", "--dry-run")["questions"]) == (2, [])
    assert ((tmp_path / "study" / "study.sqlite").read_bytes(), len(server.requests)) == (stored, sent)
