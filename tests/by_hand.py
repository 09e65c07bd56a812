"""Results that no method found."""

from causalweave.graph.graph import Edge, Graph
from causalweave.graph.knowledge import Knowledge
from causalweave.result.result import Result
from causalweave.table.load import load_table
from causalweave.table.table import Variable


def graph_of(text, alone=""):
    """ "a-->b bo-oc": a letter, a mark and a letter for each edge."""
    edges = [Edge(edge[0], edge[-1], edge[1:-1]) for edge in text.split()]
    return Graph(sorted({*alone, *(end for edge in edges for end in (edge.a, edge.b))}), edges)


def result_of(graph, frame=None, pag=False, **fields):
    """The frame gives the variables their types. The best guess runs the way that the edges are written."""
    graph = graph_of(graph) if isinstance(graph, str) else graph
    known = {} if frame is None else {x.variable.name: x.variable for x in load_table(frame).columns}
    usual = {
        "method": "fci" if pag else "pc",
        "variables": tuple(known.get(name, Variable(name, "continuous")) for name in graph.nodes),
        "rows": 7,
        "dag": None if pag else tuple((edge.a, edge.b) for edge in graph.edges),
        "warnings": (),
        "set_aside": (),
        "knowledge": Knowledge(),
        "options": {},
    }
    return Result(graph=graph, data_only=graph, **usual | fields)
