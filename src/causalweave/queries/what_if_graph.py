"""The one DAG that a what-if is worked out on: the result's best guess, with the links that it may have missed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import networkx as nx
import numpy as np

from causalweave.arrays import Bools
from causalweave.estimation.glm import ROWS_PER_TERM
from causalweave.estimation.latent_sem.equations import Equation, Equations
from causalweave.graph.marks import NONE, bidirected, matrix_of, pairs_in, possible_arrows
from causalweave.graph.orientation.extension import representative_arrows
from causalweave.graph.paths import causal_nodes, has_cycle, reachable_from
from causalweave.queries.equivalence_class import EquivalenceClass
from causalweave.queries.rows import QueryRows
from causalweave.result.result import Result
from causalweave.table.rows import complete_rows
from causalweave.table.table import Column

_ROWS_KEPT = 0.95
"""The empty cells of the extra covariates may leave no less than this share of the rows with an answer."""


@dataclass(frozen=True)
class ChosenDag:
    parents: dict[str, list[str]]
    """The parents, latents among them, of the mediators and then the outcome, in causal order."""
    equations: dict[str, Equation]
    """The stored equations that are used, which are those with a latent."""
    assumed: tuple[tuple[str, str], ...]
    refitted: tuple[str, ...]
    """Variables whose stored equation has a latent, but not the graph's parents."""
    missed: tuple[tuple[str, str], ...]
    """The arrows that the graph lacks, and that are allowed for."""
    unordered: tuple[str, ...]
    """The causes that reach the outcome only by such an arrow, and are not known to come before it."""
    confounded: tuple[tuple[str, str], ...]
    """The pairs whose hidden cause biases an equation."""
    covariates: tuple[str, ...] = ()
    """Variables known to come before the change, which are among some `parents` though the graph has no edge."""


def choose_dag(
    result: Result, graph: EquivalenceClass, rows: QueryRows, causes: Sequence[str], outcome: str, linked: Sequence[str]
) -> ChosenDag:
    """`linked` holds the causes whose effect on the outcome neither order nor knowledge rules out."""
    arrows = _best_guess(result, graph)
    dag, possible = (_named(x, graph.names) for x in (arrows, possible_arrows(graph.marks)))
    fitted = result.equations or Equations(0)
    confounded = [(x, latents) for x in fitted.equations if (latents := list(fitted.loadings(x.child)))]
    usable = {x.child: x for x, _ in confounded if {term.parent for term in x.terms} == set(dag.predecessors(x.child))}
    for equation, latents in confounded:
        for one in (dag, possible):
            one.add_nodes_from(latents)
            one.add_edges_from((latent, equation.child) for latent in latents if equation.child in usable)
    apart, missed = [name for name in linked if not nx.has_path(dag, name, outcome)], []
    for a, b in _missed_links(result, graph, rows, arrows, linked, outcome):
        if b not in (*usable, *causes) and not nx.has_path(dag, b, a):
            missed.append((a, b))
            dag.add_edge(a, b)
            possible.add_edge(a, b)
    affected, live = (_on_paths(one, causes, outcome) for one in (dag, possible))
    guessed = [(graph.names[a], graph.names[b]) for a, b in np.argwhere(arrows & ~graph.arrows).tolist()]
    before = {name for name, x in zip(graph.names, graph.precedes[:, graph.names.index(outcome)], strict=True) if x}
    chosen = ChosenDag(
        {name: sorted(dag.predecessors(name)) for name in nx.lexicographical_topological_sort(dag) if name in affected},
        {name: equation for name, equation in usable.items() if name in affected},
        tuple((a, b) for a, b in guessed if a in live or b in live),
        tuple(x.child for x, _ in confounded if x.child in live and x.child not in usable),
        tuple((a, b) for a, b in missed if b in affected),
        tuple(name for name in apart if (name, outcome) in missed and name not in before),
        tuple(_confounding(graph, dag, {*causes, *affected}, affected - usable.keys())),
    )
    return chosen if graph.hidden else _with_earlier_covariates(chosen, result, graph, rows, causes)


def _best_guess(result: Result, graph: EquivalenceClass) -> Bools:
    """The stored DAG, or that of the stored equations, if it fits the edges. Otherwise one that does."""
    made = representative_arrows(graph.marks, graph.precedes)
    equations = result.equations.equations if result.equations else ()
    pairs = result.dag or [(term.parent, equation.child) for equation in equations for term in equation.terms]
    stored = matrix_of(pairs, graph.names) & possible_arrows(graph.marks)
    if not result.dag:
        stored |= made & ~stored.T
    fits = np.array_equal(stored | stored.T, made | made.T) and not has_cycle(stored)
    return stored if fits else made


def _missed_links(
    result: Result, graph: EquivalenceClass, rows: QueryRows, dag: Bools, causes: Sequence[str], outcome: str
) -> Iterator[tuple[str, str]]:
    """A search misses weak links. So a cause may act on the outcome, and on its causes that are known to come later."""
    if result.traits.user_graph:
        return
    names, y = graph.names, graph.names.index(outcome)
    free = result.knowledge.constraints(names).allowed & (graph.marks == NONE) & ~graph.confounded
    for x in map(names.index, causes):
        later = graph.precedes[x] & reachable_from(dag.T, [y])
        later[y] |= not reachable_from((possible_arrows(graph.marks) | graph.precedes).T, [x])[y]
        for at in np.flatnonzero(later & free[x]).tolist():
            if all(rows.has(names[member]) for member in (at, *np.flatnonzero(dag[:, at]))):
                column, units = rows[names[at]], rows.units
                within = units is not None and not units.is_constant(rows[names[x]])
                unfit = within and units and (units.is_constant(column) or (at != y and column.categorical))
                if not unfit and (at == y or not result.conditions):  # an experiment may have set a mediator
                    yield names[x], names[at]


def _confounding(
    graph: EquivalenceClass, dag: nx.DiGraph, moving: set[str], fitted: set[str]
) -> Iterator[tuple[str, str]]:
    """The pairs whose hidden cause acts on a fitted variable, and is tied to a moving parent of it given the others."""
    pairs = [(graph.names[a], graph.names[b]) for a, b in pairs_in(graph.confounded | bidirected(graph.marks))]
    whole = nx.compose(dag, nx.DiGraph([(pair, end) for pair in pairs for end in pair]))
    for pair in pairs:
        families = (set(dag.predecessors(end)) for end in fitted.intersection(pair))
        if any(not nx.is_d_separator(whole, {pair}, parents & moving, parents - moving) for parents in families):
            yield pair


def _with_earlier_covariates(
    chosen: ChosenDag, result: Result, graph: EquivalenceClass, rows: QueryRows, causes: Sequence[str]
) -> ChosenDag:
    """A search also misses weak confounders. It is safe to adjust for what comes before every change."""
    names = graph.names
    if not chosen.parents or not set(causes) <= set(names):
        return chosen
    safe = graph.precedes[:, list(map(names.index, causes))].all(axis=1) & ~graph.confounded.any(axis=0)
    allowed, parents = result.knowledge.constraints(names).allowed, dict(chosen.parents)
    needed = {name for child, family in parents.items() for name in (child, *family)}
    least, added = _ROWS_KEPT * (usable := complete_rows([rows[name] for name in needed])).sum(), []
    for name in (names[at] for at in np.flatnonzero(safe) if rows.has(names[at])):
        if (left := usable & rows[name].present).sum() < least:
            continue
        for child, family in parents.items():
            columns = [rows[member] for member in (name, *family)]
            # Within units, only what changes can confound. Between them, the units are the rows that count.
            constant = [bool(rows.units and rows.units.is_constant(column)) for column in columns]
            count = rows.units.count if rows.units and constant[0] else left.sum()
            affordable = count >= ROWS_PER_TERM * (_terms(columns) + 1) and constant[0] == all(constant[1:])
            if affordable and name not in family and allowed[names.index(name), names.index(child)]:
                parents[child], usable = sorted([*family, name]), left
                added.append(name)
    return replace(chosen, parents=parents, covariates=tuple(dict.fromkeys(added)))


def _terms(columns: Sequence[Column]) -> int:
    return sum(max(1, len(column.variable.categories) - 1) for column in columns)


def _named(arrows: Bools, names: list[str]) -> nx.DiGraph:
    return nx.relabel_nodes(nx.DiGraph(arrows), dict(enumerate(names)))


def _on_paths(graph: nx.DiGraph, causes: Sequence[str], outcome: str) -> set[str]:
    names = list(graph)
    steps = nx.to_numpy_array(graph, names, weight=None).astype(bool)
    return {
        names[at] for at in np.flatnonzero(causal_nodes(steps, list(map(names.index, causes)), names.index(outcome)))
    }
