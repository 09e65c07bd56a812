import gadjid
import numpy as np
from ancestral_truth import equivalent_mags, project, shared_marks
from searching import pattern_of
from truth import all_dags, equivalence_classes

from causalweave import Edge, Graph
from causalweave.bench import sid
from causalweave.bench.sid import sid_bounds, without_hidden_causes
from causalweave.graph.marks import marked_edges


def graph(dags):
    return Graph(
        tuple("abcd"), tuple(Edge("abcd"[a], "abcd"[b], mark) for a, b, mark in marked_edges(pattern_of(dags)))
    )


def test_the_bounds_are_the_least_and_the_most_over_the_class():
    rng = np.random.default_rng(0)
    for members in equivalence_classes(4):
        true = rng.choice(all_dags(4))
        each = [gadjid.sid(true.astype(np.int8), dag.astype(np.int8), "from row to column")[1] for dag in members]
        assert sid_bounds(graph(members), graph(true[None])) == (min(each), max(each))


def test_a_reversed_edge_gets_both_effects_wrong_and_a_pag_has_no_sid():
    true = Graph(("a", "b"), (Edge("a", "b"),))
    found = [Graph(("a", "b"), (Edge("b", "a", mark),)) for mark in ("-->", "---", "o->")]
    assert [sid_bounds(graph, true) for graph in found] == [(2, 2), (0, 2), None]


def test_the_pag_of_a_dag_stands_for_that_dags_class():
    for members in equivalence_classes(4)[::3]:
        marks = shared_marks(equivalent_mags(project(members[0], 4), selection=False))
        pag = Graph(tuple("abcd"), tuple(Edge("abcd"[a], "abcd"[b], mark) for a, b, mark in marked_edges(marks)))
        assert without_hidden_causes(pag) == graph(members)


def test_a_hidden_cause_makes_neither_end_a_parent():
    assert not without_hidden_causes(Graph(("a", "b"), (Edge("a", "b", "<->"),))).edges


def test_a_group_with_too_many_ways_or_dead_ends_has_no_bounds(monkeypatch):
    complete = max(equivalence_classes(4), key=len)
    for limit in ("MOST_DAGS", "_MOST_STEPS"):
        with monkeypatch.context() as patch:
            patch.setattr(sid, limit, 23)
            assert sid_bounds(graph(complete), graph(complete[:1])) is None
