import numpy as np
import pandas as pd
import pyreadstat
import pytest

from causalweave.table.load import load_table

FRAME = pd.DataFrame(
    {
        "sex": np.resize([1, 2], 60),
        "age": [99, *range(20, 49), *range(20, 50)],
        "trust": np.resize([1, 2, 3, 4, 5], 60),
        "medal": np.resize([1, 2, 3], 60),
    }
)
DESCRIPTIONS = {"sex": "Sex at birth", "age": "Âge in years"}
LABELS = {
    "sex": {1: "male", 2: "female"},
    "age": {99: "Refused"},
    "trust": {1: "none", 5: "complete"},
    "medal": {1: "bronze", 2: "silver", 3: "gold"},
}


@pytest.mark.parametrize("form", ["dta", "sav"])
def test_labels_become_descriptions_and_categories(tmp_path, form):
    path = str(tmp_path / f"t.{form}")
    getattr(pyreadstat, f"write_{form}")(FRAME, path, column_labels=DESCRIPTIONS, variable_value_labels=LABELS)
    table = load_table(path, {"sex": "the user's own words"})
    sex, age, trust, _ = (column.variable for column in table.columns)
    assert (sex.description, sex.categories) == ("the user's own words", ("female", "male"))
    assert (age.description, age.type, age.missing) == ("Âge in years", "continuous", 1)
    assert (sorted(trust.categories), table.reading.markers) == (list("12345"), ("99 (Refused)",))


def test_spss_says_which_columns_are_ordinal_and_which_values_are_missing(tmp_path):
    settings = {"variable_measure": {"medal": "ordinal"}, "missing_ranges": {"trust": [5]}}
    pyreadstat.write_sav(FRAME, path := str(tmp_path / "t.sav"), variable_value_labels=LABELS, **settings)
    table = load_table(path)
    assert table.column("medal").variable.order == ("bronze", "silver", "gold")
    assert table.column("trust").variable.missing == 12


def test_a_sas_transport_file_has_descriptions(tmp_path):
    pyreadstat.write_xport(FRAME, path := str(tmp_path / "t.xpt"), column_labels={"sex": "Sex at birth"})
    sex = load_table(path).column("sex").variable
    assert (sex.description, sex.categories) == ("Sex at birth", ("1", "2"))


def test_a_label_that_denies_anything_missing_is_a_value(tmp_path):
    labels = {"trust": {1: "No missing payments", 5: "Missing"}}
    pyreadstat.write_sav(FRAME, path := str(tmp_path / "t.sav"), variable_value_labels=labels)
    assert load_table(path).reading.markers == ("5 (Missing)",)
