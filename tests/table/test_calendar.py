import numpy as np
import pandas as pd
import pytest

from causalweave import discover


def economy(name="year", first=1950):
    """Without the rule, the year is a collider of the two columns that follow it."""
    a, b, noise = np.random.default_rng(0).normal(size=(3, 300))
    year = np.round(4 * (a + b + noise))
    return pd.DataFrame({"sales": a, "prices": b, name: year - year.min() + first})


def causes(result, name):
    return {edge.a for edge in result.edges if edge.b == name and edge.mark in ("-->", "o->")}


@pytest.mark.parametrize("method", ["weave", "pc", "fci"])
def test_nothing_causes_the_year(method, short_chains):
    result = discover(economy("Fiscal Year"), method=method)
    assert not causes(result, "Fiscal Year")
    assert set(result.graph.neighbours("Fiscal Year")) == {"sales", "prices"}
    assert any("calendar time" in warning and "'Fiscal Year'" in warning for warning in result.warnings)
    assert "direction is assumed" in result.explain("Fiscal Year", "sales")


@pytest.mark.parametrize(
    ("name", "first", "options"),
    [
        ("model_year", 1950, {}),
        ("years", 1, {}),
        ("year", 20, {}),
        ("year", 1950, {"variables": {"year": "the year in which the house was built"}}),
        ("year", 1950, {"knowledge": {"tiers": [["sales"], ["year"]]}}),
    ],
)
def test_other_years_and_the_users_knowledge_are_left_alone(name, first, options):
    result = discover(economy(name, first), method="pc", **options)
    assert causes(result, name) == {"sales", "prices"}
    assert not any("calendar" in warning for warning in result.warnings)
