import pytest

from causalweave.expert.questions import Subject
from causalweave.expert.questions.prior import LatentPrior, read_prior

CHILDREN = {"V1": Subject("density"), "V2": Subject("quality")}


@pytest.mark.parametrize(
    "text",
    [
        '{"mean": 11, "sd": 2, "correlations": {"V2": 0.4, "V1": -0.5}}',
        'Here:\n```json\n{"Mean": "11", "standard_deviation": 2, "correlations": [-0.5, +0.4],}\n```',
        "{'mean': 11, 'variance': 4, 'correlations': {'Density': -0.5, 'quality': 0.4}}",
        'Not {"mean": 0, "sd": 1}, but {"mean": 11, "std": 2, "V1": -0.5, "V2": 0.4}',
    ],
)
def test_a_prior_is_read_in_its_usual_forms(text):
    assert read_prior(text, CHILDREN) == LatentPrior(11, 2, (-0.5, 0.4))


@pytest.mark.parametrize(
    "fields",
    [
        '"mean": NaN, "sd": 1',
        '"mean": 1, "sd": Infinity',
        '"mean": 1, "sd": 0',
        '"mean": 1, "sd": -1',
        '"mean": 1, "variance": -1',
        '"mean": true, "sd": 1',
        '"mean": 1e300, "sd": 1',
        '"mean": "high", "sd": [1]',
        '"mean": 1',
        '"sd": 1',
    ],
)
def test_a_prior_without_a_usable_mean_and_spread_is_unreadable(fields):
    assert read_prior(f"{{{fields}}}", CHILDREN) is None


@pytest.mark.parametrize(
    ("given", "read"),
    [("[1.2, -1]", (None, -1)), ('{"V2": 0, "V1": NaN}', (None, 0)), ("[0.3]", (None, None)), ("null", (None, None))],
)
def test_a_bad_correlation_costs_only_itself(given, read):
    assert read_prior(f'{{"mean": 0, "sd": 1, "correlations": {given}}}', CHILDREN) == LatentPrior(0, 1, read)
