import pandas as pd
import pytest

from causalweave import InputError
from causalweave.table.variables_file import Declaration, read_declarations

COLUMNS = ["age", "r\u00e9gion", "income"]
DECLARED = {"age": Declaration("age, in years"), "r\u00e9gion": Declaration("", "categorical")}


def read(folder, text):
    (folder / "v.csv").write_text(text, "utf-8")
    return read_declarations(folder / "v.csv", COLUMNS)


@pytest.mark.parametrize(
    "text",
    [
        'name,description,type\nage,"age, in years",\nr\u00e9gion,,categorical\n',
        'name, description, type\nage, "age,  in\nyears"\nr\u00e9gion, , Categorical\n',
        'Variable,Label,Type\nage,"age, in years",int\nr\u00e9gion,,factor\n',
        'Codebook\n\nname,description,type\nage,"age, in years",\nr\u00e9gion,,binary\n',
        "Type;Name;Description;Unit\n;age;age, in years;y\ncategorical;re\u0301gion;;\n",
        '"","name","description","type"\n"1","AGE ","age, in years",NA\n"2","R\u00e9gion",NA,"categorical"\n',
    ],
)
def test_a_variables_file_is_read_however_it_was_typed(tmp_path, text):
    assert read(tmp_path, text) == (DECLARED, [])


def test_a_mapping_or_a_frame_serves_as_a_file_does():
    mapping = {"age": "age, in years", "r\u00e9gion": {"type": "categorical"}}
    frame = pd.DataFrame({"name": COLUMNS[:2], "description": ["age, in years", None], "type": [None, "categorical"]})
    assert read_declarations(mapping, COLUMNS) == read_declarations(frame, COLUMNS) == (DECLARED, [])


def test_a_file_with_only_a_header_gets_a_notice(tmp_path):
    assert "no rows" in read(tmp_path, "name,description\n")[1][0]


def test_a_name_from_another_table_only_gets_a_notice(tmp_path):
    _, (notice,) = read(tmp_path, "name,description\nage,years\nweight,kg\n")
    assert "'weight', not in the table" in notice


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name,description\nage,years\nincom,pay\n", "'incom'.*Did you mean 'income'"),
        ("name,description\nweight,kg\n", "'weight', which is not a column"),
        ("name,description\nage,years\nage,again\n", "row 2: 'age' is described twice"),
        ("name,type\nage,continous\n", "row 1: 'continous' is not a type. Did you mean 'continuous'"),
        ("name,description,types\nage,years,ignore\n", "Did you mean 'type'"),
        ("name,unit\nage,years\n", "no 'description' or 'type'"),
        ("name,description\n,years\n", "row 1: the name is empty"),
        ("age,years\nincome,pay\n", "no column 'name'"),
        ("name,description\nage,age, in years\n", "line 2: more cells.*quotes"),
    ],
)
def test_a_faulty_variables_file_is_refused_with_its_name_and_the_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=f"v.csv.*{message}"):
        read(tmp_path, text)
