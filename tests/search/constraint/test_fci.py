import numpy as np
import pytest
from ancestral_truth import dag_of, equivalent_mags, project, random_latent_dag, shared_marks
from searching import LETTERS, drawn, knowing, oracle, scripted

from causalweave.graph.marks import ARROW, CIRCLE, TAIL
from causalweave.graph.orientation import zhang
from causalweave.graph.paths import reachable
from causalweave.search.constraint.conditioning import CandidatePools
from causalweave.search.constraint.fci import fci, possible_d_sep_steps
from causalweave.search.constraint.pc import pc

DISTANT = dag_of("cf fb be cg gd da ha hb id ie", 7)
"""Only a set with c, which is next to neither, separates a and e."""


def true_pag(arrows, observed, selected=()):
    return shared_marks(equivalent_mags(project(arrows, observed, selected)))


def marks(arrows, observed, selected=(), colliders="majority", **knowledge):
    return fci(oracle(arrows, observed, selected), knowing(observed, **knowledge), colliders).orientation.marks


@pytest.mark.parametrize(("selectors", "colliders"), [(0, "majority"), (0, "sepset"), (1, "max-p"), (2, "majority")])
def test_random_graphs_with_latents_give_their_pags(selectors, colliders):
    rng = np.random.default_rng(selectors + len(colliders))
    for _ in range(20):
        arrows, selected = random_latent_dag(6, 5 - selectors, 2, selectors, rng)
        assert (marks(arrows, 6, selected, colliders) == true_pag(arrows, 6, selected)).all()


@pytest.mark.parametrize(
    ("rule", "edges", "observed", "selected"),
    [
        (zhang.r1, "ac bc cd", 4, []),
        (zhang.r2, "bd ca cb cd ce cf de gd gf he hf", 6, []),
        (zhang.r3, "ab ac ad bc dc", 4, []),
        (zhang.r4, "ab ac cb dc", 4, []),
        (zhang.r5, "ae bc ce da db", 4, [4]),
        (zhang.r6, "ab ac ad bg de df ef eg", 5, [5, 6]),
        (zhang.r7, "ah ba be ch da db ei fi gd gf", 6, [7, 8]),
        (zhang.r8, "ag bd be ce dc de fc fg gb ge hd he", 7, []),
        (zhang.r9, "ab ac bd cd", 4, []),
        (zhang.r10, "ab ac ae bd cb cd ec ed", 5, []),
    ],
)
def test_each_of_zhangs_rules_is_needed(monkeypatch, rule, edges, observed, selected):
    arrows = dag_of(edges, observed)
    truth = true_pag(arrows, observed, selected)
    assert (marks(arrows, observed, selected) == truth).all()
    monkeypatch.setattr(zhang, "RULES", tuple(other for other in zhang.RULES if other is not rule))
    assert (marks(arrows, observed, selected) != truth).any()


def test_possible_d_sep_separates_a_pair_that_no_neighbours_separate():
    found = fci(oracle(DISTANT, 7), knowing(7))
    assert (found.orientation.marks == true_pag(DISTANT, 7)).all()
    assert len(found.skeleton.separating_set(0, 4)) == 3
    assert pc(oracle(DISTANT, 7), knowing(7)).skeleton.adjacent[0, 4]


@pytest.mark.parametrize(("limit", "setting"), [("depth", {"depth": 2}), ("tests", {"most_tests": 1})])
def test_the_limits_bind_possible_d_sep_and_are_reported(limit, setting):
    assert (limit, "possible-d-sep") in fci(oracle(DISTANT, 7, **setting), knowing(7)).skeleton.limits


def test_a_depth_too_small_for_the_separating_set_leaves_the_edge():
    assert fci(oracle(DISTANT, 7, depth=2), knowing(7)).skeleton.adjacent[0, 4]


def test_possible_d_sep_walks_over_steps_so_a_dead_end_can_be_passed_from_another_side():
    graph = drawn("ao->c bo->c ao-od co-od", 4)
    pools = CandidatePools.of_neighbours(graph > 0, np.zeros((4, 4)), np.zeros((4, 4), bool))
    steps = possible_d_sep_steps(pools, graph > 0, graph == ARROW)
    assert 3 in pools.targets[steps[1]]
    assert 1 in pools.targets[steps[3]]
    steps = possible_d_sep_steps(pools, graph > 0, np.zeros((4, 4), bool))
    assert pools.targets[steps[1]].tolist() == [2]


def test_r5_leaves_a_covered_cycle_alone():
    arrows = dag_of("ab bc bd be de fb fc ga gd", 5)
    assert (marks(arrows, 5) == true_pag(arrows, 5)).all()
    assert set(marks(arrows, 5).flat) == {0, CIRCLE}


@pytest.mark.parametrize("colliders", [1, 2, 3])
@pytest.mark.parametrize("mark", [TAIL, ARROW])
def test_r4_reads_a_discriminating_path_of_any_length_both_ways(colliders, mark):
    """0 → 1 ↔ ... ↔ b, where every variable between causes c, and b either causes c or shares a hidden cause."""
    b, c = colliders + 1, colliders + 2
    confounded = [(v, v + 1) for v in range(1, b + (mark == ARROW))]
    arrows = np.zeros((c + 1 + len(confounded),) * 2, bool)
    arrows[0, 1], arrows[1 : b + (mark == TAIL), c] = True, True
    for latent, pair in enumerate(confounded, c + 1):
        arrows[latent, pair] = True
    found = marks(arrows, c + 1)
    assert (found[c, b], found[b, c]) == (mark, ARROW)
    assert (found == true_pag(arrows, c + 1)).all()


def test_an_earlier_tier_gives_an_arrowhead_and_no_tail():
    assert (marks(dag_of("ab", 2), 2, tiers="a b") == drawn("ao->b", 2)).all()


def test_a_required_edge_gives_both_marks():
    assert (marks(dag_of("ab bc", 3), 3, required="ab") == drawn("a-->b b-->c", 3)).all()


def test_a_forbidden_pair_makes_no_collider():
    assert (marks(dag_of("ab bc", 3), 3, forbidden="ac ca") == drawn("ao-ob bo-oc", 3)).all()


def test_under_true_tiers_every_mark_is_the_true_graphs():
    rng = np.random.default_rng(3)
    for _ in range(40):
        arrows, _ = random_latent_dag(7, 6, 3, 0, rng)
        order = "".join(LETTERS[v] for v in np.argsort(reachable(arrows).sum(axis=0)[:7]))
        found, truth = marks(arrows, 7, tiers=f"{order[:2]} {order[3:5]} {order[5:]}"), project(arrows, 7)
        assert ((found == truth) | ((found == CIRCLE) & (truth > 0))).all()


def test_an_ambiguous_triple_passes_no_arrow_on():
    found = fci(scripted({"ac|": 0.5, "ac|b": 0.5}), knowing(3, tiers="a b"))
    assert (found.orientation.marks == drawn("ao->b bo-oc", 3)).all()
