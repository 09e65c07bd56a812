from itertools import combinations

import numpy as np
import pytest
from ancestral_truth import dag_of
from searching import LETTERS, drawn, knowing, oracle, pattern_of, scripted
from truth import equivalence_classes, pattern, random_dag

from causalweave.graph.marks import directed
from causalweave.graph.orientation import meek
from causalweave.graph.orientation.extension import extend_to_dag
from causalweave.search.constraint.pc import pc


def class_of(arrows):
    """Every order of the skeleton's edges that is acyclic and has the same colliders."""
    edges, members = np.argwhere(arrows), []
    for flips in range(2 ** len(edges)):
        dag = np.zeros_like(arrows)
        for bit, (a, b) in enumerate(edges):
            dag[(b, a) if flips >> bit & 1 else (a, b)] = True
        if not np.linalg.matrix_power(dag, len(dag)).any() and pattern(dag) == pattern(arrows):
            members.append(dag)
    return np.array(members)


def marks(tester, constraints, colliders="majority"):
    return pc(tester, constraints, colliders).orientation.marks


def test_each_of_the_543_dags_on_four_nodes_gives_its_class():
    assert sum(map(len, equivalence_classes(4))) == 543
    for members in equivalence_classes(4):
        for arrows in members:
            assert (marks(oracle(arrows), knowing(4)) == pattern_of(members)).all()


@pytest.mark.parametrize("colliders", ["majority", "sepset", "max-p"])
def test_larger_random_dags_give_their_classes(colliders):
    rng = np.random.default_rng(0)
    for _ in range(12):
        arrows = random_dag(7, 9, rng)
        assert (marks(oracle(arrows), knowing(7), colliders) == pattern_of(class_of(arrows))).all()


def test_true_knowledge_gives_exactly_what_the_dags_that_obey_it_share():
    rng = np.random.default_rng(1)
    for _ in range(60):
        arrows = random_dag(6, 8, rng)
        edges = [LETTERS[a] + LETTERS[b] for a, b in rng.permutation(np.argwhere(arrows))]
        constraints = knowing(6, required=edges[0], forbidden=edges[1][::-1])
        members = np.array([dag for dag in class_of(arrows) if (dag <= constraints.allowed).all()])
        found = marks(oracle(arrows), constraints)
        assert (found == pattern_of(members)).all()
        guess = extend_to_dag(found > 0, directed(found), constraints.precedes)
        assert (members == guess).all(axis=(1, 2)).any()


@pytest.mark.parametrize(
    ("rule", "edges", "required"),
    [
        (meek.r1, "ac bc cd", ""),
        (meek.r2, "ab bc ac", "ab bc"),
        (meek.r3, "ab ac ad bd cd", ""),
        (meek.r4, "ab ac ad bc cd", "bc cd"),
    ],
)
def test_each_of_meeks_rules_is_needed(monkeypatch, rule, edges, required):
    arrows = dag_of(edges, 4)
    # Outside arrows that say nothing of ancestry, so that only the rules can use them.
    constraints = knowing(4, forbidden=" ".join(edge[::-1] for edge in required.split()))
    truth = pattern_of(np.array([dag for dag in class_of(arrows) if (dag <= constraints.allowed).all()]))
    assert (marks(oracle(arrows), constraints) == truth).all()
    monkeypatch.setattr(meek, "RULES", tuple(other for other in meek.RULES if other is not rule))
    assert (marks(oracle(arrows), constraints) != truth).any()


@pytest.mark.parametrize("required", ["bd cd", "bc cd"], ids=["R3", "R4"])
def test_r3_and_r4_leave_a_complete_graph_alone(required):
    arrows = dag_of(" ".join(map("".join, combinations("abcd", 2))), 4)
    assert not directed(marks(oracle(arrows), knowing(4, required=required)))[0].any()


def test_a_forbidden_pair_is_still_searched_so_it_makes_no_collider():
    found = pc(oracle(dag_of("ab bc", 3)), knowing(3, forbidden="ac ca"))
    assert found.skeleton.separating_set(0, 2) == (1,)
    assert (found.orientation.marks == drawn("a---b b---c", 3)).all()


def test_a_forbidden_pair_that_nothing_separates_is_dropped_and_makes_no_collider():
    found = pc(oracle(dag_of("ab bc ac", 3)), knowing(3, forbidden="ac ca"))
    assert found.dropped.tolist() == found.triples.ambiguous[:, ::2].tolist() == [[0, 2]]
    assert (found.orientation.marks == drawn("a---b b---c", 3)).all()


def test_edges_that_the_knowledge_would_force_into_a_cycle_lose_their_weakest():
    found = pc(scripted({"bc|a": 0.01}), knowing(3, forbidden="ba cb ac"))
    assert found.dropped.tolist() == [[1, 2]]
    assert (found.orientation.marks == drawn("a-->b c-->a", 3)).all()


def test_a_middle_tier_separates_the_tiers_on_either_side():
    assert (marks(oracle(dag_of("ab bc", 3)), knowing(3, tiers="a b c")) == drawn("a-->b b-->c", 3)).all()


def test_a_required_edge_outlasts_its_separation_and_overrules_a_collider():
    assert directed(marks(oracle(dag_of("ab", 3)), knowing(3, required="cb")))[2, 1]
    assert directed(marks(oracle(dag_of("ab cb", 3)), knowing(3, required="ba")))[1, 0]


def test_the_rules_for_colliders_differ_as_documented():
    tests = {"ac|": 0.1, "ac|b": 0.9, "ac|d": 0.2, "bd|": 0.9, "cd|": 0.9}
    rules = ("sepset", "majority", "max-p")
    colliding = {rule: [0, 1, 2] in pc(scripted(tests), knowing(4), rule).triples.colliders.tolist() for rule in rules}
    assert colliding == {"sepset": True, "majority": True, "max-p": False}
    outvoted = pc(scripted(tests | {"ac|bd": 0.3, "ac|d": 0.001}), knowing(4))
    assert [0, 1, 2] in outvoted.triples.non_colliders.tolist()


def test_an_ambiguous_triple_passes_no_arrow_on():
    found = pc(scripted({"ac|": 0.5, "ac|b": 0.5}), knowing(3, required="ab"))
    assert found.triples.ambiguous.tolist() == [[0, 1, 2]]
    assert (found.orientation.marks == drawn("a-->b b---c", 3)).all()


def test_colliders_that_claim_one_edge_both_ways_leave_it_open_and_listed():
    found = pc(scripted({"ac|": 0.5, "bd|": 0.5, "ad|": 0.5}), knowing(4)).orientation
    assert (found.marks == drawn("a-->b b---c d-->c", 4)).all()
    assert np.argwhere(found.conflicts).tolist() == [[1, 2], [2, 1]]


def test_colliders_that_form_a_cycle_leave_it_open_and_listed():
    """Each side of the triangle a, b, c collides with an outside cause of the next corner."""
    apart = ["ae|", "bf|", "cd|", "ce|b", "af|c", "bd|a", "de|", "df|", "ef|"]
    found = pc(scripted(dict.fromkeys(apart, 0.5)), knowing(6), "sepset").orientation
    assert (found.marks == drawn("a---b b---c a---c d-->a e-->b f-->c", 6)).all()
    assert (found.conflicts == (drawn("a---b b---c a---c", 6) > 0)).all()
