import numpy as np
import pytest
from truth import (
    all_log_weights,
    categorical_table,
    graph_score,
    linear_table,
    named_edges,
    random_dag,
    score_of,
    statistics_of,
)

from causalweave.graph.knowledge import Constraints
from causalweave.search.score.boss import find_modes
from causalweave.search.score.families import FamilyStore


def search(frame, seed=0):
    count, score = frame.shape[1], score_of(statistics_of(frame))
    store = FamilyStore(score, Constraints.none(count), np.full((count, count), -2.0))
    return score, find_modes(store, np.random.default_rng(seed))[0]


@pytest.mark.parametrize("table", [linear_table, categorical_table])
@pytest.mark.parametrize("edges", ["ab bc cd", "ac bc cd", "ab ac bd cd", "ad bd cd", "ab ac ad bc bd cd"])
def test_the_best_of_all_four_variable_graphs_is_found(table, edges):
    score, mode = search(table(edges, 300))
    assert mode.score == pytest.approx(all_log_weights(score, np.full((4, 4), -2.0)).max(), abs=1e-3)


def test_beyond_one_word_of_variables_the_graph_found_scores_at_least_as_well_as_the_true_one():
    true = random_dag(70, 90, np.random.default_rng(1))
    score, mode = search(linear_table(named_edges(true), 1000, slope=0.6, alone=[f"v{v:02}" for v in range(70)]))
    assert mode.score == pytest.approx(graph_score(score, mode.arrows) - 2 * mode.arrows.sum(), abs=1e-3)
    assert mode.score > graph_score(score, true) - 2 * true.sum() - 1e-3
    assert not np.tril(mode.arrows[np.ix_(mode.order, mode.order)]).any()


def test_causes_that_only_act_together_are_found():
    frame = categorical_table("", 400, levels=2, alone="abd")
    frame["c"] = np.where((frame.a == frame.b) ^ (np.random.default_rng(0).random(400) < 0.1), "same", "other")
    _, mode = search(frame[list("abcd")])
    assert mode.arrows[:3, :3].sum() == mode.arrows.sum(axis=0).max() == 2
