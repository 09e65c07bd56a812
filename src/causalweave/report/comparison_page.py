"""A comparison as one HTML page: the two graphs on one layout, and a table of what differs."""

import os

from causalweave.graph.graph import Edge, Graph, by_pair
from causalweave.output import page_file, write_text
from causalweave.queries.comparison import GraphComparison
from causalweave.report.drawing import key_edge, key_stroke, stroke, view_box
from causalweave.report.graph_views import StyledEdge
from causalweave.report.layout import lay_out
from causalweave.report.rendering import asset, render

_MOST_DRAWN = 60
"""With more edges than this, only those that differ are drawn."""
_KEY = {"kept": "in both", "added": "only in this one", "changed": "in both, with another direction or mark"}


def save_comparison_page(comparison: GraphComparison, path: str | os.PathLike[str]) -> None:
    file, differing = page_file(path), [x for x in comparison.differences if x.kind != "probability"]
    whole = len(comparison.same) + len(differing) <= _MOST_DRAWN
    same = [_styled(edge, "kept") for edge in comparison.same if whole]
    sides = [
        [*same, *(_styled(own, "changed" if other else "added") for own, other in pairs if own)]
        for pairs in ([(x.first, x.second) for x in differing], [(x.second, x.first) for x in differing])
    ]
    values: dict[str, object] = {"frame": None}
    if every := by_pair(one.edge for side in sides[::-1] for one in side).values():
        layout = lay_out(Graph(tuple(sorted({end for x in every for end in (x.a, x.b)})), tuple(every)))
        strokes = [[stroke(layout.route(one.edge.a, one.edge.b), one) for one in side] for side in sides]
        values = {"frame": view_box(layout.boxes, strokes[0] + strokes[1]), "boxes": layout.boxes, "strokes": strokes}
    key = {words: key_stroke(key_edge("-->", style)) for style, words in _KEY.items() if whole or style != "kept"}
    values |= {"comparison": comparison, "whole": whole, "key": key, "style": asset("effect.css")}
    write_text(file, render("comparison.html", None, **values))


def _styled(edge: Edge, style: str) -> StyledEdge:
    """The line says only whether the two agree."""
    return StyledEdge(Edge(edge.a, edge.b, edge.mark), style)
