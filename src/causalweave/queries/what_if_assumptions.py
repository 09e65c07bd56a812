"""What a what-if assumes: the one DAG that it is worked out on, and the form of each mechanism."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import networkx as nx
import numpy as np

from causalweave.arrays import Bools
from causalweave.errors import listing
from causalweave.estimation.curves import CurveTerms
from causalweave.estimation.design import (
    continuous_features,
    design_matrix,
    feature_blocks,
    pairwise_products,
    squares_and_cubes,
)
from causalweave.estimation.glm import fit_glm
from causalweave.estimation.latent_sem.equations import Equation, Equations, ParameterEstimate
from causalweave.estimation.scm.counterfactuals import Branches, StructuralModel
from causalweave.estimation.scm.mechanisms import RegressionMechanism, parent_strata
from causalweave.graph.marks import matrix_of, possible_arrows
from causalweave.graph.orientation.extension import representative_arrows
from causalweave.graph.paths import causal_nodes, has_cycle
from causalweave.queries.equivalence_class import EquivalenceClass
from causalweave.result.result import Result
from causalweave.table.table import Column

_UNSEEN_SHARE = 0.02
"""Combinations of parents that were never seen are reported if at least this share of the rows takes one."""


@dataclass(frozen=True)
class ChosenDag:
    parents: dict[str, list[str]]
    """The parents, latents among them, of the mediators and then the outcome, in causal order."""
    equations: dict[str, Equation]
    """The stored equations that are used, which are those with a latent."""
    assumed: tuple[tuple[str, str], ...]
    refitted: tuple[str, ...]
    """Variables whose stored equation has a latent, but not the graph's parents."""


def choose_dag(result: Result, graph: EquivalenceClass, causes: Sequence[str], outcome: str) -> ChosenDag:
    arrows = _best_guess(result, graph)
    dag, possible = (_named(x, graph.names) for x in (arrows, possible_arrows(graph.marks)))
    fitted = result.equations or Equations(0)
    confounded = [(x, latents) for x in fitted.equations if (latents := list(fitted.loadings(x.child)))]
    usable = {x.child: x for x, _ in confounded if {term.parent for term in x.terms} == set(dag.predecessors(x.child))}
    for equation, latents in confounded:
        for one in (dag, possible):
            one.add_nodes_from(latents)
            one.add_edges_from((latent, equation.child) for latent in latents if equation.child in usable)
    affected, live = (_on_paths(one, causes, outcome) for one in (dag, possible))
    guessed = [(graph.names[a], graph.names[b]) for a, b in np.argwhere(arrows & ~graph.arrows).tolist()]
    return ChosenDag(
        {name: sorted(dag.predecessors(name)) for name in nx.lexicographical_topological_sort(dag) if name in affected},
        {name: equation for name, equation in usable.items() if name in affected},
        tuple((a, b) for a, b in guessed if a in live or b in live),
        tuple(x.child for x, _ in confounded if x.child in live and x.child not in usable),
    )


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


def _named(arrows: Bools, names: list[str]) -> nx.DiGraph:
    return nx.relabel_nodes(nx.DiGraph(arrows), dict(enumerate(names)))


def _on_paths(graph: nx.DiGraph, causes: Sequence[str], outcome: str) -> set[str]:
    names = list(graph)
    steps = nx.to_numpy_array(graph, names, weight=None).astype(bool)
    return {
        names[at] for at in np.flatnonzero(causal_nodes(steps, list(map(names.index, causes)), names.index(outcome)))
    }


def assumptions(model: StructuralModel, chosen: ChosenDag) -> Iterator[str]:
    kinds = {name: model.columns[name].categorical for name in model.parents}
    if linear := [name for name, categorical in kinds.items() if not categorical]:
        form = "a sum of curves or lines" if model.curved else "a linear function"
        yield f"Each row keeps its own noise, added to {form} of the parents ({', '.join(linear)})."
    if model.units:
        yield f"Each of the {model.units.count:,} units keeps its own level, and the interval leaves out whole units."
    fitted = {name: model.mechanism(name) for name in linear}
    if interacting := [name for name, x in fitted.items() if isinstance(x, RegressionMechanism) and x.interacting]:
        yield f"That function includes the parents' products where the rows call for them ({', '.join(interacting)})."
    if categorical := [name for name in kinds if name not in linear]:
        yield (
            f"A row changes category no more often than its changed chances require ({', '.join(categorical)}). "
            "No data can test that. It shapes each row's probabilities, and not their average."
        )
    if chosen.assumed:
        arrows = ", ".join(f"{a} --> {b}" for a, b in chosen.assumed)
        yield f"These arrows, which the graph leaves open: {arrows}."


def stored_coefficients(
    fitted: Equations | None, chosen: ChosenDag, causes: Sequence[str]
) -> dict[str, ParameterEstimate]:
    """The stored coefficients that the change passes through, by arrow."""
    changed, used = {*causes, *chosen.parents}, dict[str, ParameterEstimate]()
    for child, equation in chosen.equations.items():
        used |= {f"{term.label} --> {child}": term.coefficient for term in equation.terms if term.parent in changed}
        loadings = fitted.loadings(child) if fitted else {}
        used |= {f"{name} (hidden) --> {child}": loading for name, loading in loadings.items() if name in changed}
    return used


def about_latents(fitted: Equations, chosen: ChosenDag, causes: Sequence[str], fixed: Sequence[str]) -> Iterator[str]:
    for latent in (x.prior for x in fitted.latents):
        if latent.name in fixed:
            yield f"{latent}: its value in each row is taken to be the expected one, given the row and that prior."
        elif latent.name in causes:
            yield f"{latent}: its units are that prior's."
        elif set(latent.children) & set(chosen.equations):
            yield f"{latent} stays as it was in each row."
    for arrow, estimate in stored_coefficients(fitted, chosen, causes).items():
        yield f"The stored coefficient of {arrow}, {estimate}."


def misfits(model: StructuralModel, branches: Branches) -> Iterator[str]:
    """Warnings about a mechanism that fits the rows badly, or is used where there were no rows to fit."""
    for name in (name for name in model.parents if name not in model.stored):
        child, *parents = model.family(name)
        if (unseen := _unseen(model, branches, [x for x in parents if x.categorical])) >= _UNSEEN_SHARE:
            yield (
                f"In {unseen:.0%} of the rows the parents of {name!r} take a combination that was never seen. "
                "There a regression extrapolates, which the interval does not cover."
            )
        if not model.within_units(name) and not all(column.categorical for column in (child, *parents)):
            yield from _misfit(child, parents, model.curved)


def _unseen(model: StructuralModel, branches: Branches, parents: Sequence[Column]) -> float:
    if not parents:
        return 0.0
    before = {x.variable.name: model.columns[x.variable.name].values[branches.row] for x in parents}
    fitted, asked = parent_strata(parents, {**before, **branches.values})
    return float(np.average(~np.isin(asked, fitted), weights=branches.weight))


def _misfit(child: Column, parents: Sequence[Column], curved: bool) -> Iterator[str]:
    """Tests for collinear parents and omitted terms. The form of a child with over two categories is not tested."""
    name, design = child.variable.name, design_matrix(parents, len(child.values))
    powers = squares_and_cubes(continuous_features(parents, len(design)))
    if np.linalg.matrix_rank(design.T @ design, hermitian=True, rtol=1e-11) < design.shape[1]:
        yield (
            f"The parents of {name!r}, {listing(x.variable.name for x in parents)}, are constant or collinear in "
            "these rows, so their coefficients are arbitrary."
        )
    elif not child.categorical:
        if RegressionMechanism.of(child, parents, curved).fit.lacks(powers):
            yield f"{name!r} is a curved function of its parents, so its equation is only an approximation."
    elif np.count_nonzero(counts := np.bincount(child.values)) == 2:
        further = np.hstack([powers, pairwise_products(feature_blocks(parents), len(design))])
        fit = fit_glm(design, (child.values == counts.argmax()).astype(float), logistic=True)
        if CurveTerms.lacking(fit, parents if curved else ())[1].lacks(further):
            yield f"The log-odds of {name!r} are not linear in its parents, so its equation is only an approximation."
