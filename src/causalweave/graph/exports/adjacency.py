"""A labelled adjacency table, as CSV."""

import re

from causalweave.graph.exports.names import Written, changes, respell
from causalweave.graph.exports.networks import SYMMETRIC
from causalweave.graph.graph import Graph
from causalweave.output import as_cell, as_csv

_CODES = {"-->": 1, "---": 2, "<->": 3, "o->": 4, "o-o": 5}
"""So a DAG's table is its usual matrix, and a partly directed graph's is the one that gadjid takes."""
_CONVENTION = f"from row to column ({' | '.join(f'{code} is {mark}' for mark, code in _CODES.items())} | 0 otherwise)"


def write_adjacency(graph: Graph) -> Written:
    """The corner cell states the convention, so that a reader has no line to skip."""
    spelt = respell(graph.nodes, lambda name: as_cell(re.sub(r"[\x00\r]", "_", name)))
    cells = {(edge.a, edge.b): _CODES[edge.mark] for edge in graph.edges}
    cells |= {(edge.b, edge.a): _CODES[edge.mark] for edge in graph.edges if edge.mark in SYMMETRIC}
    rows = ([spelt[row], *(cells.get((row, column), 0) for column in graph.nodes)] for row in graph.nodes)
    why = "A spreadsheet would take some names for a formula or the end of a row"
    return Written(as_csv([[_CONVENTION, *spelt.values()], *rows]), changes(spelt, why))
