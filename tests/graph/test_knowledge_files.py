import pytest

from causalweave import InputError, Knowledge
from causalweave.graph.knowledge_files import load_knowledge

COLUMNS = ["age", "sex", "blood pressure", "x[1]", "x[2]", "x1"]
SETTINGS = {"tiers": [["age", "sex"], ["blood pressure"]], "forbidden": [["x1", "age"]], "required": [["sex", "x1"]]}
TOML = 'tiers = [["age", "sex"], ["blood pressure"]]\nforbidden = [["x1", "age"]]\nrequired = [["sex", "x1"]]\n'
TETRAD = """// a comment
/knowledge
addtemporal
10 blood.pressure
2  age\tsex

forbiddirect
x1 age

requiredirect
sex x1"""


def load(folder, text):
    (folder / "k.txt").write_bytes(text if isinstance(text, bytes) else text.encode())
    return load_knowledge(folder / "k.txt", COLUMNS)


@pytest.mark.parametrize("text", [TOML, TETRAD], ids=["toml", "tetrad"])
@pytest.mark.parametrize("from_windows", [False, True])
def test_both_formats_give_the_same_knowledge(tmp_path, text, from_windows):
    assert load(tmp_path, "\ufeff" + text.replace("\n", "\r\n") if from_windows else text) == Knowledge(**SETTINGS)


def test_a_mapping_the_thing_itself_or_nothing_will_do():
    assert load_knowledge(SETTINGS, COLUMNS) == load_knowledge(Knowledge(**SETTINGS), COLUMNS) == Knowledge(**SETTINGS)
    assert load_knowledge(None, COLUMNS) == Knowledge()


def test_a_starred_tier_has_no_edges_within_it(tmp_path):
    knowledge = load(tmp_path, "/knowledge\naddtemporal\n1* age\n1 sex\n2 x1 x[1]")
    assert set(knowledge.forbidden) == {("age", "sex"), ("sex", "age")}


def test_a_star_in_a_name_matches_any_text_and_brackets_are_literal(tmp_path):
    knowledge = load(tmp_path, "/knowledge\nforbiddirect\nx[*] x*")
    assert set(knowledge.forbidden) == {("x[1]", "x[2]"), ("x[1]", "x1"), ("x[2]", "x[1]"), ("x[2]", "x1")}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('required = [["agee", "sex"]]', "'agee'.*Did you mean 'age'"),
        ('tier = [["age"]]', "Did you mean 'tiers'"),
        ('required = [["age", "sex"], ["sex", "age"]]', "cycle"),
        ("age -> sex", "Not valid TOML.*line 1"),
        ("/knowledge\naddtemporal\n1 Age", "Did you mean 'age'"),
        ("/knowledge\nforbiddirect\nz* age", r"'z\*', which is not a column"),
        ("/knowledge\nrequiredirect\nage age", "cycle"),
        ("/knowledge\nrequiredirect\nage blood pressure", "Line 3.*full stop"),
        ("/knowledge\n1 age", "Line 2"),
        ("/knowledge\naddtemporal\n1 age\n2 sex\nrequiredirect\nsex age", "cycle"),
        (TOML.encode("utf-16"), "UTF-8"),
    ],
)
def test_a_faulty_file_is_refused_with_its_name_and_the_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=f"k.txt.*{message}"):
        load(tmp_path, text)


@pytest.mark.parametrize(
    ("source", "message"),
    [("absent.toml", "absent.toml could not be read"), ("~no-such-user/k", "could not be read"), ([], "not list")],
)
def test_what_is_not_knowledge_is_refused(source, message):
    with pytest.raises(InputError, match=message):
        load_knowledge(source, COLUMNS)
