"""What the search noticed that bears on an answer."""

from collections.abc import Iterator, Sequence

import numpy as np

from causalweave.errors import listing
from causalweave.graph.adjustment import reached
from causalweave.graph.adjustment_pag import possible_arrows
from causalweave.methods.answers.graphs import Possibilities, conflicts
from causalweave.methods.result import Result


def inherited_warnings(result: Result, graph: Possibilities, asked: Sequence[str]) -> Iterator[str]:
    """`asked` holds the causes and the outcome."""
    about_columns = tuple(f"Column {name!r} " for name in asked)
    yield from (warning for warning in result.warnings if warning.startswith(about_columns))
    upstream = reached(possible_arrows(graph.marks).T, [graph.names.index(x) for x in asked if x in graph.names])
    if len(shifting := [name for name in result.shifting if upstream[graph.names.index(name)]]) > 1:
        yield (
            f"{listing(shifting)} shift between the study's batches. In rows from several batches that acts as a "
            "common cause, which is not adjusted for: give one batch at a time."
        )
    disputed = np.argwhere(np.triu(conflicts(result, graph)) & np.outer(upstream, upstream))
    if edges := [f"{graph.names[a]} --- {graph.names[b]}" for a, b in disputed]:
        yield f"The tests contradict each other on {listing(edges)}, so this answer may rest on a wrong arrow."
    late = [edge for edge in result.edges if (edge.round or 1) > 1]
    if edges := [str(x) for x in late if upstream[graph.names.index(x.a)] and upstream[graph.names.index(x.b)]]:
        yield f"The answer rests on {listing(edges)}, found only among the rows that the predictor missed."
    if result.record and result.record.dropped and result.options.get("target") != asked[-1]:
        yield (
            f"Screening for the target left out {listing(result.record.dropped)}. "
            "A common cause among them is not adjusted for."
        )
