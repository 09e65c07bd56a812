"""A table among titles and notes, in a text file and on a sheet."""

from datetime import timedelta

import numpy as np
import openpyxl
import pandas as pd
import pytest

from causalweave import InputError
from causalweave.options import ReadOptions
from causalweave.output import as_csv
from causalweave.table.load import load_table
from causalweave.table.readers import delimited
from causalweave.table.readers.files import read_table
from causalweave.table.reading import as_source
from causalweave.table.variables_file import read_declarations

HEADER = ["site", "dose", "weight", "smoker"]
ROWS = [["ab"[row % 2], row * 1.5 + 0.25, 60 + row * row % 17 + 0.5, ["yes", "no", "no"][row % 3]] for row in range(30)]
CLEAN = load_table(pd.DataFrame(ROWS, columns=HEADER))
SUMS = [sum(row[at] for row in ROWS) for at in (1, 2)]
MEANS = [total / 30 for total in SUMS]
NORTH, SOUTH = ([sum(row[at] for row in rows) for at in (1, 2)] for rows in (ROWS[:12], ROWS[12:]))
QUESTIONS = ["Which site?", "What dose?", "Your weight", "Do you smoke?"]

LAYOUTS = {
    "a title": ([["Survey, 2024"], [], HEADER, *ROWS], "1 line above the header ('Survey, 2024')"),
    "settings": ([["Exported", "2024-05-01"], ["Rows", 30], [], HEADER, *ROWS], "2 lines above"),
    "a comment as wide as the table": ([["# by A", "B", "C", "and D"], HEADER, *ROWS], "1 line above"),
    "groups of columns": ([["Place", "Measures", "", "Habits"], HEADER, *ROWS], "1 line above"),
    "units": ([HEADER, ["", "mg", "kg", ""], *ROWS], "below the header ('mg, kg')"),
    "a ruled line": ([HEADER, ["----"] * 4, *ROWS], "below the header"),
    "Qualtrics": ([HEADER, QUESTIONS, [f'{{"ImportId":"QID{x}"}}' for x in range(4)], *ROWS], "descriptions"),
    "totals": ([HEADER, *ROWS, ["Summe", *SUMS, ""]], "below the table ('Summe"),
    "totals with no label": ([HEADER, *ROWS, ["", *SUMS, ""]], "totals of the others"),
    "totals at the top": ([HEADER, ["Everywhere", *SUMS, ""], *ROWS], "first row, whose numbers are the totals"),
    "totals among means": ([HEADER, *ROWS, ["Total (n=30)", SUMS[0], MEANS[1], ""]], "1 line of totals"),
    "subtotals": (
        [
            HEADER,
            *ROWS[:12],
            ["North Total", *NORTH, ""],
            *ROWS[12:],
            ["South Total", *SOUTH, ""],
            ["Total", *SUMS, ""],
        ],
        "2 lines of totals ('North Total",
    ),
    "subtotals above their groups": (
        [HEADER, ["Nord Ergebnis", *NORTH, ""], *ROWS[:12], ["Süd Ergebnis", *SOUTH, ""], *ROWS[12:]],
        "2 lines of totals",
    ),
    "statistics": ([HEADER, *ROWS, ["Min", 0, 60, ""], ["Mean", *MEANS, ""], ["SD", 9, 4, ""]], "3 lines below"),
    "means with no label": ([HEADER, *ROWS, [""] * 4, ["", *MEANS, ""]], "means of the others"),
    "a summary below": (
        [
            HEADER,
            *ROWS,
            [""] * 4,
            ["By site", "", "", ""],
            ["place", "mean dose", "mean weight", ""],
            ["a", 21, 68, ""],
        ],
        "3 lines below the table ('By site')",
    ),
    "a note in two cells": ([HEADER, *ROWS, [], ["Source:", "a survey"]], "1 line below the table"),
    "settings as wide as the table": (
        [["Site", "Leeds", "Operator", "AB"], ["Run", 12, "Heat", 21.5], [], HEADER, *ROWS],
        "2 lines above",
    ),
    "notes": ([HEADER, *ROWS, [], ["Source: a survey"], ["(30 rows)"]], "2 lines below the table"),
    "joined files": ([HEADER, *ROWS[:9], HEADER, *ROWS[9:]], "header where it comes again"),
    "joined files with titles and units": (
        [["May"], HEADER, ["", "mg", "kg", ""], *ROWS[:20], [], ["June"], HEADER, ["", "mg", "kg", ""], *ROWS[20:]],
        "2 lines beside it ('June')",
    ),
}


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name == "hidden" else "visible"
        for row in rows:
            sheet.append(row)
    book.active = len(sheets) - 1
    book.save(path)
    return path


def assert_is_clean(table):
    assert (table.names, table.notices) == (CLEAN.names, ())
    for column, clean in zip(table.columns, CLEAN.columns, strict=True):
        assert column.variable.categories == clean.variable.categories
        np.testing.assert_array_equal(column.values, clean.values)


@pytest.mark.parametrize("form", ["ragged", "padded", "sheet"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_what_is_not_data_is_skipped_and_named(tmp_path, layout, form):
    rows, note = LAYOUTS[layout]
    if form == "sheet":
        path = workbook(tmp_path / "t.xlsx", data=rows)
    else:
        (path := tmp_path / "t.csv").write_text(as_csv(x + [""] * (4 - len(x)) * (form == "padded") for x in rows))
    assert_is_clean(table := load_table(path))
    assert note in " ".join(table.reading.notes)
    assert [x.variable.description for x in table.columns] == (QUESTIONS if layout == "Qualtrics" else [""] * 4)


@pytest.mark.parametrize(
    "rows",
    [
        [["site", "2019", "2020"], *(row[:3] for row in ROWS)],
        [["#", "dose", "weight"], *(row[:3] for row in ROWS)],
        [["site", "", "weight", "smoker"], *ROWS],
        [HEADER, ["c", "NA", "NA", "unsure"], *ROWS[1:]],
        [HEADER, ["a", "", "", ""], *ROWS[1:]],
        [HEADER, *ROWS[1:], ["a", "", "", ""]],
        [HEADER, ["c", "-", "unknown", "unsure"], *ROWS[1:]],
        [HEADER, *ROWS[1:], ["SD", 3.5, 70.5, "no"]],
        [HEADER, *([["Total knee", "Total hip", "Partial"][at % 3], *row[1:]] for at, row in enumerate(ROWS))],
        [["heat", "speed"], *([10 + at % 2 * 10, 1 + at // 2 % 2 * 2] for at in range(28)), [15, 2], [15, 2]],
        [["tea", "milk"], *([["tea", "no"][at % 2], ["milk", "no", "no"][at % 3]] for at in range(30))],
    ],
    ids=[
        *("years", "a hash", "an unnamed column", "a first row of gaps", "a bare first row", "a bare last row"),
        *("a first row of dashes", "a state", "a category named total", "a centre point", "tick boxes"),
    ],
)
def test_an_odd_header_or_row_is_not_taken_for_a_title_or_a_note(tmp_path, rows):
    (tmp_path / "t.csv").write_text(as_csv(rows))
    table = load_table(tmp_path / "t.csv")
    assert (table.names, table.rows, table.reading.notes) == (tuple(filter(None, rows[0])), 30, ())


@pytest.mark.parametrize("separator", ["\t", " ", ","])
def test_row_names_that_r_leaves_out_of_the_header_shift_no_column(tmp_path, separator):
    lines = [[f'"{name}"' for name in HEADER], *([f'"{at}"', *map(str, row)] for at, row in enumerate(ROWS))]
    (tmp_path / "t.txt").write_text("\n".join(map(separator.join, lines)))
    assert_is_clean(load_table(tmp_path / "t.txt"))


def test_a_name_that_comes_twice_gets_a_number(tmp_path):
    (tmp_path / "t.csv").write_text(as_csv([["x", "x_2", "x", "smoker"], *ROWS]))
    assert load_table(tmp_path / "t.csv").names == ("x", "x_2", "x_3", "smoker")


def test_the_one_visible_sheet_with_a_table_is_read_and_named(tmp_path):
    path = workbook(tmp_path / "t.xlsx", hidden=[HEADER, *ROWS[:9]], about=[["Made in May"]], data=[HEADER, *ROWS])
    assert_is_clean(table := load_table(path))
    assert (table.reading.sheet, table.reading.notes) == ("data", ("The sheet 'data' was read.",))
    assert load_table(as_source(path, ReadOptions(sheet="Hidden"))).rows == 9


def test_only_a_sheet_that_the_user_named_is_chosen_again(tmp_path):
    one, two = (
        workbook(tmp_path / "1.xlsx", a=[HEADER, *ROWS]),
        workbook(tmp_path / "2.xlsx", b=[HEADER, *ROWS[:9]], a=[HEADER, *ROWS]),
    )
    assert_is_clean(load_table(as_source(two, earlier=load_table(as_source(one, ReadOptions(sheet="a"))).reading)))
    with pytest.raises(InputError, match="--sheet"):
        load_table(as_source(two, earlier=load_table(one).reading))


def test_several_tables_are_listed_and_a_codebook_among_them_serves_as_the_variables_file(tmp_path):
    codebook = [["Variable", "Meaning"], *([name, f"the {name}"] for name in [*HEADER, "x", "y"])]
    path = workbook(tmp_path / "t.xlsx", data=[HEADER, *ROWS], codebook=codebook)
    with pytest.raises(InputError, match=r"'data', 'codebook'\. Name one with --sheet"):
        load_table(path)
    with pytest.raises(InputError, match=r"no sheet 'dta' for --sheet\. Did you mean 'data'"):
        load_table(as_source(path, ReadOptions(sheet="dta")))
    assert read_declarations(path, HEADER)[0]["dose"].description == "the dose"


@pytest.mark.filterwarnings("error")
def test_a_cell_merged_over_rows_holds_for_each(tmp_path):
    frame = pd.DataFrame(ROWS, columns=HEADER).sort_values("site").set_index(["site", "dose"])
    frame.to_excel(tmp_path / "t.xlsx", startrow=2, startcol=1)
    assert load_table(tmp_path / "t.xlsx").column("site").values.tolist() == [0] * 15 + [1] * 15


@pytest.mark.parametrize(
    ("header", "names"),
    [
        ([["site", "Body", "", "smoker"], ["", "fat", "mass", ""]], ("site", "Body fat", "Body mass", "smoker")),
        ([["", "Before", "After", ""], ["site", "kg", "kg", "smoker"]], ("site", "Before kg", "After kg", "smoker")),
        ([["site", "kg", "kg", "smoker"], ["", "mean", "max", ""]], ("site", "kg mean", "kg max", "smoker")),
        ([["Spectra", "run A", "", ""], ["site", "400", "450", "500"]], ("site", "400", "450", "500")),
        ([[*HEADER, ""]], tuple(HEADER)),
    ],
)
def test_a_header_of_two_rows_or_with_a_stray_cell_names_every_column(tmp_path, header, names):
    (tmp_path / "t.csv").write_text(as_csv([*header, *ROWS]))
    table = load_table(tmp_path / "t.csv")
    assert (table.names, table.rows) == (names, 30)


def test_the_header_that_numpy_writes_is_read(tmp_path):
    np.savetxt(tmp_path / "t.txt", [row[1:3] for row in ROWS], header="dose weight")
    assert load_table(tmp_path / "t.txt").names == ("dose", "weight")


def test_a_survey_with_no_numbers_has_its_questions_as_descriptions(tmp_path):
    (tmp_path / "t.csv").write_text(as_csv([["Q1", "Q2"], QUESTIONS[::3], *(row[::3] for row in ROWS)]))
    table = load_table(tmp_path / "t.csv")
    assert (table.rows, table.column("Q2").variable.description) == (30, "Do you smoke?")


@pytest.mark.parametrize(
    "rows", [[[f"P{at}", *row[1:3]] for at, row in enumerate(ROWS)], [["no", row[3], row[0]] for row in ROWS[1:]]]
)
def test_a_file_with_no_header_gets_a_warning(tmp_path, rows):
    (tmp_path / "t.csv").write_text(as_csv(rows))
    assert "give --header 0" in " ".join(load_table(tmp_path / "t.csv").notices)


def test_a_sheets_durations_are_seconds(tmp_path):
    path = workbook(tmp_path / "t.xlsx", data=[["dose", "wait"], *([x[2], timedelta(days=x[1])] for x in ROWS)])
    assert load_table(path).column("wait").values.tolist() == [86400 * row[1] for row in ROWS]


def saved(folder, form, rows):
    if form == "sheet":
        return workbook(folder / "t.xlsx", data=rows)
    (folder / "t.csv").write_text(as_csv(rows), "utf-8-sig")
    return folder / "t.csv"


@pytest.mark.parametrize("form", ["text", "sheet"])
def test_the_flag_overrules_the_guess_at_the_header(tmp_path, form):
    path = saved(tmp_path, form, [[], ["Site; of", "Leeds", "Operator", "AB"], HEADER, *ROWS])
    assert "give --header" in " ".join(load_table(path).reading.notes)
    assert_is_clean(table := load_table(as_source(path, ReadOptions(header=3))))
    assert (table.reading.header, "1 line above" in " ".join(table.reading.notes)) == (3, True)
    with pytest.raises(InputError, match="nothing on line 1"):
        load_table(as_source(path, ReadOptions(header=1)))
    far = saved(tmp_path, form, [*(["a", "b", "c", "d", at] for at in range(150)), HEADER, *ROWS])
    assert_is_clean(load_table(as_source(far, ReadOptions(header=151))))


@pytest.mark.parametrize("form", ["text", "sheet"])
def test_a_table_with_no_header_gets_numbered_columns(tmp_path, form):
    frame = read_table(as_source(saved(tmp_path, form, ROWS), ReadOptions(header=0))).frame
    assert (list(frame.columns), frame.to_numpy().tolist()) == ([f"column_{at}" for at in (1, 2, 3, 4)], ROWS)


@pytest.mark.parametrize("first", [["c", "maybe", "top", "no"], ["c", "maybe", "top", 7]])
@pytest.mark.parametrize("distinct", [False, True])
def test_text_with_an_unnamed_column_keeps_its_header(tmp_path, first, distinct):
    rows = [[row[0] + "x" * at * distinct, "u" + "x" * at, "v" + "x" * at, row[3]] for at, row in enumerate(ROWS)]
    raw = read_table(saved(tmp_path, "text", [["site", "", "remark", "smoker"], first, *rows]))
    assert (raw.header, len(raw.frame), raw.reading.notes) == (["site", "remark", "smoker"], 31, ())


@pytest.mark.parametrize("form", ["text", "bulk", "sheet"])
@pytest.mark.parametrize(
    "header", [["site", 2019, 2020], [2018, 2019, 2020], ["site", "kg", "kg"], [0.5, "site", "kg"]]
)
def test_a_repeated_header_is_found_whatever_its_names(tmp_path, monkeypatch, form, header):
    monkeypatch.setattr(delimited, "SMALL", 0 if form == "bulk" else 10**6)
    rows = [[at + 0.25, at % 7 + 0.25, at % 11 + 0.25] for at in range(120)]
    raw = read_table(saved(tmp_path, form, [header, *rows[:110], header, *rows[110:]]))
    assert raw.frame.dropna().to_numpy().tolist() == rows


def test_a_second_header_in_another_order_is_refused(tmp_path):
    rows = [row[::3] for row in ROWS]
    with pytest.raises(InputError, match=r"second header among its rows \('smoker', 'site'\)"):
        read_table(saved(tmp_path, "text", [["site", "smoker"], *rows, ["smoker", "site"], *rows]))


@pytest.mark.parametrize("form", ["text", "sheet"])
@pytest.mark.parametrize("last", [["P30"], ["P30", "", "", ""], ["2024-03-01", "", "", ""]])
def test_a_last_row_with_only_an_id_or_a_date_is_named_when_skipped(tmp_path, form, last):
    table = load_table(saved(tmp_path, form, [HEADER, *ROWS, last]))
    assert f"Skipped 1 line below the table ({last[0]!r})." in table.reading.sentences()


@pytest.mark.parametrize("form", ["text", "sheet"])
@pytest.mark.parametrize(
    "end",
    [[["P30", 3.5, 70.5]], [[], ["P30", 3.5, 70.5]], [[""] * 4, ["P29", "lost", "", ""], ["P30", 3.5, 70.5, "no"]]],
)
def test_a_last_row_with_measurements_is_kept(tmp_path, form, end):
    raw = read_table(as_source(saved(tmp_path, form, [HEADER, *ROWS, *end]), ReadOptions(missing="lost")))
    assert raw.frame.iloc[-1].tolist()[:3] == ["P30", 3.5, 70.5]
