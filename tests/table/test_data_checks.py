import numpy as np
import pytest
from truth import linear_table

from causalweave.notices import notices_about
from causalweave.table.load import load_table

TABLE = linear_table("ab bc", 300).round(3)


@pytest.mark.parametrize(
    ("column", "notice"),
    [
        (TABLE.b.mask(TABLE.index < 9, -999), "holds -999 again and again"),
        (np.resize(["Yes", "No", "Yes", "No", "Y"], 300), "the categories 'Y', 'Yes'. They were kept apart"),
        (TABLE.b.astype(str) + np.resize([" mg", " g"], 300), "different units"),
        ((50 + 20 * TABLE.b).round().mask(TABLE.index < 9, 99), None),
    ],
)
def test_a_code_for_no_value_a_shortened_word_and_a_unit_are_named(column, notice):
    notices = load_table(TABLE.assign(b=column)).notices
    assert [notice in text for text in notices] == [True] if notice else notices == ()
    assert notices_about(notices, ["b"]) == list(notices)
    assert not notices_about(notices, ["a", "c"])
