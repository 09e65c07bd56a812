import numpy as np
import pytest
from truth import linear_table

from causalweave import discover


@pytest.mark.parametrize(
    ("name", "span", "rising", "aside"),
    [
        ("seqn", 10**6, False, True),
        ("Record No", 10**6, False, True),
        ("person", 2000, True, True),
        ("income", 10**6, False, False),
        ("population", 10**6, True, False),
        ("cumulative cases", 2000, True, False),
    ],
)
def test_a_numbering_with_gaps_is_set_aside_and_a_unique_measurement_is_kept(name, span, rising, aside):
    numbers = np.random.default_rng(0).choice(span, 400, replace=False)
    table = linear_table("ab", 400).assign(**{name: np.sort(numbers) if rising else numbers})
    assert discover(table, method="pc").set_aside == (name,) * aside
