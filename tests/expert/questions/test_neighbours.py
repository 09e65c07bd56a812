import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from causalweave.expert.questions import Subject
from causalweave.expert.questions.neighbours import numbered, read_columns

SHOWN = numbered([Subject("smoke", "smoking"), Subject("air_quality"), Subject("age")])
ASKED = Subject("lung")


def read(text, shown=SHOWN):
    return read_columns(text, "causes", shown, ASKED)


@pytest.mark.parametrize(
    "text",
    [
        '{"causes": {"V1": 0.9, "V2": 0.4}}',
        'Smoking [1] is known.\n```json\n{"causes": {"V1": 0.9, "V2": 0.4,}}\n```\nI hope that helps.',
        '{"causes": {"V3": 1}} On reflection: {"causes": {"V1": 0.9, "V2": 0.4}}',
        '{"reason": "It is known.", "Direct_Causes": {"v1": "0.9", "v2": "40%"}}',
        "{'SMOKE': 90, 'Air quality': 40}",
        '{"causes": {"V1 (smoke)": 0.9, "V2: air_quality": {"probability": 0.4}, "X": 1, "lung": 1}}',
        '{"causes": [{"label": "V1", "probability": 0.9}, {"name": "air_quality", "confidence": 0.4}]}',
        '{"causes": [["smoking", 0.9], {"V2": 0.4}]}',
        '{"causes": {"chest_xray": 0.05, "smoking": 0.9, "air_quality": 0.4}}',
        "{causes: {V1: 0.9, V2: 0.4}}",
        "The direct causes are:\n- **V1**: 0.9\n- air_quality (40%)",
        "V1: 0.9, V2: 0.4",
    ],
)
def test_a_list_is_read_as_models_write_it(text):
    assert read(text) == pytest.approx({"smoke": 0.9, "air_quality": 0.4})


@pytest.mark.parametrize("text", ['{"causes": ["V1", "age"]}', '["V1", "V3"]', "V1, V3", "1. smoke\n2. Age"])
def test_a_column_named_without_a_probability_is_a_whole_vote(text):
    assert read(text) == {"smoke": 1, "age": 1}


@pytest.mark.parametrize(
    "text", ['{"causes": {}}', 'None do. {"causes": []}', "```json\n{}\n```", "[]", "None.", '{"causes": "none"}']
)
def test_an_empty_list_is_an_answer(text):
    assert read(text) == {}


@pytest.mark.parametrize(
    "text",
    [
        "",
        "A",
        "I cannot tell.",
        "Unknown",
        "V1 does not cause X.",
        "These do not cause X:\nV1\nV2",
        '{"causes": null}',
        '{"error": "too hard"}',
        '{"causes": {"LABEL": 0.9}}',
        '{"causes": {"V1": 0.9, "V7": 0.8}}',
        '{"causes": {"V1 (age)": 0.9}}',
        '{"causes": {"V1": "high"}}',
        '{"causes": [{"label": "smoking", "p": 0.9}, {"label": "smoke", "p": 0.0}]}',
        '{"causes": {"V1": -0.9}}',
        '{"causes": {"V1": NaN}}',
        '{"causes": {"V1": 8, "V2": 3}}',
        '{"causes": {"V1": 0.9, "V2": 40}}',
        '{"causes": {"chest_clinic": 0.01}}',
        '{"causes": {"X": 1}}',
        '{"effects": {"V1": 0.9}}',
        '{"not_causes": {"V1": 0.9}}',
        '{"causes": {V1: high}, "notes": []}',
        '{"causes": [{"V1": 0.9}, {"V2": 0.',
        '{"V1": 0.9}\n{"V2": 0.8}',
    ],
)
def test_what_is_unclear_is_neither_a_guess_nor_a_denial(text):
    assert read(text) is None


def test_a_label_is_never_another_columns_name():
    shown = numbered([Subject("v2"), Subject("V1")], Subject("VV1"))
    assert read('{"causes": {"V1": 0.7, "VVV1": 0.2}}', shown) == {"V1": 0.7, "v2": 0.2}


def test_names_that_differ_only_in_case_or_sign_must_be_written_exactly():
    shown = numbered([Subject("C"), Subject("C++"), Subject("x"), Subject("none")])
    assert read('{"causes": {"C++": 0.7, "x": 0.2}}', shown) == {"C++": 0.7, "x": 0.2}
    assert [read(text, shown) for text in ('{"causes": {"c": 0.7}}', "none", '{"causes": {"X": 1}}')] == [None] * 3


@given(st.dictionaries(st.sampled_from(list(SHOWN)), st.floats(0, 1)))
def test_a_list_in_the_form_asked_for_comes_back_unchanged(said):
    assert read(json.dumps({"causes": said})) == {SHOWN[label].name: number for label, number in said.items()}


@given(
    st.lists(st.sampled_from([*'{}[]",:\n %-', '"causes"', '"V1"', "age", "0.5", "70", "1e999", "null"])).map("".join)
)
def test_any_reply_gives_probabilities_of_shown_columns_or_nothing(text):
    named = read(text) or {}
    assert set(named) <= {"smoke", "air_quality", "age"}
    assert all(0 <= number <= 1 for number in named.values())
