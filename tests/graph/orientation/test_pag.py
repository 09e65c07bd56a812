import numpy as np
from ancestral_truth import dag_of, equivalent_mags, project, random_latent_dag
from searching import drawn, knowing, oracle

from causalweave.graph.marks import ARROW, CIRCLE, TAIL
from causalweave.graph.orientation.pag import orient_circles
from causalweave.search.constraint.fci import fci


def settled(arrows, observed, opinions, **knowledge):
    constraints = knowing(observed, **knowledge)
    found = fci(oracle(arrows, observed), constraints)
    return orient_circles(
        found.orientation, found.triples, found.skeleton.separating_set, constraints.precedes, opinions
    )


def arrow(a, b):
    return [(a, b, ARROW), (b, a, TAIL)]


def test_an_opinion_brings_what_follows_from_it_and_a_later_one_cannot_undo_that():
    assert (settled(dag_of("ab bc", 3), 3, [arrow(0, 1), arrow(2, 1)]) == drawn("a-->b b-->c", 3)).all()


def test_the_last_arrow_of_a_cycle_is_overruled():
    found = settled(dag_of("ab bc ac", 3), 3, [arrow(0, 1), arrow(1, 2), arrow(2, 0)])
    assert (found == drawn("a-->b b-->c a-->c", 3)).all()


def test_a_hidden_cause_is_refused_between_a_variable_and_its_descendant():
    found = settled(dag_of("ab bc ac", 3), 3, [arrow(0, 1), arrow(1, 2), [(0, 2, ARROW), (2, 0, ARROW)]])
    assert (found == drawn("a-->b b-->c a-->c", 3)).all()


def test_no_path_leads_back_to_an_earlier_tier():
    """b → a would force a → c, and so put b before c."""
    found = settled(dag_of("ab ac", 3), 3, [arrow(1, 0), arrow(0, 2)], tiers="c b")
    assert (found == drawn("ao-ob a-->c", 3)).all()


def test_whatever_is_said_a_graph_with_the_true_separations_remains():
    rng, heeded = np.random.default_rng(0), 0
    for _ in range(50):
        arrows, _ = random_latent_dag(6, 5, 2, 0, rng)
        mags = equivalent_mags(project(arrows, 6), selection=False)
        ends = rng.permutation(np.argwhere(mags[0])).tolist()
        found = settled(arrows, 6, [[(a, b, ARROW), (b, a, rng.choice([TAIL, ARROW]))] for a, b in ends[:5]])
        assert ((mags == found) | (found == CIRCLE)).all(axis=(1, 2)).any()
        heeded += (found != settled(arrows, 6, [])).any()
    assert heeded > 30


def test_true_opinions_are_all_taken():
    rng = np.random.default_rng(1)
    for _ in range(50):
        arrows, _ = random_latent_dag(6, 5, 2, 0, rng)
        mag = project(arrows, 6)
        opinions = [[(a, b, mag[a, b]), (b, a, mag[b, a])] for a, b in rng.permutation(np.argwhere(np.triu(mag)))]
        assert (settled(arrows, 6, opinions) == mag).all()
