import networkx as nx
import numpy as np
import pytest
from truth import (
    all_dags,
    all_log_weights,
    arrow_probabilities,
    categorical_table,
    linear_table,
    score_of,
    statistics_of,
)

from causalweave import Knowledge
from causalweave.graph.knowledge import Constraints
from causalweave.search.score.boss import find_modes
from causalweave.search.score.effort import DEFAULT_EFFORT, Effort
from causalweave.search.score.families import FamilyStore
from causalweave.search.score.posterior import sample_posterior

LOG_PRIOR = np.full((4, 4), -0.3)
TABLES = {
    "weak chain": linear_table("ab bc cd", 40, slope=0.4),
    "strong chain": linear_table("ab bc cd", 5000),
    "diamond": linear_table("ab ac bd cd", 80, slope=0.5),
    "complete": linear_table("ab ac ad bc bd cd", 2000, slope=0.5),
    "categorical collider": categorical_table("ac bc cd", 120),
    "nothing": categorical_table("", 30, alone="abcd"),
    "mixed": linear_table("ab", 40, slope=0.4).join(categorical_table("cd", 40, noise=0.6)),
}


def sampled(score, constraints, reweigh=None, effort=DEFAULT_EFFORT):
    rng, store = np.random.default_rng(0), FamilyStore(score, constraints, LOG_PRIOR, effort)
    return sample_posterior(store, find_modes(store, rng), rng, reweigh)


@pytest.mark.parametrize("name", TABLES)
def test_the_posterior_equals_full_enumeration(name):
    score = score_of(statistics_of(TABLES[name]))
    exact = arrow_probabilities(all_log_weights(score, LOG_PRIOR), 4)
    np.testing.assert_allclose(sampled(score, Constraints.none(4)).arrow, exact, atol=0.03)


@pytest.mark.parametrize("name", ["weak chain", "diamond", "categorical collider"])
def test_it_does_so_under_edge_weights(name):
    score, weights = score_of(statistics_of(TABLES[name])), np.random.default_rng(3).normal(0, 1.5, (4, 4))
    exact = arrow_probabilities(all_log_weights(score, LOG_PRIOR + weights), 4)
    np.testing.assert_allclose(sampled(score, Constraints.none(4), lambda *_: weights).arrow, exact, atol=0.03)


@pytest.mark.parametrize("name", ["weak chain", "strong chain", "diamond"])
def test_it_does_so_under_knowledge(name):
    def obeys(arrows):
        return arrows[1, 3] and not arrows[0, 1] and not nx.has_path(nx.DiGraph(arrows), 0, 2)

    knowledge = Knowledge(tiers=[["c"], ["a"]], forbidden=[("a", "b")], required=[("b", "d")])
    allowed = [obeys(arrows) for arrows in all_dags(4)]
    score = score_of(statistics_of(TABLES[name]))
    exact = arrow_probabilities(np.where(allowed, all_log_weights(score, LOG_PRIOR), -np.inf), 4)
    np.testing.assert_allclose(sampled(score, knowledge.constraints("abcd")).arrow, exact, atol=0.03)


def test_less_effort_draws_fewer_graphs_and_reports_more_noise():
    score, brief = score_of(statistics_of(TABLES["diamond"])), Effort(chains=4, draws=5, pilots=1, redraws=0)
    rough, usual = (sampled(score, Constraints.none(4), effort=effort) for effort in (brief, DEFAULT_EFFORT))
    assert (len(rough.graphs), len(usual.graphs)) == (20, 480)
    assert rough.standard_error.mean() > 4 * usual.standard_error.mean()


@pytest.mark.parametrize("name", TABLES)
def test_keeping_only_the_likely_families_leaves_the_posterior_as_it_is(name, monkeypatch):
    monkeypatch.setattr("causalweave.search.score.posterior._FEW_FAMILIES", 0)
    score, weights = score_of(statistics_of(TABLES[name])), np.random.default_rng(3).normal(0, 1, (4, 4))
    exact = arrow_probabilities(all_log_weights(score, LOG_PRIOR + weights), 4)
    np.testing.assert_allclose(sampled(score, Constraints.none(4), lambda *_: weights).arrow, exact, atol=0.03)
