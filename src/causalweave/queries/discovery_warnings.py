"""The warnings from discovery that bear on an effect or a what-if, and so are repeated in its answer."""

from collections.abc import Iterable, Iterator, Sequence, Set

import networkx as nx
import numpy as np

from causalweave.errors import listing
from causalweave.formatting import first_few
from causalweave.graph.graph import Pair, by_pair
from causalweave.graph.marks import possible_arrows
from causalweave.graph.paths import reachable_from
from causalweave.notices import Notice, notices_about
from causalweave.queries.equivalence_class import EquivalenceClass, conflicts
from causalweave.queries.summary import failed_checks
from causalweave.result.result import Result
from causalweave.table.notices import ColumnNotice

_MOST_NAMED = 5


def discovery_warnings(
    result: Result, graph: EquivalenceClass, asked: Sequence[str], used: Sequence[str] = ()
) -> Iterator[str]:
    """`asked` holds the causes and then the outcome, and `used` any other columns that the answer reads."""
    yield from notices_about(result.warnings, asked)
    yield from (x for x in notices_about(result.warnings, used) if x.kind.upper() in ColumnNotice.__members__)
    yield from (x for x in result.warnings if isinstance(x, Notice) and x.kind == "duplicated_rows")
    upstream = reachable_from(possible_arrows(graph.marks).T, [graph.names.index(x) for x in asked if x in graph.names])
    relevant = {name for name, above in zip(graph.names, upstream, strict=True) if above}
    yield from _model_links(result, relevant, asked)
    yield from _curve_arrows(result, relevant, asked)
    yield from _associations(result, relevant, asked)
    yield from _failed_checks(result, asked)
    shifting = [name for name in result.shifting if upstream[graph.names.index(name)]]
    if len(shifting) > 1 and not result.conditions:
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


def _model_links(result: Result, relevant: Set[str], asked: Sequence[str]) -> Iterator[str]:
    edges = by_pair(result.edges)
    between = _between(edges, relevant, asked)
    if links := [str(edge) for pair, edge in edges.items() if edge.support == "expert" and pair in between]:
        yield (
            f"This answer rests on {first_few(links, _MOST_NAMED)}, which only the language model asserts. "
            "The data shows no direct link there."
        )


def _curve_arrows(result: Result, relevant: Set[str], asked: Sequence[str]) -> Iterator[str]:
    edges = by_pair(result.edges)
    between = _between(edges, relevant, asked) if result.score == "curved" else set()
    if arrows := [str(edge) for pair, edge in edges.items() if edge.rests_on and pair in between]:
        yield (
            f"This answer assumes {first_few(arrows, _MOST_NAMED)}. Only the shape of a curve points that way, "
            "which misleads if the noise is not additive. If you know the order, give it with --knowledge."
        )


def _associations(result: Result, relevant: Set[str], asked: Sequence[str]) -> Iterator[str]:
    pairs = {pair: f"{x.a} and {x.b}" for pair, x in by_pair(result.associations).items()}
    direct = [pair for cause in asked[:-1] if (pair := frozenset((cause, asked[-1]))) in pairs]
    for pair in direct:
        yield (
            f"The data links {pairs[pair]}, but the language model denies a direct cause, and the graph has no edge "
            "there. If the model is right, they share a hidden cause, and any effect given here is that cause's doing."
        )
    between = _between([*by_pair(result.edges), *pairs], relevant, asked)
    if others := [words for pair, words in pairs.items() if pair in between and pair not in direct]:
        yield (
            f"The data links {first_few(others, _MOST_NAMED, '; ')}, where the graph has no edge. That opens a "
            "further path between the cause and the outcome, perhaps through a hidden cause, which this answer does "
            "not allow for."
        )


def _between(links: Iterable[Pair], relevant: Set[str], asked: Sequence[str]) -> set[Pair]:
    """The links on some path from a cause to the outcome that keeps to the `relevant` variables.

    They are in the biconnected component of an edge added between the two.
    """
    kept, found = [tuple(pair) for pair in links if pair <= relevant], set[Pair]()
    for cause in asked[:-1]:
        for block in nx.biconnected_component_edges(nx.Graph([*kept, (cause, asked[-1])])):
            if frozenset((cause, asked[-1])) in (pairs := set(map(frozenset, block))):
                found |= pairs
    return found


def _failed_checks(result: Result, asked: Sequence[str]) -> Iterator[str]:
    if failed := failed_checks(result):
        own = [name for name in asked if any(name in check.columns for check in failed)]
        where = f", with {listing(own)} among the columns at fault" if own else ""
        yield (
            f"The table that the graph came from failed its checks for {', '.join(check.name for check in failed)}"
            f"{where}. So the graph may be wrong, and this answer is less sure than its figures say."
        )
