import csv
import gzip
import io

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from causalweave import InputError
from causalweave.table.cells import read_cells
from causalweave.table.load import load_table
from causalweave.table.readers.files import read_frame, read_records

FRAME = pd.DataFrame(
    {
        "dose, mg": [0.5, 1.25, None, -3.5, 4.75, 6.5, 7.25, 8.5, 9.75],
        "région": ["north", "south; east", "north", None, "north", "south; east", "north", "Île", "north"],
        "grade": [1, 2, 3, 1, 2, 1, 3, 1, 2],
    }
)
CSV = FRAME.to_csv(index=False, lineterminator="\n")


def assert_is_the_frame(table):
    dose, region, grade = table.columns
    assert table.names == ("dose, mg", "région", "grade")
    np.testing.assert_array_equal(dose.values, FRAME["dose, mg"])
    assert region.variable.categories == ("north", "south; east", "Île")
    assert region.values.tolist() == [0, 1, 0, -1, 0, 1, 0, 2, 0]
    assert grade.variable.categories == ("1", "2", "3")
    assert table.notices == ()


def written(folder, text, name="data.csv"):
    (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder / name


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("t.csv", lambda path: FRAME.to_csv(path, index=False)),
        ("t.tsv", lambda path: FRAME.to_csv(path, index=False, sep="\t")),
        ("t.csv.gz", lambda path: path.write_bytes(gzip.compress(CSV.encode()))),
        ("t.parquet", lambda path: FRAME.to_parquet(path)),
        ("t.xlsx", lambda path: FRAME.to_excel(path, index=False)),
        ("offset.XLSX", lambda path: FRAME.to_excel(path, index=False, startrow=2, startcol=3, engine="openpyxl")),
    ],
)
def test_every_file_format_gives_the_same_table(tmp_path, name, write):
    write(tmp_path / name)
    assert_is_the_frame(load_table(tmp_path / name))


@pytest.mark.parametrize(
    "frame", [FRAME, FRAME.convert_dtypes(), FRAME.convert_dtypes(dtype_backend="pyarrow"), pl.from_pandas(FRAME)]
)
def test_every_kind_of_frame_gives_the_same_table(frame):
    assert_is_the_frame(load_table(frame))


SPELLINGS = {
    "byte-order mark": "\ufeff" + CSV,
    "Windows line ends": CSV.replace("\n", "\r\n"),
    "old Mac line ends": CSV.replace("\n", "\r"),
    "mixed line ends": CSV.replace("\n", "\r\n", 4),
    "UTF-16, as Excel's Unicode text": FRAME.to_csv(index=False, sep="\t", lineterminator="\r\n").encode("utf-16"),
    "no last line end": CSV.rstrip(),
    "blank lines": "\n" + CSV.replace("\n", "\n\n", 2) + "\n\n",
    "a line of spaces": CSV.replace("\n", "\n   \n", 1),
    "bare separators": CSV + ",,\n,,\n",
    "a separator after each line": CSV.replace("\n", ",\n"),
    "all quoted": FRAME.to_csv(index=False, quoting=csv.QUOTE_ALL),
    "bars": FRAME.to_csv(index=False, sep="|"),
    "semicolons and decimal commas": FRAME.to_csv(index=False, sep=";", decimal=","),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_the_way_a_csv_was_saved_changes_nothing(tmp_path, spelling):
    assert_is_the_frame(load_table(written(tmp_path, SPELLINGS[spelling])))


def test_commas_that_line_up_by_chance_do_not_beat_semicolons(tmp_path):
    frame, _ = read_frame(written(tmp_path, "mass, kg;height, m\n70,5;1,75\n80,5;1,85\n"))
    assert frame.to_dict("list") == {"mass, kg": ["70,5", "80,5"], "height, m": ["1,75", "1,85"]}


def test_a_quoted_semicolon_is_no_separator(tmp_path):
    frame, _ = read_frame(written(tmp_path, 'a,"b;c"\n1,"x;y"\n'))
    assert frame.to_dict("list") == {"a": ["1"], "b;c": ["x;y"]}


@settings(max_examples=15)
@given(st.lists(st.text("aAé健 ,;|'\"#[]*\\\n", min_size=1).map(str.strip).filter(bool), min_size=2, unique=True))
def test_any_names_survive_a_csv(tmp_path_factory, names):
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_ALL, lineterminator="\n").writerows([names[:4], range(len(names[:4]))])
    frame, _ = read_frame(written(tmp_path_factory.getbasetemp(), text.getvalue(), "names.csv"))
    assert list(frame.columns) == names[:4]


def test_parquet_keeps_names_that_differ_only_in_case(tmp_path):
    pd.DataFrame({"x": [1], "X": [2], "y_1": [3]}).to_parquet(tmp_path / "t.parquet")
    assert read_frame(tmp_path / "t.parquet")[0].to_dict("list") == {"x": [1], "X": [2], "y_1": [3]}


def test_a_file_name_is_not_a_pattern(tmp_path):
    written(tmp_path, "other,file\n1,2\n", "t1.csv")
    assert_is_the_frame(load_table(written(tmp_path, CSV, "t[1].csv")))


def test_polars_categories_stay_categories_and_nested_cells_are_read():
    frame = pl.DataFrame({"code": pl.Series(list("123456"), dtype=pl.Categorical), "pair": [{"a": 1, "b": 2}] * 6})
    assert [len(column.variable.categories) for column in load_table(frame).columns] == [6, 1]


def test_the_users_frame_is_left_as_it_was():
    frame = FRAME.rename(columns={"grade": " grade "}).set_axis(list("abcdefghi"))
    before = frame.copy()
    assert_is_the_frame(load_table(frame))
    pd.testing.assert_frame_equal(frame, before)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("t.csv", "", "is empty"),
        ("t.csv", "a,b\n1,2\n1,2,3\n", "line 3: more cells than the header's 2"),
        ("t.csv", "a,b\n1,2\n1\n", "line 3: fewer cells"),
        ("t.csv", 'a,b\n1,2\n"1,2\n1,2\n', "line 3: a quote is not closed"),
        ("t.csv", "Report\n" + CSV, "starts with 'Report'"),
        ("t.csv", "Report,,\n" + CSV, "Delete any title"),
        ("t.csv", "sep=,\n" + CSV, "starts with 'sep=,'"),
        ("t.csv", "a,a\n1,2\n", "more than one column named 'a'"),
        ("t.csv", CSV.encode("cp1252"), "which older encoding.*CSV UTF-8"),
        ("t.csv", CSV.encode("utf-16")[:-1], "UTF-16"),
        ("t.csv.gz", gzip.compress(CSV.encode(), mtime=0)[:-9], "could not be read"),
        ("t.csv", b"a,b\n" + b"1,2\n" * 5000 + b"\xe9,2\n", "line 5002.*UTF-8"),
        ("t.parquet", CSV, "as Parquet"),
        ("t.xlsx", CSV, "as a workbook"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_broken_file_is_refused_with_its_name_and_the_cause(tmp_path, name, text, message):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        read_frame(written(tmp_path, text, name))


@pytest.mark.parametrize("path", ["absent.csv", "~no-such-user/t.csv", "x" * 400], ids=len)
def test_a_path_that_leads_nowhere_is_refused(path):
    with pytest.raises(InputError, match="does not exist"):
        read_frame(path)


@pytest.mark.parametrize("data", [np.zeros((9, 2)), pl.from_pandas(FRAME).lazy()])
def test_what_is_not_a_frame_is_refused(data):
    with pytest.raises(InputError, match=f"not {type(data).__name__}"):
        read_frame(data)


def test_an_error_in_a_workbook_of_several_sheets_names_the_one_read(tmp_path):
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        FRAME.head(1).to_excel(book, sheet_name="Notes", index=False)
        FRAME.to_excel(book, sheet_name="Data", index=False)
    with pytest.raises(InputError, match="first sheet, 'Notes'"):
        load_table(tmp_path / "t.xlsx")


def test_typed_records_may_leave_off_their_last_cells(tmp_path):
    path = written(tmp_path, 'Name,Note,Type\nage," in\nyears"\n,,\nsex,,ignore\n')
    assert list(read_records(path, ["name"])) == [
        (f"{path}, row 1", {"name": "age", "note": "in\nyears", "type": ""}),
        (f"{path}, row 3", {"name": "sex", "note": "", "type": "ignore"}),
    ]


PLAIN = ["0", "7", "-12.50", "0.30000000000000004", "1e-05", "2.5E+03", "999999999999999", "", "NA", "nan", "?", "#N/A"]
PLAIN += [" 3", "4.5 "]
OTHER = ["007", "9007199254740993", "1e+30", "1_000", "inf", "1,5", "<5", "yes"]


def test_only_columns_of_plain_numbers_are_read_as_floats(tmp_path):
    columns = {"plain": PLAIN, "2020": PLAIN} | {f"with {cell}": [cell, *PLAIN[1:]] for cell in OTHER}
    path = written(tmp_path, pd.DataFrame(columns).to_csv(index=False))
    frame, _ = read_frame(path, numbers=True)
    assert list(frame.columns) == list(columns)
    assert list(frame.select_dtypes(float).columns) == ["plain"]
    assert read_frame(path)[0]["plain"][2] == "-12.50"


@settings(max_examples=40)
@given(
    st.sampled_from(["x", "2020", "NA", " ", "inf"]),
    st.sampled_from(["", ",\n", "\n"]),
    st.lists(st.sampled_from(PLAIN), min_size=1, max_size=6),
    st.lists(st.sampled_from(OTHER), max_size=1),
)
def test_a_column_means_the_same_as_floats_and_as_text(tmp_path_factory, name, above, plain, other):
    table = pd.DataFrame({"id": "a", "y": "b", name: plain + other}).to_csv(index=False)
    path = written(tmp_path_factory.getbasetemp(), above.replace(",", ",,") + table, "numbers.csv")
    floats, text = (read_frame(path, numbers=numbers)[0] for numbers in (True, False))
    assert list(floats.columns) == list(text.columns)
    ours, theirs = (read_cells(frame.iloc[:, -1]) for frame in (floats, text))
    assert [*ours.distinct[ours.codes[ours.codes >= 0]]] == [*theirs.distinct[theirs.codes[theirs.codes >= 0]]]
    np.testing.assert_array_equal(ours.by_row(), theirs.by_row())
