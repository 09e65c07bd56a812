"""What a what-if assumes, and the warnings where the rows do not bear that out."""

from collections.abc import Iterator, Sequence

import numpy as np

from causalweave.arrays import Floats
from causalweave.errors import listing
from causalweave.estimation.design import design_matrix
from causalweave.estimation.effects.overlap import poor_overlap
from causalweave.estimation.latent_sem.equations import Equations, ParameterEstimate
from causalweave.estimation.scm.counterfactuals import Branches, StructuralModel
from causalweave.estimation.scm.mechanisms import RegressionMechanism, parent_strata
from causalweave.estimation.scm.regression import Family, Regression, Values
from causalweave.formatting import first_few
from causalweave.queries.formatting import level, shown
from causalweave.queries.what_if_graph import ChosenDag
from causalweave.table.rows import on_rows
from causalweave.table.table import Column

_UNSEEN_SHARE = 0.02
"""Values of the parents that were never or hardly seen are reported if at least this share of the rows takes them."""
_FAR_SHARE = 0.25
"""A shift is reported if it takes this share of the rows beyond what is seen in rows like them."""
_FEW_ROWS = 10
_MOST_NAMED = 12


def assumptions(model: StructuralModel, chosen: ChosenDag) -> Iterator[str]:
    regressions = {name: x for name, x in model.fitted.items() if isinstance(x, RegressionMechanism)}
    categorical = [name for name in model.parents if model.columns[name].categorical]
    if added := [x for x in model.parents if x not in categorical and not (x in regressions and regressions[x].scales)]:
        yield f"Each row keeps its own noise, added to a function of the parents ({', '.join(added)})."
    if scaled := [name for name, x in regressions.items() if x.scales]:
        yield f"Each row keeps its own noise, which multiplies a function of the parents ({', '.join(scaled)})."
    if model.units:
        yield f"Each of the {model.units.count:,} units keeps its own level, and the interval leaves out whole units."
    elif model.times is not None and model.parents:
        yield "Rows that are close in time may be alike, so the interval leaves out whole stretches of the series."
    if categorical:
        yield (
            f"A row changes category no more often than its changed chances require ({', '.join(categorical)}). "
            "No data can test that. It shapes each row's probabilities, and not their average."
        )
    for name, mechanism in model.fitted.items():
        log = ("a logarithmic scale",) * (name in regressions and regressions[name].regression.fit.log)
        if shapes := (*log, *mechanism.shapes):
            yield f"The equation of {name} has {' and '.join(shapes)}, which the rows call for."
    if chosen.assumed:
        yield f"These arrows, which the graph leaves open: {', '.join(f'{a} --> {b}' for a, b in chosen.assumed)}."
    if arrows := [f"{a} --> {b}" for a, b in chosen.missed]:
        yield (
            "A search can miss a weak link, so the equations also have these, which the graph lacks and nothing rules "
            f"out: {first_few(arrows, _MOST_NAMED)}."
        )
    if chosen.covariates:
        yield (
            "These come before the change and may be weak confounders, so the equations adjust for them too: "
            f"{first_few(chosen.covariates, _MOST_NAMED)}."
        )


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


def misfits(model: StructuralModel) -> Iterator[str]:
    """Warnings about a mechanism that the rows settle badly."""
    for name, family in model.families.items():
        if name in model.fitted and _collinear(family):
            yield (
                f"The parents of {name!r}, {listing(x.variable.name for x in family.parents)}, are constant or "
                "collinear in these rows, so their coefficients are arbitrary."
            )
    for name, mechanism in model.fitted.items():
        if isinstance(mechanism, RegressionMechanism):
            squares = np.sort(mechanism.regression.fit.residuals**2)
            if len(squares) >= 10 * _FEW_ROWS and squares[-(_FEW_ROWS // 2) :].sum() > squares.sum() / 2 > 1e-20:
                yield f"{name!r} is so skewed that five rows hold most of its noise: the answer and interval are rough."


def unseen_combinations(model: StructuralModel, branches: Branches) -> Iterator[str]:
    for name, family in model.families.items():
        if name in model.fitted and family.well_filled:
            before = {x.variable.name: x.values[branches.row] for x in family.parents}
            fitted, asked = parent_strata(family.seen[1:], {**before, **branches.values})
            if (unseen := np.average(~np.isin(asked, fitted), weights=branches.weight)) >= _UNSEEN_SHARE:
                yield (
                    f"In {unseen:.0%} of the rows the parents of {name!r} take a combination that was never seen. "
                    "There a regression extrapolates, which the interval does not cover."
                )


def _collinear(family: Family) -> bool:
    """Whether the effect of the parents that move cannot be told from that of the others."""

    def rank(parents: Sequence[Column]) -> int:
        design = design_matrix(parents, len(family.seen[0].values))
        return int(np.linalg.matrix_rank(design.T @ design, hermitian=True, rtol=1e-11))

    moving, still = ([x for x in family.seen[1:] if (x.variable.name in family.moving) == y] for y in (True, False))
    return rank(family.seen[1:]) < rank(still) + rank(moving) - 1 or not all(np.ptp(x.values) for x in moving)


def overlap(model: StructuralModel, new: Values, shifted: Sequence[str]) -> Iterator[str]:
    """Whether rows like each one were seen with the changed columns at their `new` values."""
    acting = {parent for name, parents in model.parents.items() if name not in model.stored for parent in parents}
    names = sorted(acting - model.changed.union(model.parents))
    rows = model.usable
    covariates = on_rows([model.columns[name] for name in names], rows)
    for name in (name for name in new if name in acting):
        (cause,), values = on_rows([model.columns[name]], rows), new[name][rows]
        if name in shifted:
            share = _far_from_like_rows(cause, covariates, values)
            share, where = share * (share >= _FAR_SHARE), "at their shifted value"
        else:
            share, where = poor_overlap(cause, [values[0]], covariates), f"at {level(shown(cause, values[0]))}"
        if share >= _UNSEEN_SHARE:
            yield (
                f"Overlap is poor for {share:.0%} of the rows: others like them in {listing(names)} were hardly or "
                f"never seen with {name!r} {where}. For them the equations extrapolate, which the interval does not "
                "cover."
            )


def rare_categories(model: StructuralModel, new: Values, event: int | None) -> Iterator[str]:
    counted = [(model.columns[name], values[0]) for name, values in new.items() if model.columns[name].categorical]
    counted += [] if event is None else [(model.outcome, event)]
    for column, code in counted if model.parents else ():
        if (count := int((column.values[model.usable & model.outcome.present] == code).sum())) < _FEW_ROWS:
            yield f"Few rows ({count}) have {column.variable.name!r} at {shown(column, code)!r}: the interval is rough."


def _far_from_like_rows(cause: Column, covariates: Sequence[Column], values: Floats) -> float:
    """The share of the new values that lie in the cause's range, but far from what the covariates predict."""
    if not covariates:
        return 0.0
    noise = Regression.plain(Family(cause, covariates, frozenset()), cause.values, False).grown().fit.residuals
    (low, high), moved = np.quantile(noise, [0.005, 0.995]), noise + values - cause.values
    return float(
        np.mean(((moved < low) | (moved > high)) & (values >= cause.values.min()) & (values <= cause.values.max()))
    )
