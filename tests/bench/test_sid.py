import gadjid
import numpy as np
from searching import pattern_of
from truth import all_dags, equivalence_classes

from causalweave import Edge, Graph
from causalweave.bench.sid import sid_bounds
from causalweave.graph.marks import written


def graph(dags):
    return Graph(tuple("abcd"), tuple(Edge("abcd"[a], "abcd"[b], mark) for a, b, mark in written(pattern_of(dags))))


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
