from itertools import combinations, product

import networkx as nx
import numpy as np
import pytest
from ancestral_truth import equivalent_mags, project, random_latent_dag, shared_marks
from by_hand import graph_of
from truth import random_dag

from causalweave.errors import InputError
from causalweave.graph.knowledge import Knowledge
from causalweave.graph.marks import ARROW, TAIL, marks_of
from causalweave.graph.orientation.extension import extend_marks, new_colliders


def completed(text, **knowledge):
    """The arrows and the hidden causes, as pairs of letters."""
    graph = graph_of(text)
    names = list(graph.nodes)
    found = extend_marks(marks_of(graph, names), Knowledge(**knowledge).constraints(names))
    return [{names[a] + names[b] for a, b in np.argwhere(x)} for x in (found.arrows, np.triu(found.hidden))]


def colliders(arrows, adjacent):
    pairs = ((a, b, c) for b in range(len(arrows)) for a, c in combinations(np.flatnonzero(arrows[:, b]), 2))
    return {(a, b, c) for a, b, c in pairs if not adjacent[a, c]}


def test_no_collider_is_added_whenever_some_orientation_that_obeys_the_tiers_adds_none():
    rng, names, outcomes = np.random.default_rng(0), list("abcde"), set()
    for _ in range(60):
        dag = random_dag(5, 6, rng)
        fixed = dag & (rng.random(dag.shape) < 0.25)
        first, last = (
            names[x] for x in rng.choice(list(nx.topological_sort(nx.DiGraph(dag))), 2, False, shuffle=False)
        )
        if nx.has_path(nx.DiGraph(fixed), names.index(last), names.index(first)):
            continue
        constraints = Knowledge(tiers=[[first], [last]]).constraints(names)
        marks, open_ = np.where(fixed, ARROW, (dag | dag.T) * TAIL), np.argwhere(dag & ~fixed)
        possible = False
        for turns in product((1, -1), repeat=len(open_)):
            arrows = fixed.copy()
            for edge, turn in zip(open_, turns, strict=True):
                arrows[tuple(edge[::turn])] = True
            if colliders(arrows, marks) == colliders(fixed, marks) and not possible:
                possible = nx.is_directed_acyclic_graph(nx.DiGraph(arrows | constraints.precedes))
        found = extend_marks(marks, constraints)
        assert nx.is_directed_acyclic_graph(nx.DiGraph(found.arrows | constraints.precedes))
        assert (found.arrows | found.arrows.T == dag | dag.T).all()
        assert set(new_colliders(marks, found)) == colliders(found.arrows, marks) - colliders(fixed, marks)
        assert possible == (not new_colliders(marks, found))
        outcomes.add(possible)
    assert outcomes == {True, False}


def test_a_pag_becomes_one_of_the_ancestral_graphs_that_it_stands_for():
    rng, hidden = np.random.default_rng(1), 0
    for _ in range(25):
        mags = equivalent_mags(project(random_latent_dag(6, 4, 2, 0, rng)[0], 6), selection=False)
        found = extend_marks(shared_marks(mags), Knowledge().constraints(list("abcdef")))
        marks = np.where(found.arrows | found.hidden, ARROW, found.arrows.T * TAIL)
        assert (mags == marks).all(axis=(1, 2)).any()
        hidden += found.hidden.any()
    assert hidden


def test_a_hidden_causes_arrowhead_counts_towards_a_collider():
    assert completed("a<->b bo-oc") == [{"bc"}, {"ab"}]


def test_a_forbidden_arrow_is_turned_or_else_left_to_a_hidden_cause():
    assert completed("a---b b---c", forbidden=[("b", "c")]) == [{"cb", "ba"}, set()]
    assert completed("ao->b", forbidden=[("a", "b")]) == [set(), {"ab"}]
    assert completed("a-->b b-->c co->a") == [{"ab", "bc"}, {"ac"}]


def test_a_cycle_is_refused():
    with pytest.raises(InputError, match="cycle"):
        completed("a-->b b-->c c-->a")
