from itertools import combinations, product

import networkx as nx
import numpy as np
import pytest
from ancestral_truth import equivalent_mags, project, random_latent_dag, shared_marks
from by_hand import graph_of
from truth import random_dag

from causalweave.graph.marks import ARROW, CIRCLE, TAIL, marks_of
from causalweave.graph.orientation.cpdag import compelled_arrows
from causalweave.graph.separation import ImpliedSeparations, d_separated


def test_d_separation_equals_networkxs():
    rng = np.random.default_rng(0)
    for size in range(5):
        arrows = random_dag(9, 12, rng)
        queries = np.array([rng.permutation(9)[: 2 + size] for _ in range(80)])
        expected = [nx.is_d_separator(nx.DiGraph(arrows), x, y, set(given)) for x, y, *given in queries.tolist()]
        assert d_separated(arrows, queries).tolist() == expected


def statements(marks, pag=False, unsettled=()):
    """For each pair with no edge, its nearest and its minimal set, or None."""
    separator, found = ImpliedSeparations.of(marks, pag, unsettled), {}
    for a, b in combinations(range(len(marks)), 2):
        if not marks[a, b]:
            given = separator.nearest(a, b)
            found[a, b] = None if given is None else (set(given), set(separator.minimal(a, b, given)))
    return found


def assert_all_hold(found, arrows, selected=()):
    dag = nx.DiGraph(arrows)
    for (a, b), (nearest, minimal) in found.items():
        assert nx.is_d_separator(dag, a, b, {*nearest, *selected})
        assert nx.is_d_separator(dag, a, b, {*minimal, *selected})
        assert not any(nx.is_d_separator(dag, a, b, {*minimal, *selected} - {x}) for x in minimal)


def partly_directed(dag, fixed):
    return np.where(fixed, ARROW, (dag | dag.T) * TAIL)


def test_a_dag_separates_each_pair_by_the_parents_of_both():
    rng = np.random.default_rng(0)
    for _ in range(10):
        dag = random_dag(8, 11, rng)
        found = statements(partly_directed(dag, dag))
        assert_all_hold(found, dag)
        assert all(sets[0] == set(np.flatnonzero(dag[:, a] | dag[:, b])) for (a, b), sets in found.items())


def test_an_equivalence_class_implies_for_each_pair_what_its_dag_does():
    rng = np.random.default_rng(1)
    for _ in range(20):
        dag = random_dag(8, 10, rng)
        assert_all_hold(statements(partly_directed(dag, compelled_arrows(dag))), dag)


@pytest.mark.parametrize("selectors", [0, 1])
def test_a_pag_implies_for_each_pair_what_holds_in_the_dag_behind_it(selectors):
    rng = np.random.default_rng(2)
    for _ in range(20):
        dag, selected = random_latent_dag(6, 4, 2 - selectors, selectors, rng)
        marks = shared_marks(equivalent_mags(project(dag, 6, selected)))
        marks[(marks == TAIL) & (marks.T == CIRCLE)] = CIRCLE  # as a result writes it
        assert_all_hold(statements(marks, pag=True), dag, selected)


def test_where_marks_leave_a_collider_open_a_statement_holds_whichever_way_it_falls():
    rng, withheld = np.random.default_rng(3), 0
    for _ in range(30):
        dag = random_dag(6, 6, rng)
        fixed = dag & (rng.random(dag.shape) < 0.4)
        marks, open_ = partly_directed(dag, fixed), np.argwhere(dag & ~fixed)
        found = statements(marks)
        withheld += sum(sets is None for sets in found.values())
        for turns in product((1, -1), repeat=len(open_)):
            arrows = fixed.copy()
            for edge, turn in zip(open_, turns, strict=True):
                arrows[tuple(edge[::turn])] = True
            graph = nx.DiGraph(arrows)
            unforeseen = any(
                not marks[a, c] and not fixed[a, b] and not fixed[c, b] for a, b, c in nx.dag.v_structures(graph)
            )
            if nx.is_directed_acyclic_graph(graph) and not unforeseen:
                assert all(nx.is_d_separator(graph, *pair, sets[0]) for pair, sets in found.items() if sets)
    assert withheld


@pytest.mark.parametrize(
    ("text", "unsettled", "expected"),
    [
        ("a---b b---c", [], {1}),
        ("a---b b---c", [(0, 1), (2, 1)], None),
        ("a-->b b---c", [], None),
        ("a---b b---c c---d d---a", [], None),
        ("ao-ob bo-oc", [], {1}),
        ("ao->b co->b", [], set()),
        ("ao->b bo-oc", [], None),
        ("a<->b b<->d d<->c b-->c d-->a", [], None),
    ],
)
def test_only_what_the_marks_settle_is_stated(text, unsettled, expected):
    graph = graph_of(text)
    sets = statements(marks_of(graph, list(graph.nodes)), "o" in text or "<" in text, unsettled)[0, 2]
    assert (sets and sets[0]) == expected
