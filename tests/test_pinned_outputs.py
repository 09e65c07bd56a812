"""A change that is not meant to alter results leaves every figure and key of these runs as it is."""

import json

import pytest
from pinned_runs import PINNED, RUNS, output

EXPECTED = dict(map(json.loads, PINNED.read_text("utf-8").splitlines()))


def roughly(value):
    """Fitted values differ in their last digits between builds of the linear algebra libraries."""
    if isinstance(value, dict):
        return {key: roughly(x) for key, x in value.items()}
    if isinstance(value, list):
        return [roughly(x) for x in value]
    return pytest.approx(value, rel=1e-4, abs=1e-7) if isinstance(value, float) else value


@pytest.mark.parametrize("name", RUNS)
def test_a_seeded_run_gives_the_recorded_json(name):
    assert output(name) == roughly(EXPECTED[name])
