import numpy as np
import pandas as pd
import pytest
from chunking import saved, treat_as_large

from causalweave import discover


def noise(count, rows=500):
    return np.random.default_rng(3).normal(size=(count, rows))


def bodies():
    a, b, c, d = noise(4)
    height, weight = 1.7 + 0.09 * a, 78 + 11 * b
    bmi = (weight / height**2).round(2)
    columns = {"height": height, "weight": weight, "bmi": bmi, "obese": bmi > 30, "glucose": 0.4 * bmi + c, "other": d}
    return pd.DataFrame(columns)


def near_sum():
    a, b, c, d, e = noise(5)
    total = a + b + 0.03 * c
    return pd.DataFrame({"a": a, "b": b, "c": total, "d": total + d, "e": a + e})


def copies():
    a, b, c, d, e = noise(5)
    return pd.DataFrame({"a": a, "a2": a + 0.002 * d, "b": b, "b_log": np.exp(b / 4), "c": a + b, "y": a + e, "z": c})


def ratings():
    items = {name: np.digitize(x, [-1, 0, 1]) + 1 for name, x in zip("pqr", noise(3), strict=True)}
    return pd.DataFrame(items).assign(total=sum(items.values()), y=lambda x: x["total"] + 2 * noise(4)[3])


def named(result):
    """For each column that a warning calls a formula, the others that it names."""
    warnings = [x for x in result.warnings if getattr(x, "kind", "") in ("redundant", "threshold")]
    return {x.columns[0]: {name for name in result.graph.nodes if repr(name) in x} - {*x.columns} for x in warnings}


CASES = [
    (bodies, {"bmi": {"height", "weight"}, "obese": {"bmi"}}, ["bmi glucose"]),
    (near_sum, {"c": {"a", "b"}}, ["c d", "a e"]),
    (copies, {"a2": {"a"}, "b_log": {"b"}, "c": {"a", "b"}}, ["a y"]),
    (ratings, {"total": {"p", "q", "r"}}, ["total y"]),
]


@pytest.mark.parametrize("method", ["weave", "pc", "fci"])
@pytest.mark.parametrize(("table", "formulas", "others"), CASES)
def test_a_formula_is_named_with_its_terms_and_cuts_no_edge(table, formulas, others, method, short_chains):
    result = discover(table(), method=method, alpha=0.01)
    assert named(result) == formulas
    true = [*((name, term) for name, terms in formulas.items() for term in terms), *map(str.split, others)]
    assert {frozenset((edge.a, edge.b)) for edge in result.edges} == set(map(frozenset, true))
    assert result.data_weight in (1, None)


def test_formulas_are_found_with_missing_values_in_sorted_rows_and_in_chunks(monkeypatch, tmp_path):
    table = bodies().astype(float)
    gapped = table.mask(np.random.default_rng(0).random(table.shape) < 0.05)
    assert named(discover(gapped.sort_values("bmi"), method="pc")) == CASES[0][1]
    treat_as_large(monkeypatch, 2**10)
    assert named(discover(saved(table, tmp_path / "bodies.csv"), method="pc")) == CASES[0][1]


def test_strong_links_shared_trends_outliers_and_large_effects_are_no_formulas():
    a, b, c, d, e, f, g, h = noise(8)
    trend, outlier = np.arange(len(a)), 1e4 * (np.arange(len(a)) == 7)
    columns = {"a": a, "b": b, "tight": a + b + 0.1 * c, "up": trend + d, "also": trend + e}
    columns |= {"f": f + outlier, "g": g + outlier, "treated": a > c, "dose": 30 * (a > c) + h}
    assert not named(discover(pd.DataFrame(columns), method="pc"))


def test_a_sum_that_rare_categories_make_by_chance_forces_no_edge():
    kind = np.repeat([0, 1, 2], [940, 50, 10])[np.random.default_rng(0).permutation(1000)]
    result = discover(pd.DataFrame({"lung": kind == 1, "tub": kind == 2, "either": kind > 0}), method="pc")
    assert {str(edge) for edge in result.edges} == {"lung --> either", "tub --> either"}
