import numpy as np
import pandas as pd
import pytest
from truth import categorical_table, equivalence_classes, graph_score, linear_table, score_of, statistics_of

from causalweave import discover
from causalweave.stats.scores.choice import best_variant

TABLES = {
    "categorical": categorical_table("ab bc cd", 200),
    "continuous": linear_table("ab bc cd", 200),
    "mixed": linear_table("ab", 200).join(categorical_table("cd", 200)),
}


@pytest.mark.parametrize("kind", TABLES)
def test_equivalent_graphs_tie_and_others_do_not(kind):
    score = score_of(statistics_of(TABLES[kind]))
    scores = [[graph_score(score, arrows) for arrows in members] for members in equivalence_classes(4)[::4]]
    assert max(map(np.ptp, scores)) < 1e-7
    assert np.diff(sorted(members[0] for members in scores)).min() > 1e-6


def test_a_noisy_table_gets_a_stronger_prior_than_a_nearly_exact_one():
    chain = np.eye(4, k=1, dtype=bool)
    exact, noisy = (
        best_variant(score_of(statistics_of(categorical_table("ab bc cd", 500, noise=noise))), chain).strength
        for noise in (0.01, 0.7)
    )
    assert exact < noisy


@pytest.mark.usefixtures("short_chains")
@pytest.mark.parametrize("levels", [3, 5])
def test_unrelated_columns_of_evenly_spread_categories_get_no_edge(levels):
    codes = np.random.default_rng(1).integers(levels, size=(200, 7))
    assert discover(pd.DataFrame(codes, columns=list("abcdefg")).astype(str).radd("level ")).edges == ()
