"""Exports a result's graph for other tools. A `UserWarning` says whatever an export changes or assumes.

The tests read the exports back with Graphviz, networkx, pgmpy, pandas and DoWhy. DAGitty 0.3-4, Tetrad 7.6.3 and 7.6.8,
and causal-learn were tried outside them. pgmpy's DAGitty reader fails on a name with a quote, so give it `to_dowhy()`.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import Any
from warnings import warn

from causalweave.errors import InputError, suggestion
from causalweave.formatting import first_few
from causalweave.graph.exports.formats import (
    ExportedText,
    write_adjacency,
    write_dagitty,
    write_dot,
    write_gml,
    write_graphml,
    write_tetrad,
)
from causalweave.graph.exports.networks import ExportedDag, NodeAttributes, as_dag, as_digraph, undrawn_confounding
from causalweave.queries.summary import about_model_links
from causalweave.result.result import Result

_ELSEWHERE = {
    "csv": "The adjacency table is 'adjacency', and a result's edges.csv has a row for each edge.",
    "gml": "The format 'dowhy' is GML.",
    "networkx": "Use 'graphml' for a file, or to_networkx() in Python.",
    "pgmpy": "Use 'dowhy', and open it with pgmpy.base.DAG(networkx.read_gml(FILE)).",
}
"""The remedy for a name that is not one of the formats."""


def to_networkx(result: Result) -> Any:
    """A `networkx.DiGraph` with the marks as they are. `---`, `<->` and `o-o` are an arc each way."""
    return as_digraph(result.graph, _attributes(result), undrawn_confounding(result.graph, result.knowledge))


def to_dowhy(result: Result) -> Any:
    """An acyclic `networkx.DiGraph`, as DoWhy and pgmpy take it, with a latent parent for each `<->`.

    Its `graph["latents"]` lists those, and `graph["arbitrary"]` the arrows that the result leaves open.
    """
    directed = _directed(result)
    _warn([*directed.notes, *_lost(result, "dowhy")])
    return directed.network


def export(result: Result, format: str) -> str:
    """The graph as text: `dot`, `graphml`, `dagitty`, `tetrad`, `adjacency` (CSV) or `dowhy` (GML)."""
    written = write(result, format)
    _warn(written.notes)
    return written.text


def write(result: Result, format: str) -> ExportedText:
    """As `export`, for a caller that shows the notes itself."""
    beside = undrawn_confounding(result.graph, result.knowledge)
    writers: dict[str, Callable[[], ExportedText]] = {
        "dot": lambda: write_dot(result.graph, beside),
        "graphml": lambda: write_graphml(result.graph, _attributes(result), beside),
        "dagitty": lambda: write_dagitty(result.graph, result.dag is None, beside),
        "tetrad": lambda: write_tetrad(result.graph),
        "adjacency": lambda: write_adjacency(result.graph),
        "dowhy": lambda: _for_dowhy(result),
    }
    if (name := str(format).casefold()) not in writers:
        remedy = _ELSEWHERE.get(name) or suggestion(name, writers)
        raise InputError(f"There is no format {format!r}. {remedy}")
    text, notes = writers[name]()
    return ExportedText(text, (*notes, *_lost(result, name)))


def _lost(result: Result, format: str) -> Iterator[str]:
    """Notes on what the result holds and the format cannot show."""
    if format not in ("dot", "graphml") and (links := about_model_links(result)):
        how = (
            "DoWhy and pgmpy ignore the attribute `support`"
            if format == "dowhy"
            else "This format cannot mark such links"
        )
        yield f"{links} {how}."
    if format in ("tetrad", "adjacency") and (beside := undrawn_confounding(result.graph, result.knowledge)):
        lost = first_few(list(map(str, beside)), 6)
        yield f"This format holds one edge for each pair, so it leaves out the hidden causes in your knowledge: {lost}."
    if pairs := [f"{pair.a} and {pair.b}" for pair in result.associations]:
        yield (
            "The data also links these pairs, which have no edge and may share a hidden cause. "
            f"The export leaves them out: {first_few(pairs, 6, '; ')}."
        )


def _for_dowhy(result: Result) -> ExportedText:
    network, notes = _directed(result)
    text, renamed = write_gml(network, " ".join(notes))
    return ExportedText(text, (*notes, *renamed))


def _directed(result: Result) -> ExportedDag:
    """The graph as a DAG. A latent variable's description is the name that the language model suggested, if any."""
    directed = as_dag(result.graph, _attributes(result), result.knowledge, result.dag, result.set_aside)
    named = {frozenset((x.a, x.b)): x.name for x in (result.beliefs.confounders if result.beliefs else ())}
    for latent in directed.network.graph["latents"]:
        if name := named.get(frozenset(directed.network.successors(latent))):
            directed.network.nodes[latent]["description"] = name
    return directed


def _attributes(result: Result) -> NodeAttributes:
    return {
        x.name: {"type": x.type} | ({"description": x.description} if x.description else {}) for x in result.variables
    }


def _warn(notes: Iterable[str]) -> None:
    for note in notes:
        warn(note, stacklevel=3)
