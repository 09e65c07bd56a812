import csv
import gzip
import io
import re
import subprocess
import sys
import zipfile
from unittest import mock

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from causalweave import InputError
from causalweave.options import ReadOptions
from causalweave.table.load import load_table
from causalweave.table.readers import delimited, text_file
from causalweave.table.readers.files import read_records, read_table
from causalweave.table.reading import as_source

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
        ("t.csv.zip", lambda path: FRAME.to_csv(path, index=False)),
        ("t.csv.bz2", lambda path: FRAME.to_csv(path, index=False)),
        ("t.tsv.xz", lambda path: FRAME.to_csv(path, index=False, sep="\t")),
        ("text.xls", lambda path: FRAME.to_csv(path, index=False, sep="\t")),
        (
            "workbook.csv",
            lambda path: (
                FRAME.to_excel(path.with_suffix(".xlsx"), index=False) or path.with_suffix(".xlsx").rename(path)
            ),
        ),
        ("t.jsonl", lambda path: FRAME.to_json(path, orient="records", lines=True)),
        ("rows.json", lambda path: FRAME.to_json(path, orient="records")),
        ("columns.json.gz", lambda path: FRAME.to_json(path)),
        ("split.json", lambda path: FRAME.to_json(path, orient="split")),
        ("index.json", lambda path: FRAME.to_json(path, orient="index")),
        ("t.feather", lambda path: FRAME.to_feather(path)),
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
    "Windows-1252": CSV.encode("cp1252"),
    "UTF-16 with no mark": CSV.encode("utf-16-be"),
    "Excel's line for the separator": "sep=|\n" + FRAME.to_csv(index=False, sep="|"),
    "spaces, as R writes them": FRAME.to_csv(index=False, sep=" ", quoting=csv.QUOTE_NONNUMERIC, na_rep="NA"),
    "spaces around quotes": FRAME.to_csv(index=False, quoting=csv.QUOTE_ALL).replace('","', '" , "'),
    "a separator after each row alone": CSV.replace("\n", ",\n").replace(",\n", "\n", 1),
    "each line quoted whole": "".join('"' + x.replace('"', '""') + '"\n' for x in CSV.splitlines()),
    "lines with quotes quoted whole": re.sub('.*".*', lambda x: '"' + x[0].replace('"', '""') + '"', CSV),
    "formulas that keep a cell as text": re.sub(r"(?m)(\d|north)(?=,|$)(?<![.\d]\d)", r'="\1"', CSV),
    "such formulas, quoted": re.sub(r"(?m)(\d)$", r'"=""\1"""', CSV),
    "bars": FRAME.to_csv(index=False, sep="|"),
    "semicolons and decimal commas": FRAME.to_csv(index=False, sep=";", decimal=","),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_the_way_a_csv_was_saved_changes_nothing(tmp_path, spelling):
    assert_is_the_frame(load_table(written(tmp_path, SPELLINGS[spelling])))


def test_commas_that_line_up_by_chance_do_not_beat_semicolons(tmp_path):
    frame = read_table(written(tmp_path, "mass, kg;height, m\n70,5;1,75\n80,5;1,85\n")).frame
    assert frame.to_dict("list") == {"mass, kg": [70.5, 80.5], "height, m": [1.75, 1.85]}


@pytest.mark.parametrize("small", [0, 10**6])
def test_empty_last_cells_may_be_left_off(tmp_path, monkeypatch, small):
    monkeypatch.setattr(delimited, "SMALL", small)
    lines = [f"#{row},{row / 8},{row % 7 + 0.5},{'ab'[row % 2]}" for row in range(30)]
    lines[9], lines[20], lines[-1] = "P9", "#20,2.5,1.5", "\nP29,1.5,2.5"
    raw = read_table(written(tmp_path, "\n".join(["id,x,y,g", *lines])))
    assert raw.frame.notna().sum().tolist() == [30, 29, 29, 27]
    assert raw.reading.notes == (
        "The last cells were absent from 3 lines (first from line 11), and were read as missing.",
    )


def test_a_named_header_settles_that_the_last_column_is_empty(tmp_path):
    raw = read_table(as_source(written(tmp_path, "a,b,note\n1,2\n3,4\n"), ReadOptions(header=1)))
    assert raw.frame.notna().sum().to_dict() == {"a": 2, "b": 2, "note": 0}


def test_a_quote_may_follow_a_backslash(tmp_path):
    frame = read_table(written(tmp_path, 'a,b\n1,"a 5\\" pipe"\n')).frame
    assert frame["b"][0] == 'a 5" pipe'


def test_a_quoted_semicolon_is_no_separator(tmp_path):
    frame = read_table(written(tmp_path, 'a,"b;c"\n1,"x;y"\n')).frame
    assert frame.to_dict("list") == {"a": [1], "b;c": ["x;y"]}


@settings(max_examples=15)
@given(st.lists(st.text("aAé健 ,;|'\"#[]*\\\n", min_size=1).map(str.strip).filter(bool), min_size=2, unique=True))
def test_any_names_survive_a_csv(tmp_path_factory, names):
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_ALL, lineterminator="\n").writerows([names[:4], range(len(names[:4]))])
    frame = read_table(written(tmp_path_factory.getbasetemp(), text.getvalue(), "names.csv")).frame
    assert list(frame.columns) == names[:4]


def test_parquet_keeps_names_that_differ_only_in_case(tmp_path):
    pd.DataFrame({"x": [1], "X": [2], "y_1": [3]}).to_parquet(tmp_path / "t.parquet")
    assert read_table(tmp_path / "t.parquet").frame.to_dict("list") == {"x": [1], "X": [2], "y_1": [3]}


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
        ("t.csv", "a,b\n1,2\n1", "line 3: fewer cells.*cut off"),
        ("t.csv", "a,b, kg\n1,2\n3,4\n", "line 2: fewer cells.*--header"),
        ("t.csv", "a b c\n" + "1 2 3\n" * 9 + "1 3\n", "line 11: fewer cells.*not known which"),
        ("t.csv", "a,b,c\n" + "1,2,x\n" * 9 + "1,x\n1,2,x\n", "line 11: fewer cells.*not known which"),
        ("t.xls", "\n<HTML><table><tr><td>a,b</td></tr></table>", "is a web page"),
        ("t.xls", '<meta charset="utf-8">\n<table>', "is a web page"),
        ("t.csv", 'a,b\n1,2\n"1,2\n1,2\n', "line 3: a quote is not closed"),
        ("t.csv", "a\n1\n2\n", "starts with 'a'"),
        ("t.csv", b"%PDF-1.7\n", "does not hold a table"),
        ("t.csv", "0,0,1\n1,0,1\n", "no header.*--header 0"),
        ("t.rds", CSV, "R's own format"),
        ("t.jsonl", '{"a": 1}\n{"a": }\n', "line 2: it is not valid JSON"),
        ("t.json", "[1, 2]", "not a table"),
        ("t.zip", CSV, "could not be read"),
        ("t.dta", CSV, "as a .dta file"),
        ("t.feather", CSV, "as Feather"),
        ("t.csv", CSV.encode("utf-16")[:-1], "not utf-16 text.*--encoding"),
        ("t.csv.gz", gzip.compress(CSV.encode(), mtime=0)[:-9], "could not be read"),
        ("t.parquet", CSV, "as Parquet"),
        ("t.xlsx", CSV, "as a workbook"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_broken_file_is_refused_with_its_name_and_the_cause(tmp_path, name, text, message):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        read_table(written(tmp_path, text, name))


@pytest.mark.parametrize("path", ["absent.csv", "~no-such-user/t.csv", "x" * 400], ids=len)
def test_a_path_that_leads_nowhere_is_refused(path):
    with pytest.raises(InputError, match="does not exist"):
        read_table(path)


@pytest.mark.parametrize("data", [np.zeros((9, 2)), pl.from_pandas(FRAME).lazy()])
def test_what_is_not_a_frame_is_refused(data):
    with pytest.raises(InputError, match=f"not {type(data).__name__}"):
        read_table(data)


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp1252", "Köln München Gießen"),
        ("cp1250", "Łódź Kraków Gdańsk"),
        ("cp1251", "Москва Казань Омск"),
        ("cp932", "東京 大阪 名古屋"),
    ],
)
def test_an_older_encoding_is_found_and_named_however_late_it_shows(tmp_path, monkeypatch, encoding, words):
    monkeypatch.setattr(text_file, "_SNIFFED", 1000)
    text = "size,city\n" + "1,none\n" * 150 + "".join(f"2,{word}\n" for word in words.split())
    raw = read_table(written(tmp_path, text.encode(encoding)))
    assert (raw.frame["city"][-3:].tolist(), raw.reading.encoding) == (words.split(), encoding)
    assert encoding in raw.reading.notes[0]


def test_a_named_encoding_is_obeyed(tmp_path):
    path = written(tmp_path, CSV.encode("mac_roman"))
    assert_is_the_frame(load_table(as_source(path, ReadOptions(encoding="macintosh"))))
    with pytest.raises(InputError, match=r"not utf-8 text.*--encoding"):
        load_table(as_source(path, ReadOptions(encoding="utf8")))


@pytest.mark.parametrize("flags", [{"encoding": "rot13"}, {"encoding": "windows"}, {"decimal": ";"}, {"header": -1}])
def test_a_flag_that_cannot_be_obeyed_is_refused(flags):
    with pytest.raises(InputError, match=next(iter(flags))):
        ReadOptions(**flags)


def test_sheet_chooses_among_the_files_of_an_archive(tmp_path):
    FRAME.to_excel(tmp_path / "t.xlsx", index=False)
    with zipfile.ZipFile(path := tmp_path / "t.zip", "w") as archive:
        archive.writestr("data/new.csv", CSV)
        archive.writestr("old.csv", "a,b\n")
        archive.writestr("__MACOSX/._old.csv", "")
    with pytest.raises(InputError, match=r"'data/new\.csv', 'old\.csv'\. Name one with --sheet"):
        load_table(path)
    assert_is_the_frame(load_table(as_source(path, ReadOptions(sheet="data/new.csv"))))
    with zipfile.ZipFile(path, "w") as archive:
        archive.write(tmp_path / "t.xlsx", "t.xlsx")
        archive.writestr("README.txt", "About the data")
    assert_is_the_frame(load_table(path))


@pytest.mark.parametrize("form", ["parquet", "feather"])
def test_categories_that_pandas_saved_stay_categories_in_their_order(tmp_path, form):
    medals = pd.Categorical(["silver", "gold", "bronze"] * 20, ["bronze", "silver", "gold"], ordered=True)
    frame = pd.DataFrame({"ward": pd.Categorical(np.arange(60) % 15), "medal": medals, "x": np.arange(60) / 7})
    getattr(frame, f"to_{form}")(tmp_path / f"t.{form}")
    found, expected = ([x.variable for x in load_table(data).columns] for data in (tmp_path / f"t.{form}", frame))
    assert found == expected
    assert (found[0].type, found[1].order) == ("categorical", ("bronze", "silver", "gold"))


def test_a_folder_of_parquet_gets_columns_only_from_the_folders_within_it(tmp_path):
    FRAME.to_parquet(folder := tmp_path / "run=1" / "parts", partition_cols=["grade"])
    frame = read_table(folder).frame
    assert (list(frame.columns), sorted(frame["grade"])) == (list(FRAME.columns), sorted(FRAME["grade"]))


def test_a_plain_csv_needs_no_further_library_and_assumes_nothing(tmp_path):
    script = (
        "import sys; from causalweave.table.load import load_table; assert not load_table(sys.argv[1]).reading;"
        "assert not {'arro3', 'babel', 'chardet', 'duckdb', 'pyreadstat', 'python_calamine'} & {*sys.modules}"
    )
    assert subprocess.run([sys.executable, "-c", script, written(tmp_path, CSV)], check=False).returncode == 0


def test_typed_records_may_leave_off_their_last_cells(tmp_path):
    path = written(tmp_path, 'Name,Note,Type\nage," in\nyears"\n,,\nsex,,ignore\n')
    assert list(read_records(path, ["name"])) == [
        (f"{path}, row 1", {"name": "age", "note": "in\nyears", "type": ""}),
        (f"{path}, row 3", {"name": "sex", "note": "", "type": "ignore"}),
    ]


PLAIN = ["0", "7", "-12.50", "0.30000000000000004", "1e-05", "2.5E+03", "999999999999999", "", "NA", "nan", "?", "#N/A"]
PLAIN += [" 3", "4.5 "]
OTHER = ["007", "9007199254740993", "1e+30", "1_000", "inf", "1,5", "<5", "yes"]


def test_only_columns_that_lose_nothing_are_read_as_floats(tmp_path):
    columns = {"plain": PLAIN, "2020": PLAIN} | {f"with {cell}": [cell, *PLAIN[1:]] for cell in OTHER}
    path = written(tmp_path, pd.DataFrame(columns).to_csv(index=False))
    frame = read_table(path).frame
    assert list(frame.columns) == list(columns)
    assert list(frame.select_dtypes(float).columns) == ["plain", "2020", "with 1,5"]
    assert read_table(path, row_by_row=True, verbatim=["plain"]).frame["plain"][2] == "-12.50"


ODD_LINES = [
    "",
    "  ",
    ";;",
    "1;2",
    "1;2;3;4",
    "1;2;3;",
    "# note",
    "x;y;z",
    '1;"a;b";2',
    '1;"a\nb";2',
    '1;"a;2',
    "Total;;9",
]


@settings(max_examples=40, deadline=None)
@given(st.sampled_from(".,"), st.lists(st.sampled_from([f"{x};u;{x}" for x in PLAIN + OTHER] + ODD_LINES), max_size=4))
def test_a_file_means_the_same_in_bulk_as_line_by_line(tmp_path_factory, mark, odd):
    rows = [f"{row * 0.37:.2f};{'uv'[row % 2]};{row % 3}".replace(".", mark) for row in range(110)]
    path = written(tmp_path_factory.getbasetemp(), "\n".join(["x;y;z", *rows, *odd, *rows[:2], ""]), "numbers.csv")

    def read(small):
        with mock.patch.object(delimited, "SMALL", small):
            try:
                table = load_table(path)
            except InputError as error:
                return re.sub(r"row \d+", "", str(error))
        return [
            (x.variable, np.nan_to_num(x.values, nan=-7).round(9).tolist()) for x in table.columns
        ], table.reading.markers

    assert read(0) == read(10**6)
