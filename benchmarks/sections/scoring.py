"""How close what an entrant found is to a case's true graph."""

from statistics import fmean

from causalweave.bench.metrics import accuracy, adjacency_accuracy, arrows
from causalweave.graph.graph import Edge, Graph
from causalweave.graph.marks import directed, marks_of
from causalweave.graph.orientation.cpdag import compelled_arrows

_ARROWS = ("-->", "o->")


def directed_f1(found, true):
    """Of its DAG if it gave one. Otherwise an edge with no direction counts half, as a coin would on average."""
    real = arrows(true)
    claims = [(a, b, "-->") for a, b in found["dag"]] if found["dag"] is not None else found["edges"]
    right = sum(
        (a, b) in real if mark in _ARROWS else ((a, b) in real or (b, a) in real) / 2 for a, b, mark, *_ in claims
    )
    return accuracy(right, len(claims), len(real)).f1


def class_f1(found, true):
    """An edge is right if the true equivalence class has it with the same marks. A DAG stands for its class."""
    if found["dag"] is not None:
        claims = _equivalence_class(Graph(true.nodes, tuple(Edge(a, b) for a, b in found["dag"])))
    else:
        claims = {(a, b) if mark in _ARROWS else frozenset((a, b)) for a, b, mark, *_ in found["edges"]}
    return accuracy(len(claims & _equivalence_class(true)), len(claims), len(true.edges)).f1


def adjacency_f1(found, true):
    """Of its DAG if it gave one, whichever way the edges point."""
    edges = found["edges"] if found["dag"] is None else found["dag"]
    return adjacency_accuracy(Graph(true.nodes, tuple(Edge(*edge) for edge in edges)), true).f1


def rated(found):
    """Every pair to which it gave a probability."""
    return [Edge(*edge) for edge in (*found["edges"], *found["doubtful"])]


def mean(measure, samples, true):
    """To the places shown, so that what looks like a tie is one. None for a peer that ran out of time."""
    return None if samples is None else round(fmean(measure(found, true) for found in samples), 2)


def shown(score):
    return "-" if score is None else f"{score:.2f}"


def _equivalence_class(dag):
    """A compelled edge is an ordered pair, and any other a set."""
    compelled, at = compelled_arrows(directed(marks_of(dag, list(dag.nodes)))), dag.nodes.index
    return {(a, b) if compelled[at(a), at(b)] else frozenset((a, b)) for a, b in arrows(dag)}
