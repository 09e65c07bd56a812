"""The one DAG on which a what-if is worked out, and what choosing it takes for granted."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import networkx as nx
import numpy as np

from causalweave.arrays import Bools
from causalweave.effects.equations import Equation
from causalweave.graph.adjustment import on_paths
from causalweave.graph.adjustment_pag import example_arrows, possible_arrows
from causalweave.graph.separation import reachable
from causalweave.methods.answers.graphs import Possibilities
from causalweave.methods.result import Result


@dataclass(frozen=True)
class Structure:
    families: dict[str, list[str]]
    """The parents, latents among them, of the mediators and then the outcome, in causal order."""
    equations: dict[str, Equation]
    """The stored ones that are used: those that have a latent."""
    assumed: tuple[tuple[str, str], ...]
    refitted: tuple[str, ...]
    """Variables whose stored equation has a latent, but not the graph's parents."""


def structure(result: Result, graph: Possibilities, causes: Sequence[str], outcome: str) -> Structure:
    arrows = _best_guess(result, graph)
    dag, possible = (_named(x, graph.names) for x in (arrows, possible_arrows(graph.marks)))
    confounded = list(_confounded(result))
    usable = {x.child: x for x, _ in confounded if {term.parent for term in x.terms} == set(dag.predecessors(x.child))}
    for equation, latents in confounded:
        for one in (dag, possible):
            one.add_nodes_from(latents)
            one.add_edges_from((latent, equation.child) for latent in latents if equation.child in usable)
    affected, live = (_on_paths(one, causes, outcome) for one in (dag, possible))
    guessed = [(graph.names[a], graph.names[b]) for a, b in np.argwhere(arrows & ~graph.arrows).tolist()]
    return Structure(
        {name: sorted(dag.predecessors(name)) for name in nx.lexicographical_topological_sort(dag) if name in affected},
        {name: equation for name, equation in usable.items() if name in affected},
        tuple((a, b) for a, b in guessed if a in live or b in live),
        tuple(x.child for x, _ in confounded if x.child in live and x.child not in usable),
    )


def _best_guess(result: Result, graph: Possibilities) -> Bools:
    """The stored DAG, or that of the stored equations, if it fits the edges. Otherwise one that does."""
    made, index = example_arrows(graph.marks, graph.precedes), {name: at for at, name in enumerate(graph.names)}
    equations = result.equations.equations if result.equations else ()
    pairs = result.dag or [(term.parent, equation.child) for equation in equations for term in equation.terms]
    stored = np.zeros_like(made)
    for a, b in pairs:
        if a in index and b in index:
            stored[index[a], index[b]] = True
    stored &= possible_arrows(graph.marks)
    if not result.dag:
        stored |= made & ~stored.T
    fits = np.array_equal(stored | stored.T, made | made.T) and not reachable(stored).diagonal().any()
    return stored if fits else made


def _confounded(result: Result) -> Iterator[tuple[Equation, list[str]]]:
    for equation in result.equations.equations if result.equations else ():
        if result.equations and (latents := list(result.equations.loadings(equation.child))):
            yield equation, latents


def _named(arrows: Bools, names: list[str]) -> nx.DiGraph:
    return nx.relabel_nodes(nx.DiGraph(arrows), dict(enumerate(names)))


def _on_paths(graph: nx.DiGraph, causes: Sequence[str], outcome: str) -> set[str]:
    names = list(graph)
    steps = nx.to_numpy_array(graph, names, weight=None).astype(bool)
    return {names[at] for at in np.flatnonzero(on_paths(steps, list(map(names.index, causes)), names.index(outcome)))}
