import random
import sys
from itertools import combinations

import pytest

from causalweave import Edge, Graph
from causalweave.report import graphviz_process, labels
from causalweave.report.layout import lay_out


def tangle(nodes, edges, seed=0):
    """Arrows either way, so with cycles."""
    rng = random.Random(seed)
    names = [f"v{number}" + "x" * rng.randrange(12) for number in range(nodes)]
    return names, [Edge(*rng.sample(pair, 2)) for pair in rng.sample(list(combinations(names, 2)), edges)]


def gap(point, box):
    return max(abs(point[0] - box.x) - box.width / 2, abs(point[1] - box.y) - box.height / 2)


@pytest.fixture(params=["with pygraphviz", "without"])
def _either_way(request, monkeypatch):
    if request.param == "without":
        monkeypatch.setitem(sys.modules, "pygraphviz", None)


@pytest.mark.usefixtures("_either_way")
@pytest.mark.parametrize(("nodes", "main", "extra"), [(1, 0, 0), (5, 0, 3), (8, 28, 0), (100, 120, 5), (300, 400, 99)])
def test_no_boxes_overlap_and_every_edge_runs_between_its_own_two(nodes, main, extra):
    names, edges = tangle(nodes, main + extra)
    found = lay_out(Graph(names, edges[:main]), edges)
    boxes = {box.name: box for box in found.boxes}
    assert boxes.keys() == set(names)
    for a, b in combinations(found.boxes, 2):
        assert abs(a.x - b.x) > (a.width + b.width) / 2 or abs(a.y - b.y) > (a.height + b.height) / 2
    for edge in edges:
        route = found.route(edge.a, edge.b)
        assert len(route) % 3 == 0
        assert 0 < gap(route[0], boxes[edge.a]) < 8
        assert 0 < gap(route[-1], boxes[edge.b]) < 8


@pytest.mark.usefixtures("_either_way")
def test_causes_stand_above_their_effects_whatever_the_order_of_the_columns():
    edges = [Edge("z", "m"), Edge("m", "a", "o->"), Edge("b", "z", "<->")]
    found = lay_out(Graph(["a", "b", "m", "z"], edges))
    depth = {box.name: box.y for box in found.boxes}
    assert depth["z"] < depth["m"] < depth["a"]
    assert found == lay_out(Graph(["z", "m", "b", "a"], edges[::-1]))


def test_without_pygraphviz_no_edge_passes_behind_a_box(monkeypatch):
    monkeypatch.setitem(sys.modules, "pygraphviz", None)
    names, edges = tangle(20, 30)
    found = lay_out(Graph([*names, "alone " * 9], [*edges[1:], Edge("alone " * 9, names[0])]), edges)
    for route in found.routes.values():
        for at in range(1, len(route) - 2, 3):
            xs, ys = zip(*route[at : at + 4], strict=True)  # A spline lies within its control points.
            for box in found.boxes:
                beside = min(xs) > box.x + box.width / 2 or max(xs) < box.x - box.width / 2
                assert beside or min(ys) > box.y + box.height / 2 or max(ys) < box.y - box.height / 2


def test_no_graphviz_program_is_needed(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert lay_out(Graph(["a", "b"], [Edge("a", "b")])).route("b", "a")


def test_a_graph_too_dense_for_layers_stands_in_rows_with_straight_edges():
    pairs = list(combinations(range(40), 2))
    placed = graphviz_process.place([(60, 30)] * 40, pairs, [])
    assert len(set(placed.centres.values())) == 40
    assert {len(placed.routes[pair]) for pair in pairs} == {6}


def test_a_long_name_breaks_between_words_and_keeps_its_end():
    assert labels.wrapped("systolic_blood_pressure_at_admission") == ("systolic_blood_", "pressure_at_admission")
    lines = labels.wrapped("x" * 500 + "7")
    assert (len(lines), lines[-1][0], lines[-1][-1]) == (3, "…", "7")
