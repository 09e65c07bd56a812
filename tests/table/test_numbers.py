import numpy as np
import pandas as pd
import pytest

from causalweave import InputError
from causalweave.options import ReadOptions
from causalweave.table.load import load_table
from causalweave.table.reading import Reading, as_source

VALUES = np.round(np.geomspace(0.5, 3e6, 40) * np.resize([1, 1, -1], 40), 2)
WHOLE = 1001 + 37 * np.arange(40)
OTHER = np.arange(40) * 1.25


def grouped(value, thousands=",", decimal="."):
    return f"{abs(value):,.2f}".translate({ord(","): thousands, ord("."): decimal})


def sign(value):
    return "-" * (value < 0)


def loaded(folder, cells, other=OTHER, sep=",", decimal=".", flags=None, earlier=None):
    pd.DataFrame({"c": cells, "other": other}).to_csv(folder / "t.csv", index=False, sep=sep, decimal=decimal)
    return load_table(as_source(folder / "t.csv", ReadOptions(**flags or {}), earlier))


FORMS = {
    "dollars": lambda x: f"{sign(x)}${grouped(x)}",
    "euros": lambda x: f"{sign(x)}{grouped(x, '.', ',')} €",
    "French": lambda x: sign(x) + grouped(x, "\u202f", ",") + "\u00a0€",
    "Swiss": lambda x: f"CHF {sign(x)}" + grouped(x, "\u2019"),
    "Brazilian": lambda x: f"{sign(x)}R$ {grouped(x, '.', ',')}",
    "accounting": lambda x: f" $({grouped(x)})" if x < 0 else f" ${grouped(x)} ",
    "brackets": lambda x: f"(£{grouped(x)})" if x < 0 else f"£{grouped(x)}",
    "a minus at the end": lambda x: grouped(x, ".", ",") + sign(x),
    "a typographic minus": lambda x: str(x).replace("-", "\u2212"),
    "percent": lambda x: f"{x}%",
    "a unit": lambda x: f"{x} kg/m²",
    "degrees": lambda x: f"{x}°C",
}


@pytest.mark.parametrize("form", FORMS)
def test_a_number_is_read_however_it_is_written_and_the_reading_shows_how(tmp_path, form):
    cells = [FORMS[form](float(value)) for value in VALUES]
    for table in (loaded(tmp_path, cells), load_table(pd.DataFrame({"c": cells, "other": OTHER}))):
        np.testing.assert_array_equal(table.column("c").values, VALUES)
        assert form == "a typographic minus" or "in 'c'" in table.reading.notes[-1]


def test_quarters_are_not_numbers_with_a_unit_and_square_metres_are():
    table = load_table(
        pd.DataFrame(
            {
                "q": [f"{1990 + at // 4}q{at % 4 + 1}" for at in range(60)],
                "area": [f"{at * 1.5} m²" for at in range(60)],
                "x": np.arange(60) / 7,
            }
        )
    )
    assert (table.set_aside, table.reading.units) == (("q",), {"area": "m2"})


def test_indian_grouping_and_an_accountants_zero_are_read(tmp_path):
    table = loaded(tmp_path, ["₹12,34,567", " ₹-   ", *(f"₹{x}" for x in WHOLE[2:])])
    assert (table.column("c").values[:2].tolist(), table.reading.units) == ([1234567, 0], {"c": "₹"})


@pytest.mark.parametrize(
    ("mark", "decimal", "scale"), [(".", ",", 1), (".", ".", 1000), (",", ".", 1), (",", ",", 1000)]
)
def test_the_other_columns_settle_a_mark_before_three_digits(tmp_path, mark, decimal, scale):
    table = loaded(tmp_path, [f"{x:,}".replace(",", mark) for x in WHOLE], sep=";", decimal=decimal)
    np.testing.assert_array_equal(table.column("c").values, WHOLE / scale)


@pytest.mark.parametrize(("mark", "sep"), [(",", ","), (",", ";"), (".", ";")])
def test_with_nothing_to_settle_it_the_flag_is_asked_for_and_obeyed(tmp_path, mark, sep):
    cells, other = [f"{x:,}".replace(",", mark) for x in WHOLE], np.arange(40) % 3
    with pytest.raises(InputError, match=rf"'1\{mark}001' has a .* either decimals or thousands.*--decimal"):
        loaded(tmp_path, cells, other, sep)
    for decimal in ".,":
        for how in ({"flags": {"decimal": decimal}}, {"earlier": Reading(decimal=decimal)}):
            values = loaded(tmp_path, cells, other, sep, **how).column("c").values
            np.testing.assert_array_equal(values, WHOLE / (1000 if decimal == mark else 1))


@pytest.mark.parametrize("mark", ".,")
def test_bare_hundreds_beside_a_last_zero_show_thousands(tmp_path, mark):
    table = loaded(tmp_path, [f"{x:,}".replace(",", mark) for x in WHOLE - 201], np.arange(40) % 3, ";")
    np.testing.assert_array_equal(table.column("c").values, WHOLE - 201)


def test_a_flag_that_overruled_the_other_columns_does_so_again_and_a_mere_finding_does_not(tmp_path):
    cells = [f"{x:,}".replace(",", ".") for x in WHOLE]
    forced = loaded(tmp_path, cells, flags={"decimal": ","}).reading
    assert forced.forced == ("decimal",)
    assert loaded(tmp_path, cells, earlier=forced).column("c").values[0] == 1001
    assert loaded(tmp_path, cells, earlier=Reading(decimal=",")).column("c").values[0] == 1.001


@pytest.mark.parametrize(
    "labels", [["10 mg", "20 mg"], ["(1)", "(2)"], ["2-", "2", "2+"], ["$5", "€5"], ["5%", "none"], ["1,2,3", "1,2"]]
)
def test_labels_that_look_like_numbers_stay_labels(tmp_path, labels):
    assert set(loaded(tmp_path, np.resize(labels, 40)).column("c").variable.categories) == set(labels)


def test_numbers_in_two_units_are_never_mixed(tmp_path):
    frame = pd.DataFrame({"c": WHOLE.astype(str) + np.resize(["kg", "lb"], 40), "x": OTHER, "y": VALUES})
    assert load_table(frame).set_aside == ("c",)
    with pytest.raises(InputError, match="row 1: '1001%' is not"):
        loaded(tmp_path, WHOLE.astype(str) + np.resize(["%", ""], 40))


@pytest.mark.parametrize("marker", ["\\N", ".", ".a", "#DIV/0!", "#WERT!", "-", ":", "n.d.", "None"])
def test_a_marker_among_measurements_is_missing_and_is_named(tmp_path, marker):
    table = loaded(tmp_path, [*VALUES[:5], marker, *VALUES[6:]])
    assert (table.column("c").variable.missing, table.reading.markers) == (1, (marker,))


def test_missing_names_further_values_for_all_columns_or_for_one(tmp_path):
    cells, other = ["-999.0", "<5", "99", *VALUES[3:]], [1.5, 2.5, 3.5, -999, 99, *OTHER[5:]]
    with pytest.raises(InputError, match=r"row 2: '<5'.*--missing"):
        loaded(tmp_path, cells, other)
    table = loaded(tmp_path, cells, other, flags={"missing": [-999, "<5", "c=99"]})
    assert [np.flatnonzero(~column.present).tolist() for column in table.columns] == [[0, 1, 2], [3]]


@pytest.mark.parametrize("repeats", [1, 200])
def test_ticked_boxes_do_not_turn_decimals_into_thousands_and_the_doubt_is_stated(tmp_path, repeats):
    cells, boxes = [f"{x / 1000:.3f}" for x in WHOLE] * repeats, np.resize(["1,2", "3", "2,3"], 40 * repeats)
    table = loaded(tmp_path, cells, boxes)
    np.testing.assert_array_equal(table.column("c").values[:40], WHOLE / 1000)
    assert "'1.001' in 'c' was read with a decimal point" in table.reading.notes[0]


def test_euros_with_three_places_are_not_guessed(tmp_path):
    with pytest.raises(InputError, match="--decimal"):
        loaded(tmp_path, [f"{x / 1000:.3f} €" for x in WHOLE], np.arange(40) % 3)


def test_missing_can_name_a_cell_that_holds_a_comma(tmp_path):
    cells = ["<0,5", *(str(x).replace(".", ",") for x in VALUES[1:])]
    with pytest.raises(InputError, match="--missing, with a point for each comma"):
        loaded(tmp_path, cells, sep=";", decimal=",")
    assert loaded(tmp_path, cells, sep=";", decimal=",", flags={"missing": "<0.5"}).reading.markers == ("<0,5",)


@pytest.mark.parametrize("missing", ["refused", "-999,refused", "C = Refused", "other=99,c=refused"])
def test_missing_leaves_every_other_text_alone(tmp_path, missing):
    table = loaded(tmp_path, np.resize(["yes", "no", "refused", "no"], 40), flags={"missing": missing})
    assert (table.column("c").variable.categories, table.reading.markers) == (("no", "yes"), ("refused",))


def test_a_part_of_missing_that_matches_nothing_is_named(tmp_path):
    table = loaded(tmp_path, [-999, *VALUES[1:]], flags={"missing": "-999,othre=0"})
    assert table.reading.notes == ("No cell matches 'othre=0' of --missing.",)
