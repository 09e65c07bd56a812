from itertools import permutations

import networkx as nx
import numpy as np
import pytest

from causalweave import Knowledge
from causalweave.graph.knowledge import Constraints
from causalweave.search.score.effort import Effort
from causalweave.search.score.order_mcmc import PairwiseModel, as_posterior, log_evidence, sample_dags

KNOWLEDGE = Knowledge(tiers=[["a"], ["c"]], required=[("b", "d")], forbidden=[("e", "a")]).constraints("abcde")


def random_model(constraints, seed=0):
    arrow = np.random.default_rng(seed).uniform(0, 0.7, (5, 5)) ** 2 * constraints.allowed
    return PairwiseModel.of(np.where(constraints.required, 1, arrow), constraints)


def enumerated(model):
    """Each arrow's probability, and the log of the total weight, from every order."""
    arrow, total = np.zeros((5, 5)), 0.0
    for places in map(np.array, permutations(range(5))):
        before = places[:, None] < places
        if not (model.constraints.precedes & ~before).any():
            weight = (model.absent + model.present)[before].prod()
            arrow, total = arrow + weight * before * model.present / (model.absent + model.present), total + weight
    return arrow / total, np.log(total)


@pytest.mark.parametrize("constraints", [Constraints.none(5), KNOWLEDGE], ids=["free", "with knowledge"])
def test_the_probabilities_and_the_draws_equal_full_enumeration(constraints):
    model = random_model(constraints).weighted(np.random.default_rng(1).normal(0, 1.5, (5, 5)))
    arrow, packed = sample_dags(model, np.random.default_rng(0))
    dags = np.array(list(as_posterior(arrow, arrow, packed).dags()))
    np.testing.assert_allclose(arrow, enumerated(model)[0], atol=0.015)
    np.testing.assert_allclose(dags.mean(axis=0), arrow, atol=0.07)
    assert all(nx.is_directed_acyclic_graph(nx.DiGraph(dag | constraints.precedes)) for dag in dags)
    assert (dags >= constraints.required).all()
    assert (dags <= constraints.allowed).all()


@pytest.mark.parametrize("knowledge", [Knowledge(), Knowledge(tiers=[["a"], ["b"]])])
def test_a_lone_pair_keeps_the_probabilities_that_it_was_given(knowledge):
    constraints = knowledge.constraints("ab")
    given = np.array([[0, 0.5], [0.2, 0]]) * constraints.allowed
    brief = Effort(order_burn_in=1, order_draws=3)
    arrow, dags = sample_dags(PairwiseModel.of(given, constraints), np.random.default_rng(0), effort=brief)
    np.testing.assert_allclose(arrow, given)
    assert len(dags) == 3


def test_the_evidence_equals_full_enumeration():
    model, lean = random_model(KNOWLEDGE), np.random.default_rng(2).normal(0, 2, (5, 5))
    steps = [model.weighted(share * lean) for share in np.linspace(0, 1, 6)]
    exact = np.array([enumerated(step)[1] for step in steps])
    assert abs(exact[-1] - exact[0]) > 2
    np.testing.assert_allclose(log_evidence(steps, np.random.default_rng(0)), exact - exact[0], atol=0.25)
