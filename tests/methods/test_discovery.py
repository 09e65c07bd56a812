import inspect
import json
import os
import subprocess
import sys
from dataclasses import fields

import numpy as np
import pytest
from truth import categorical_table, linear_table, named_edges, random_dag

from causalweave import InputError, SimulatedExpert, discover
from causalweave.methods.dry_run import dry_run
from causalweave.options import Options

TRUE = named_edges(random_dag(9, 11, np.random.default_rng(0)))
EXPERT = SimulatedExpert(TRUE, accuracy=0.8)


def outcome(frame):
    result = discover(frame, model=EXPERT, seed=3)
    return result.edges, result.dag, result.doubtful, result.expert


@pytest.mark.usefixtures("short_chains")
@pytest.mark.parametrize("gaps", [0, 0.1])
@pytest.mark.parametrize("table", [linear_table, categorical_table])
def test_the_order_of_columns_and_rows_has_no_bearing(table, gaps):
    frame = table(TRUE, 150)
    frame = frame.mask(np.random.default_rng(0).random(frame.shape) < gaps)
    assert outcome(frame.iloc[::-1, ::-1].sample(frac=1, random_state=0)) == outcome(frame)


@pytest.mark.usefixtures("short_chains")
def test_units_have_no_bearing():
    frame = linear_table(TRUE, 150)
    assert outcome(frame * np.geomspace(1e-3, 1e6, frame.shape[1]) + 40) == outcome(frame)


@pytest.mark.usefixtures("short_chains")
def test_the_names_of_categories_have_no_bearing():
    frame = categorical_table(TRUE, 150)
    assert outcome(frame.replace({"level 0": "z", "level 1": "m", "level 2": "a"})) == outcome(frame)


def test_the_thread_count_and_the_hash_seed_have_no_bearing(tmp_path):
    categorical_table(TRUE, 150).to_csv(tmp_path / "rows.csv", index=False)
    (tmp_path / "said.csv").write_text("\n".join(["a,b,answer", *(f"{a},{b},a->b" for a, b in TRUE)]))
    command = [sys.executable, "-m", "causalweave", "discover", "rows.csv", "--model", "table:said.csv", "--json"]
    one, three = (
        subprocess.check_output(command, cwd=tmp_path, env=os.environ | {"NUMBA_NUM_THREADS": n, "PYTHONHASHSEED": n})
        for n in "13"
    )
    assert json.loads(one)["edges"]
    assert one == three


def test_discover_takes_every_option_by_keyword_only():
    _, *keywords = inspect.signature(discover).parameters.values()
    assert {keyword.name for keyword in keywords} == {option.name for option in fields(Options)} | {"progress"}
    assert {keyword.kind for keyword in keywords} == {inspect.Parameter.KEYWORD_ONLY}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "waeve"}, "Did you mean 'weave'"),
        ({"budget": -1}, "budget must be a whole number from 0 up"),
        ({"seed": 1.5}, "seed must be a whole number"),
        ({"base_url": "http://127.0.0.1:1"}, "needs a model"),
    ],
)
def test_a_bad_option_is_refused_by_name(options, message):
    with pytest.raises(InputError, match=message):
        discover("example:asia", **options)


def test_progress_goes_to_the_callback_and_nothing_is_printed(capfd):
    stages = []
    discover(linear_table("ab", 50), progress=lambda stage, done, total: stages.append(stage))
    assert list(dict.fromkeys(stages)) == [
        "Preparing the columns",
        "Searching for the best graph",
        "Sampling graphs",
        "Checking the table",
    ]
    assert capfd.readouterr() == ("", "")


@pytest.mark.usefixtures("short_chains")
def test_a_dry_run_lists_the_pairs_that_the_run_then_asks():
    frame = linear_table(TRUE, 150)
    plan = dry_run(frame, Options(model=EXPERT, budget=12))
    asked = discover(frame, model=EXPERT, budget=12).expert.answers
    assert [(question["a"], question["b"]) for question in plan["questions"]] == [(pair.a, pair.b) for pair in asked]
    assert plan["pairs"] == 12
