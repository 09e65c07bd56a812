import numpy as np
import pandas as pd
import pytest
from truth import categorical_table, linear_table

from causalweave import discover


def linked(result):
    return {"".join(sorted((edge.a, edge.b))) for edge in result.edges}


def warned(result, *words):
    return any(all(word in warning for word in words) for warning in result.warnings)


def with_gaps(frame, share):
    return frame.mask(np.random.default_rng(1).random(frame.shape) < share)


def test_a_rescaled_copy_joins_its_original_alone():
    frame = linear_table("ab bc", 500)
    result = discover(frame.assign(d=1.8 * frame.b + 32))
    assert linked(result) == {"ab", "bc", "bd"}
    assert warned(result, "'d'", "'b'", "copy")


def test_a_copy_is_found_whatever_the_other_columns_lack_and_the_fuller_of_the_two_is_the_original():
    frame = linear_table("bc", 500, alone="yz")
    frame = frame.assign(a=(1.8 * frame.b + 32).mask(frame.index < 50), y=frame.y[:250], z=frame.z[250:])
    result = discover(frame.assign(s=frame.c + linear_table("", 500, 3, alone="n").n).eval("t = c + s"))
    assert warned(result, "'a' is a rescaled copy of 'b'")
    assert warned(result, "'t' is an exact weighted sum of 'c', 's'")


def test_columns_that_agree_only_where_a_third_is_filled_or_in_one_wild_row_are_no_copies():
    frame = linear_table("ab bc", 500, alone="z")
    partly = frame.assign(b=frame.b.mask(frame.index < 250, frame.a), z=frame.z[:250])
    frame.loc[0, ["a", "z"]] = 999_999
    assert not warned(discover(partly), "copy")
    assert not warned(discover(frame), "copy")


def test_a_sum_of_columns_is_named_and_the_run_goes_on():
    frame = linear_table("xy", 500, alone="ab")
    result = discover(frame.assign(c=frame.a + frame.b))
    assert {"ac", "bc", "xy"} <= linked(result)
    assert warned(result, "'c'", "'a', 'b'", "sum")


def test_a_full_set_of_one_hot_columns_is_named_and_the_run_goes_on():
    frame = linear_table("xy", 500).join(pd.get_dummies(np.random.default_rng(0).choice(list("abc"), 500)))
    result = discover(frame)
    assert "xy" in linked(result)
    assert warned(result, "'c'", "'a', 'b'", "sum")


def test_a_constant_column_is_an_isolated_node():
    result = discover(linear_table("ab", 100).assign(k="same"))
    assert (result.graph.nodes, linked(result)) == (("a", "b", "k"), {"ab"})
    assert warned(result, "'k'", "never vary")


def test_one_varying_column_gives_no_edges():
    assert discover(linear_table("", 50, alone="a").assign(k=1)).edges == ()


def test_skewed_columns_give_the_graph_of_their_normal_originals():
    result = discover(np.exp(linear_table("ac bc cd", 2000)))
    assert set(result.dag) == {("a", "c"), ("b", "c"), ("c", "d")}
    assert warned(result, "ranks", "'a'")


def test_continuous_and_categorical_columns_are_scored_together():
    frame = categorical_table("ab", 2000)
    frame["c"] = frame.b.map({"level 0": 0, "level 1": 2, "level 2": -1}) + linear_table("", 2000, 5, alone="n").n
    frame["d"] = frame.c + linear_table("", 2000, 6, alone="n").n
    assert linked(discover(frame)) == {"ab", "bc", "cd"}


@pytest.mark.parametrize("table", [linear_table, categorical_table])
def test_with_a_fifth_of_the_cells_empty_no_edge_is_lost_or_invented(table):
    result = discover(with_gaps(table("ac bc cd de ef", 2000, alone="g"), 0.2))
    assert linked(result) == {"ac", "bc", "cd", "de", "ef"}
    assert warned(result, "rows were used", "empty cells")


def test_columns_never_filled_in_the_same_row_are_called_unknown():
    frame = linear_table("ab ac", 600)
    frame.loc[:299, "b"], frame.loc[300:, "c"] = np.nan, np.nan
    result = discover(frame)
    assert linked(result) == {"ab", "ac"}
    assert warned(result, "unknown", "b and c")


def test_more_columns_than_rows_gives_a_sparse_graph():
    result = discover(pd.DataFrame(np.random.default_rng(0).normal(size=(12, 20))).add_prefix("v"))
    assert sum(edge.probability >= 0.9 for edge in result.edges) <= 2
