import numpy as np
import pandas as pd
import pytest
from loopback import knowing
from truth import categorical_table, linear_table

from causalweave import Study, discover

pytestmark = pytest.mark.usefixtures("short_chains")
EDGES = "ac bc cd de"
KINDS = pytest.mark.parametrize("table", [linear_table, categorical_table])


def fed(folder, batches, **options):
    study = Study(folder, **options)
    return [study.update(batch) for batch in batches][-1]


def drawn(result):
    return set(map(str, result.edges))


def links(result):
    return {"".join(sorted(edge.a + edge.b)) for edge in result.edges}


@KINDS
def test_batches_give_the_graph_of_their_pooled_rows(tmp_path, table):
    batches = [table(EDGES, 400, seed, alone="f") for seed in range(1, 4)]
    result = fed(tmp_path, batches)
    assert drawn(result) == drawn(discover(pd.concat(batches))) == {"a --> c", "b --> c", "c --> d", "d --> e"}
    assert (result.rows, result.shifting) == (1200, ())


def test_an_edge_too_weak_for_one_batch_comes_with_more(tmp_path):
    study = Study(tmp_path)
    batches = [linear_table("ab", 100, seed, slope=0.15) for seed in range(30)]
    weak = [batch for batch in batches if 0.1 < batch.a.corr(batch.b) < 0.17]
    found = [links(study.update(batch)) for batch in weak]
    assert (found[0], found[-1]) == (set(), {"ab"})


def shifted(table, batch):
    """x and y are unrelated, but both drift with the batch."""
    rows, rng = table("ab", 400, batch), np.random.default_rng([batch, 1])
    if table is linear_table:
        return rows.assign(x=rng.normal(2 * batch, size=400), y=rng.normal(-batch, size=400))
    x, y = rng.random((2, 400)) < 0.15 + 0.23 * batch
    return rows.assign(x=x, y=y)


@KINDS
def test_a_shift_makes_no_edge_and_the_shifting_variables_are_named(tmp_path, table):
    batches = [shifted(table, batch) for batch in range(4)]
    result = fed(tmp_path, batches)
    assert (links(result), result.shifting) == ({"ab"}, ("x", "y"))
    assert any("shift between batches" in warning for warning in result.warnings)
    assert "xy" in links(discover(pd.concat(batches), trust="data"))


def test_a_slope_that_shifts_is_named_and_makes_no_edge(tmp_path):
    noise, slopes = np.random.default_rng(0).normal(size=(4, 3, 500)), [0.2, 1, 2, 3]
    batches = [
        pd.DataFrame({"a": a, "b": slope * a + b, "c": slope * a + c})
        for (a, b, c), slope in zip(noise, slopes, strict=True)
    ]
    result = fed(tmp_path, batches, knowledge={"tiers": [["a"], ["b", "c"]]})
    assert (links(result), result.shifting) == ({"ab", "ac"}, ("b", "c"))


@KINDS
def test_hidden_gives_a_pag_from_the_summaries(tmp_path, table):
    batches = [table("ab ub uc dc", 20_000, seed).drop(columns="u") for seed in range(2)]
    result = fed(tmp_path, batches, hidden=True, alpha=0.01)
    assert (drawn(result), result.dag) == ({"a o-> b", "b <-> c", "d o-> c"}, None)


@KINDS
def test_empty_cells_a_constant_column_and_another_column_order_are_taken(tmp_path, table):
    first, second, third = (table("ab bc", 400, seed) for seed in range(3))
    gaps = second.mask(np.random.default_rng(0).random(second.shape) < 0.1)
    still = third[third.a == third.a[0]] if table is categorical_table else third.assign(a=1.5)
    result = fed(tmp_path, [first, gaps[["c", "a", "b"]], still])
    assert links(result) == {"ab", "bc"}
    assert [variable.missing for variable in result.variables] == gaps.isna().sum().tolist()
    assert any("do not vary in this batch" in warning for warning in result.warnings)


@pytest.mark.parametrize("mixed", [False, True])
def test_a_category_that_comes_late_can_reveal_an_edge(tmp_path, mixed):
    rng = np.random.default_rng(0)
    batches = []
    for kinds in (["m", "z"], ["a", "m", "z"]):
        kind = rng.choice(kinds, 400)
        level = 2 * (kind == "a") + rng.normal(size=400)
        batches.append(pd.DataFrame({"kind": kind, "level": level if mixed else level > 1}))
    assert not fed(tmp_path, batches[:1]).edges
    result = fed(tmp_path, batches[1:])
    assert (len(result.edges), result.variables[0].categories[2:]) == (1, ("a",))


def test_an_answer_counts_once_and_each_budget_goes_to_pairs_not_yet_asked(tmp_path, serve):
    server = serve(knowing({("a", "b"), ("c", "d"), ("e", "f")}))
    study = Study(tmp_path, model="server:m", base_url=server.url, budget=2, probabilities="logprobs")
    results = [study.update(linear_table("ab cd ef", 2000, seed)) for seed in range(5)]
    assert [result.expert.pairs_asked for result in results[:3]] == [5, 9, 12]
    assert {x.a + x.b for x in results[2].expert.answers} > {"ab", "cd", "ef"}
    assert len({request.prompt for request in server.requests}) == len(server.requests)
    directions = [result.graph.edge("a", "b").direction for result in results[2:]]
    assert 0.6 < min(directions) <= max(directions) < 0.97, "three untested answers never add up to certainty"
