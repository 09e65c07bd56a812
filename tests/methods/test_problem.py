import numpy as np
import pandas as pd
import pytest

from causalweave import InputError
from causalweave.methods.problem import load_problem
from causalweave.options import Options

FRAME = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 3)), columns=["z", "a", "m"])


def test_columns_take_part_in_the_order_of_their_names():
    problem = load_problem(FRAME, Options())
    assert (problem.names, problem.table.names) == (["a", "m", "z"], ("z", "a", "m"))
    assert (problem.expert, problem.warnings) == (None, ())


def test_constant_and_empty_columns_stay_in_the_table_but_take_no_part():
    problem = load_problem(FRAME.assign(one=1.0, void=None), Options())
    assert problem.names == ["a", "m", "z"]
    assert problem.table.names[-2:] == ("one", "void")
    assert "'one', 'void'" in problem.warnings[0]


def test_a_table_in_which_nothing_varies_is_refused():
    with pytest.raises(InputError, match="No column of the table varies"):
        load_problem(FRAME * 0, Options())


def test_a_column_set_aside_may_be_in_a_tier_but_not_in_a_required_edge():
    frame = FRAME.assign(id=range(30))
    assert "'id' looks like an ID" in load_problem(frame, Options(knowledge={"tiers": [["id"], ["a"]]})).warnings[0]
    with pytest.raises(InputError, match="'id', a column that was set aside"):
        load_problem(frame, Options(knowledge={"required": [["id", "a"]]}))


def test_a_knowledge_file_with_nothing_in_it_gets_a_warning(tmp_path):
    (tmp_path / "k.toml").touch()
    assert "k.toml holds no tiers" in load_problem(FRAME, Options(knowledge=tmp_path / "k.toml")).warnings[0]


def test_a_question_carries_the_descriptions_and_the_context():
    question = load_problem(FRAME, Options(variables={"z": "last"}, context="letters")).question(2, 0)
    assert (question.a.name, question.a.description, question.b.name) == ("z", "last", "a")
    assert question.context == "letters"


def test_only_a_model_that_reads_descriptions_is_said_to_lack_them(monkeypatch):
    monkeypatch.setattr("causalweave.methods.problem.open_expert", lambda *_: object())
    (warning,) = load_problem(FRAME, Options(model="local", variables={"z": "last"})).warnings
    assert "only the names of 'a', 'm'" in warning
    assert load_problem(FRAME, Options(model="table:answers.csv")).warnings == ()


def test_an_example_brings_descriptions_and_a_context_that_the_user_may_replace():
    example = load_problem("example:asia", Options())
    assert example.options.context
    assert all(column.variable.description for column in example.columns)
    own = load_problem("example:asia", Options(context="mine", variables={"smoke": "puffs"}))
    assert own.options.context == "mine"
    assert {column.variable.description for column in own.columns} == {"puffs", ""}


def test_the_diabetes_example_brings_its_order_in_time_unless_other_knowledge_is_given():
    assert load_problem("example:diabetes", Options()).knowledge.tiers[-1] == ("progression",)
    assert not load_problem("example:diabetes", Options(knowledge={})).knowledge
