import re
from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from causalweave import InputError, Knowledge
from causalweave.graph import knowledge_files
from causalweave.graph.knowledge_files import as_toml, load_knowledge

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


def load(folder, text, columns=COLUMNS):
    (folder / "k.txt").write_bytes(text if isinstance(text, bytes) else text.encode())
    return load_knowledge(folder / "k.txt", columns)


@pytest.mark.parametrize("text", [TOML, TETRAD], ids=["toml", "tetrad"])
@pytest.mark.parametrize(("encoding", "end"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def test_both_formats_give_the_same_knowledge(tmp_path, text, encoding, end):
    assert load(tmp_path, text.replace("\n", end).encode(encoding)) == Knowledge(**SETTINGS)


@pytest.mark.parametrize("text", [TOML, TETRAD], ids=["toml", "tetrad"])
def test_a_name_in_another_letter_case_is_its_column(tmp_path, text):
    assert load(tmp_path, text.replace("age", "AGE").replace("blood", "Blood")) == Knowledge(**SETTINGS)


@pytest.mark.parametrize("text", ['tiers = [["co"]]', "/knowledge\naddtemporal\n1 a.b"])
def test_a_name_that_two_columns_could_be_is_refused(tmp_path, text):
    with pytest.raises(InputError, match="not a column"):
        load(tmp_path, text, ["Co", "CO", "a b", "A b"])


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
        ("/knowledge\naddtemporal\n1 aeg", "Did you mean 'age'"),
        ("/knowledge\nforbiddirect\nz* age", r"'z\*', which is not a column"),
        ("/knowledge\nrequiredirect\nage age", "cycle"),
        ("/knowledge\nrequiredirect\nage blood pressure", "Line 3.*full stop"),
        ("/knowledge\n1 age", "Line 2"),
        ("/knowledge\naddtemporal\n1 age\n2 sex\nrequiredirect\nsex age", "cycle"),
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


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "addtemporal\n0*- age sex\n1 x1\n2 x[1]",
            {
                "tiers": [["age", "sex"], ["x1"], ["x[1]"]],
                "forbidden": [["age", "sex"], ["age", "x[1]"], ["sex", "age"], ["sex", "x[1]"]],
            },
        ),
        (
            'forbiddengroup\nage sex\n"blood pressure"\nrequiredgroup\nage\nx1 sex',
            {
                "forbidden": [["age", "blood pressure"], ["sex", "blood pressure"]],
                "required": [["age", "x1"], ["age", "sex"]],
            },
        ),
        ('requiredirect\nage "blood pressure"', {"required": [["age", "blood pressure"]]}),
        ("tierstructure Second\n1 age\n2 sex", {"forbidden": [["sex", "age"]]}),
    ],
    ids=["only the next tier", "groups", "quotes", "further tiers"],
)
def test_the_rest_of_tetrads_format_is_read(tmp_path, text, expected):
    assert load(tmp_path, f"/knowledge\n{text}") == Knowledge(**expected)


def test_tetrads_names_may_have_commas_between_them(tmp_path):
    text = '/knowledge comma\naddtemporal\n1 "a, b", c d\n2 é\nrequiredirect\nc d,é'
    expected = Knowledge(tiers=[["a, b", "c d"], ["é"]], required=[["c d", "é"]])
    assert load(tmp_path, text.encode("cp1252"), ["a, b", "c d", "é"]) == expected


def test_a_group_of_causes_with_no_effects_is_refused(tmp_path):
    with pytest.raises(InputError, match="no line of effects"):
        load(tmp_path, "/knowledge\nforbiddengroup\nage sex\nrequiredirect\nage x1")


def test_a_file_past_the_limit_is_refused(tmp_path):
    with pytest.raises(InputError, match="over 5 MB"):
        load(tmp_path, "#" * (knowledge_files.MOST_BYTES + 1))


@pytest.mark.parametrize("lines", ["forbiddirect\n* *", "addtemporal\n1* *"])
def test_stars_that_stand_for_too_many_edges_are_refused(tmp_path, lines):
    with pytest.raises(InputError, match="more than 1,000,000 edges"):
        load(tmp_path, f"/knowledge\n{lines}", [f"x{number}" for number in range(1001)])


@st.composite
def consistent(draw, names):
    """Columns, and knowledge that agrees with their order."""
    columns = draw(st.lists(names, min_size=2, max_size=6, unique=True))
    cut = draw(st.integers(1, len(columns) - 1))
    pairs = st.lists(st.sampled_from(list(combinations(columns, 2))), max_size=3)
    forbidden = [pair[::-1] for pair in draw(pairs)]
    return columns, Knowledge(tiers=[columns[:cut], columns[cut:]], forbidden=forbidden, required=draw(pairs))


@given(consistent(st.text(st.characters(codec="utf-8"), min_size=1, max_size=5) | st.just("a\n/knowledge\nb")))
def test_any_names_survive_toml(tmp_path_factory, case):
    columns, knowledge = case
    assert load(tmp_path_factory.getbasetemp(), as_toml(knowledge), columns) == knowledge


@given(consistent(st.lists(st.text("aé1[]?\\-", min_size=1, max_size=3), min_size=1, max_size=2).map(" ".join)))
def test_any_names_without_a_star_survive_tetrads_format(tmp_path_factory, case):
    columns, knowledge = case

    def lines(lists):
        return [" ".join(name.replace(" ", ".") for name in names) for names in lists]

    tiers = [f"{number} {names}" for number, names in enumerate(lines(knowledge.tiers))]
    edges = ["forbiddirect", *lines(knowledge.forbidden), "requiredirect", *lines(knowledge.required)]
    text = "\n".join(["/knowledge", "addtemporal", *tiers, *edges])
    assert load(tmp_path_factory.getbasetemp(), text, columns) == knowledge


@given(st.sampled_from([TOML, TETRAD]), st.data())
def test_a_damaged_file_is_refused_by_name_or_speaks_only_of_the_columns(tmp_path_factory, text, data):
    pieces = re.split(r"(\W)", text)
    damage = st.sampled_from([*pieces, "*", "[", "{}", "1e9", "9" * 5000, "\0", "\u2028", "٣"])
    for at in data.draw(st.lists(st.integers(0, len(pieces) - 1), min_size=1, max_size=3)):
        pieces[at] = data.draw(damage)
    try:
        knowledge, refusal = load(tmp_path_factory.getbasetemp(), "".join(pieces)), "k.txt"
    except InputError as error:
        knowledge, refusal = Knowledge(), str(error)
    assert "k.txt" in refusal
    assert {name for lists in knowledge.to_dict().values() for names in lists for name in names} <= set(COLUMNS)
