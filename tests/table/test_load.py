from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from causalweave import InputError
from causalweave.table.limits import MOST_COLUMNS
from causalweave.table.load import load_table

ROWS = 60
X, Y = np.random.default_rng(0).normal(size=(2, ROWS))


def table_with(cells, name="c", declared=None):
    frame = pd.DataFrame({name: cells, "x": X, "y": Y})
    return load_table(frame, declared and {name: {"type": declared}})


def column_of(cells, **options):
    table = table_with(cells, **options)
    assert table.set_aside == ()
    return table.columns[0]


def labels(column):
    return [None if code < 0 else column.variable.categories[code] for code in column.values]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (pd.array([1, 2, None] * 20, "Int64"), ["1", "2", None]),
        (pd.array([True, False, None] * 20, "boolean"), ["True", "False", None]),
        (pd.array(["yes", None, "no"] * 20, "string"), ["yes", None, "no"]),
        (pd.Categorical(["a", None, "b"] * 20, ["b", "unused", "a"]), ["a", None, "b"]),
        ([True, False, True] * 20, ["True", "False", "True"]),
        ([3.0, 1.0, np.nan] * 20, ["3", "1", None]),
        (["3.0", "3", " 1 "] * 20, ["3", "3", "1"]),
        (np.float32([0.1, 0.2, 0.3] * 20), ["0.1", "0.2", "0.3"]),
        (["007", "01", "1"] * 20, ["007", "01", "1"]),
        (["None", "mild", "?"] * 20, ["None", "mild", None]),
        (["\u00e9", "e\u0301", "e"] * 20, ["\u00e9", "\u00e9", "e"]),
        ([str(2**60 + i) for i in range(3)] * 20, [str(2**60 + i) for i in range(3)]),
        ([[1], None, [2]] * 20, ["[1]", None, "[2]"]),
    ],
)
def test_categories_keep_their_labels(cells, expected):
    column = column_of(cells)
    assert labels(column) == expected * 20
    assert column.variable.missing == 20 * expected.count(None)


@pytest.mark.parametrize(
    "cells",
    [
        pd.array(X, "Float64"),
        [f" {x} " for x in X],
        [f"{x:.15e}" for x in X],
        [str(x).replace(".", ",") for x in X],
        [Decimal(x) for x in X],
        pd.to_timedelta(X, "s"),
    ],
)
def test_measurements_keep_their_values_however_they_are_stored(cells):
    np.testing.assert_allclose(column_of(cells).values, X, atol=1e-6)


@pytest.mark.parametrize("empty", ["", " ", "?", "NA", "n/a", "NaN", "NULL", "#N/A", "<NA>", None])
def test_an_empty_marker_is_an_empty_cell(empty):
    column = column_of([empty, *map(str, X[1:])])
    assert (column.variable.type, column.variable.missing) == ("continuous", 1)
    assert column.present.tolist() == [False] + [True] * (ROWS - 1)


@pytest.mark.parametrize(("distinct", "expected"), [(2, "categorical"), (10, "categorical"), (11, "continuous")])
def test_a_few_repeated_numbers_are_categories(distinct, expected):
    assert column_of(np.arange(ROWS) % distinct).variable.type == expected


def test_more_codes_are_categories_in_a_table_of_nothing_but_codes():
    table = load_table(pd.DataFrame({"a": np.arange(ROWS) % 15, "b": ["u", "v"] * 30}))
    assert table.columns[0].variable.type == "categorical"


def test_numbers_that_do_not_repeat_are_continuous_in_a_tiny_table():
    assert not load_table(pd.DataFrame({"x": X[:6], "y": Y[:6]})).columns[0].categorical


def test_a_declared_type_beats_the_inferred_one():
    assert column_of([1, 2, 3] * 20, declared="continuous").values.tolist() == [1, 2, 3] * 20
    assert len(column_of(np.arange(ROWS) % 15, declared="categorical").variable.categories) == 15
    assert column_of(range(ROWS), name="id", declared="continuous").values.tolist() == list(range(ROWS))
    ignored = table_with(X, declared="ignore")
    assert (ignored.names, ignored.set_aside, ignored.notices) == (("x", "y"), ("c",), ())


@pytest.mark.parametrize(
    ("name", "cells", "looks"),
    [
        ("row", range(1, ROWS + 1), "an ID"),
        ("patient_id", np.arange(ROWS) // 2 * 7, "an ID"),
        ("__index_level_0__", np.arange(ROWS) ** 2, "an ID"),
        ("remark", [f"note number {i}" for i in range(ROWS)], "free text"),
        ("when", pd.date_range("2024", periods=ROWS), "dates"),
        ("visit date", 45_000 + np.arange(ROWS) * 3, "dates"),
        *(
            ("when", pd.date_range("2024", periods=3).strftime(form).tolist() * 20, "dates")
            for form in ("%Y-%m-%d", "%d/%m/%Y", "%d.%m.%y", "%d %b %Y", "%B %d, %Y", "%Y-%m-%dT%H:%M")
        ),
    ],
)
def test_ids_free_text_and_dates_are_set_aside_with_a_notice(name, cells, looks):
    table = table_with(cells, name)
    (notice,) = table.notices
    assert (table.names, table.set_aside) == (("x", "y"), (name,))
    assert repr(name) in notice
    assert looks in notice


@pytest.mark.parametrize("name", ["zip", "ZIP Code", "home_postcode", "PLZ"])
def test_postal_codes_are_labels(name):
    few = column_of(10_000 + np.arange(ROWS) % 20 * 371, name=name).variable
    assert (few.type, len(few.categories), few.ordered) == ("categorical", 20, False)
    assert table_with(10_000 + np.arange(ROWS) % 50 * 371, name).set_aside == (name,)


def test_a_named_id_is_set_aside_in_a_tiny_table_too():
    assert load_table(pd.DataFrame({"ID": range(8), "x": X[:8], "y": Y[:8]})).set_aside == ("ID",)


@pytest.mark.parametrize("name", ["heat index", "uric acid", "paid", "income by zip"])
def test_a_measurement_is_not_taken_for_an_id(name):
    assert column_of(np.arange(ROWS) * 3, name=name).variable.type == "continuous"


@pytest.mark.parametrize("stray", ["<5", "1,20,0.5", "5k", "about 3", "inf"])
def test_a_stray_among_measurements_is_refused_with_its_column_and_row(stray):
    cells = list(map(str, X))
    cells[6] = stray
    with pytest.raises(InputError, match="column 'c', row 7: ") as refusal:
        table_with(cells)
    assert repr(stray) in str(refusal.value)


@pytest.mark.parametrize(
    ("cells", "words"),
    [
        (["AA", "Aa", "aa"] * 20, "letter case"),
        (["1", "2", "3", "-"] * 15, "numbers and also '-'"),
        ([float(f"{800 + 7 * i:,}".replace(",", ".")) for i in range(ROWS)], "marks thousands"),
    ],
)
def test_a_likely_slip_gets_a_notice_unless_the_column_is_declared_categorical(cells, words):
    (notice,) = table_with(cells).notices
    assert words in notice
    assert table_with(cells, declared="categorical").notices == ()


@pytest.mark.parametrize(
    ("row", "message"),
    [*(([c, "D "], "row 7 repeats the header") for c in ("c", "C", "\ufeffc")), (["Total:", "9"], "row 7 .*totals")],
)
def test_a_row_that_is_not_data_is_refused(row, message):
    with pytest.raises(InputError, match=message):
        load_table(pd.DataFrame([["u", "1"], ["v", "2"]] * 3 + [row], columns=["c", "d"]))


def test_a_repeated_header_is_found_beside_an_unnamed_index():
    with pytest.raises(InputError, match="row 7 repeats the header"):
        load_table(pd.DataFrame([[0, "u", "1"], [1, "v", "2"]] * 3 + [[None, "c", "d"]], columns=["", "c", "d"]))


WORDS = [["yes", "low"], ["no", "high"], ["no", "low"]] * 10


@pytest.mark.parametrize(
    ("header", "rows", "words"),
    [
        (["Survey", "wave 2"], [["smoker", "dose"], *WORDS], "The first row holds 'smoker', 'dose'"),
        (["smoker", "dose"], [*WORDS, ["Source: a survey", None]], "The last row holds 'Source: a survey'"),
        (["yes", "high"], WORDS, "--header 0"),
    ],
)
def test_a_title_a_footnote_or_a_missing_header_among_categories_gets_a_notice(header, rows, words):
    (notice,) = load_table(pd.DataFrame(rows, columns=header)).notices
    assert words in notice


def test_one_rare_category_in_the_first_row_gets_no_notice():
    assert load_table(pd.DataFrame([["rarely", "low"], *WORDS], columns=["smoker", "dose"])).notices == ()


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["yes", "yes", " Yes", "no", "no", "NO."], ["yes", "yes", "yes", "no", "no", "no"]),
        (["can't say", "can't say", "can\u2019t say", "no", "no", "no"], ["can't say"] * 3 + ["no"] * 3),
        (["F", "F", "f", "M", "M", "m"], ["F", "F", "F", "M", "M", "M"]),
    ],
)
def test_a_word_in_another_letter_case_counts_as_its_commoner_spelling_with_a_notice(cells, expected):
    table = table_with(cells * 10)
    assert labels(table.columns[0]) == expected * 10
    assert "commoner spelling" in table.notices[0]


@pytest.mark.parametrize("cells", [["AA", "Aa", "aa"], ["Co", "CO", "Ni"], ["mRNA", "MRNA", "DNA"]])
def test_letter_case_that_may_mean_something_is_kept(cells):
    assert labels(column_of(cells * 20)) == cells * 20


def test_a_category_called_total_is_data():
    assert labels(column_of(["partial", "total"] * 30))[-1] == "total"


def test_a_header_of_numbers_or_with_a_gap_gets_a_notice():
    assert "--header 0" in load_table(pd.DataFrame({"1.5": X, "-2": Y})).notices[0]
    assert "no name" in table_with(X, name="").notices[0]


def test_blank_rows_are_neither_rows_nor_empty_cells():
    table = load_table(pd.DataFrame({"x": [None, None, *X], "c": [None, "u", *["u", "v"] * 30]}))
    assert table.rows == ROWS + 1
    assert [column.variable.missing for column in table.columns] == [1, 0]


@pytest.mark.parametrize(
    ("frame", "variables", "message"),
    [
        (pd.DataFrame({"x": X[:4], "y": Y[:4]}), None, r"too few rows \(4\)"),
        (pd.DataFrame({"x": X}), None, "2 to 2,000 columns"),
        (pd.DataFrame(np.zeros((5, MOST_COLUMNS + 1))), None, "has 2,001"),
        (pd.DataFrame({"x": X, "id": range(ROWS)}), None, "fewer than 2 usable.*'id' looks like an ID"),
        (pd.DataFrame({"x": range(201), "y": 1}), {"x": {"type": "categorical"}}, "'x': 201 categories"),
    ],
)
def test_a_table_beyond_the_limits_is_refused(frame, variables, message):
    with pytest.raises(InputError, match=message):
        load_table(frame, variables)


@settings(max_examples=20)
@given(st.lists(st.sampled_from(["a", "b", "c", None]), min_size=ROWS, max_size=ROWS), st.permutations(range(ROWS)))
def test_category_codes_do_not_depend_on_the_order_of_rows(cells, order):
    column, shuffled = column_of(cells), column_of([cells[row] for row in order])
    assert labels(column) == cells
    assert shuffled.values.tolist() == column.values[order].tolist()


@pytest.mark.parametrize(
    "series",
    [
        pd.Series(pa.array([1.5, np.nan, None, 2.5, 1.5, 4.0]), dtype=pd.ArrowDtype(pa.float64())),
        pd.Series(np.array([1.5, np.nan, np.nan, 2.5, 1.5, 4.0], ">f8")),
    ],
    ids=["NaN beside null", "big-endian"],
)
def test_floats_of_other_layouts_are_read_as_plain_ones(series):
    column = load_table(pd.DataFrame({"x": series, "y": range(6)})).columns[0]
    np.testing.assert_array_equal(column.values, [1.5, np.nan, np.nan, 2.5, 1.5, 4.0])
