import pytest

from causalweave.expert.questions import Subject
from causalweave.expert.questions.prior import LatentPrior, read_prior
from causalweave.expert.questions.triplet import read_arrows

CHILDREN = {"V1": Subject("density"), "V2": Subject("quality")}
MEMBERS = dict(zip("XYZ", map(Subject, ["mud", "rain", "slip"]), strict=True))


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


@pytest.mark.parametrize(
    "text",
    [
        '{"arrows": [["Y", "X"], ["X", "Z"]]}',
        '```json\n[["rain", "mud"], ["x", "z"], ["Y", "X"]]\n```',
        '{"arrows": ["Y -> X", {"cause": "X", "effect": "Z"}]}',
        "Answer: Y -> X -> Z.",
        "Y \u2192 X\nX \u2192 Z",
    ],
)
def test_arrows_are_read_in_their_usual_forms(text):
    assert read_arrows(text, MEMBERS) == [("rain", "mud"), ("mud", "slip")]


@pytest.mark.parametrize("text", ['{"arrows": []}', "[]", "None."])
def test_no_arrow_is_an_answer(text):
    assert read_arrows(text, MEMBERS) == []


@pytest.mark.parametrize(
    "text", ["", "X -> Y is false.", '[["X", "W"]]', '[["X", "X"]]', "X -> Y -> Z -> X", '[["X", "Y"], ["Y"', "{}"]
)
def test_prose_strangers_cycles_and_broken_lists_are_unreadable(text):
    assert read_arrows(text, MEMBERS) is None
