"""A question about an effect, put to some rows: the columns that each estimand reads, and those it can afford."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from causalweave.estimation.dependence import Dependence
from causalweave.estimation.design import design_matrix
from causalweave.estimation.effects.estimand import (
    Adjustment,
    CausalContrast,
    EffectData,
    Estimand,
    Instrumental,
    NoPath,
)
from causalweave.estimation.effects.estimators import ROWS_KEPT, cause_is_collinear, supports_optional_covariates
from causalweave.estimation.glm import ROWS_PER_TERM, fit_glm
from causalweave.graph.identification.adjustment import is_valid_adjustment
from causalweave.graph.paths import reachable_from
from causalweave.queries.possible_graphs import PossibleDag, PossibleGraphs
from causalweave.queries.rows import QueryRows, is_counted
from causalweave.table.rows import on_rows
from causalweave.table.table import Column

_MOST_PRECAUTIONS = 40
_HINT = 0.2
"""A cause of the cause is adjusted for if it bears on the outcome at this level, though the graph has no such edge."""
_PLAIN, _DROPOUT, _MANY = 1e-6, 0.05, 50


@dataclass(frozen=True)
class EffectQuestion:
    graphs: PossibleGraphs
    rows: QueryRows
    contrast: CausalContrast
    dependence: Dependence

    @cached_property
    def cause(self) -> Column:
        return self.rows[self.graphs.cause]

    @cached_property
    def outcome(self) -> Column:
        name = self.graphs.outcome
        return self.rows.numeric(name) if self.contrast.event is None else self.rows[name]

    def data(self, estimand: Estimand) -> EffectData:
        columns, named = {name: self.rows[name] for name in estimand.variables}, self.rows.units is not None
        if isinstance(estimand, Instrumental):
            columns |= {x: self.rows.numeric(x) for x in estimand.instruments if is_counted(columns[x].variable)}
        data = EffectData(estimand, self.contrast, self.cause, self.outcome, columns, self.dependence, named)
        return data if self.rows.cut_off is None else data.on_rows(~self.rows.cut_off)

    def usable(self, column: Column) -> Column:
        """A further column, on the rows that `data` gives."""
        return column if self.rows.cut_off is None else on_rows([column], ~self.rows.cut_off)[0]

    def affordable(self, estimand: Estimand) -> Estimand:
        """The estimand with the optional covariates that the rows support."""
        if estimand == NoPath():
            return estimand
        # The estimator allows for the units themselves.
        covariates = [
            name for name in dict.fromkeys([*estimand.covariates, *self.rows.strata]) if name != self.rows.group
        ]
        estimand = replace(estimand, covariates=tuple(covariates))
        if not isinstance(estimand, Adjustment):
            return self._with_what_fits(estimand.minimal, [x for x in estimand.optional if x in covariates])
        later = self.graphs.graph.precedes[self.graphs.x, self.graphs.places(estimand.optional)].any()
        present = estimand.optional and not later and all(map(self.rows.has, estimand.variables))
        keep = present and supports_optional_covariates(self.data(estimand.efficient), self.data(estimand.minimal))
        return estimand.efficient if keep else estimand.minimal

    def with_precautions(self, estimand: Estimand, dags: Sequence[PossibleDag]) -> Estimand:
        """Also adjusted for the weak confounders that the search may have missed, where that is safe.

        Those are the variables known to come before the cause, and any parent of it that may bear on the outcome.
        """
        graphs = self.graphs
        if not (isinstance(estimand, Adjustment) and dags) or graphs.result.traits.user_graph:
            return estimand
        possible = graphs.known.allowed[:, graphs.y]
        parents = np.all([one.arrows[: len(possible), graphs.x] for one in dags], axis=0) & ~graphs.earlier
        found = self._with_what_fits(estimand, graphs.named(graphs.earlier & possible))
        if not graphs.graph.pag:
            found = self._with_what_fits(found, list(self._hinted(found, graphs.named(parents & possible))))
        return found if self.is_valid(found, dags[0]) else estimand

    def with_missed_links(self, estimand: Estimand, dags: Sequence[PossibleDag], known_earlier: bool) -> Estimand:
        """Also adjusted for what bears on the outcome with no link to it, and is no effect of the cause in most graphs.

        A hint is enough for what is `known_earlier` than the outcome. Anything else must show plainly, in a table that
        failed its checks, since only such a table can hide a strong link from the search.
        """
        graphs, precedes = self.graphs, self.graphs.graph.precedes
        searched = isinstance(estimand, Adjustment) and not (graphs.result.traits.user_graph or graphs.graph.pag)
        doubted = graphs.draws is not None and graphs.result.data_weight not in (None, 1)
        if not (searched and dags and (known_earlier or doubted)):
            return estimand
        reached = [reachable_from(dag.arrows, [graphs.x])[: len(graphs.names)] for dag in dags]
        unaffected = np.average(reached, axis=0, weights=[dag.share for dag in dags]) < 0.5
        possible = graphs.known.allowed[:, graphs.y] & ~precedes[[graphs.x, graphs.y]].any(axis=0)
        names = graphs.named(unaffected & possible & (precedes[:, graphs.y] == known_earlier))
        return self._with_what_fits(estimand, list(self._hinted(estimand, names, _HINT if known_earlier else _PLAIN)))

    def with_auxiliaries(self, estimand: Estimand, dags: Sequence[PossibleDag]) -> Estimand:
        """With the outcome's other causes that bear on whether it is missing, such as a mediator."""
        if not (isinstance(estimand, Adjustment) and dags) or self.outcome.present.all():
            return estimand
        chosen, usable = estimand, (data := self.data(estimand)).usable
        if data.within_units or (usable & ~data.observed).sum() < ROWS_PER_TERM:
            return estimand
        for name in self._unused(estimand, self.graphs.named(dags[0].arrows[:, self.graphs.y])):
            data = self.data(larger := replace(chosen, auxiliary=(*chosen.auxiliary, name)))
            if name != self.graphs.cause and (data := data.on_rows(data.usable)).rows >= ROWS_KEPT * usable.sum():
                *given, own = data.columns.values()
                fit = fit_glm(
                    design_matrix([data.cause, *given], data.rows), data.observed.astype(float), logistic=True
                )
                chosen = larger if fit.lacks(design_matrix([own], data.rows)[:, 1:], alpha=_DROPOUT) else chosen
        return chosen

    def is_valid(self, estimand: Estimand, dag: PossibleDag) -> bool:
        """Whether its covariates, and the units, make a valid adjustment set in this graph."""
        given = self.graphs.places((*estimand.covariates, self.rows.group or ""))
        return is_valid_adjustment(dag.arrows, self.graphs.x, self.graphs.y, given)

    def _hinted(self, estimand: Estimand, names: Sequence[str], alpha: float = _HINT) -> Iterator[str]:
        for name in self._unused(estimand, names):
            data = self.data(replace(estimand, covariates=(*estimand.covariates, name))).complete_cases()
            if data.rows > ROWS_PER_TERM and not _settles(data.columns[name], data.cause):
                *given, own = data.covariates
                blocks = [design_matrix(x, data.rows) for x in ([*given, data.cause], [own])] + [data.response[:, None]]
                if data.within_units and data.units:
                    blocks = [data.units.deviations(block.T).T for block in blocks]
                if fit_glm(blocks[0], blocks[2][:, 0], logistic=False).lacks(blocks[1][:, 1:], alpha=alpha):
                    yield name

    def _unused(self, estimand: Estimand, names: Sequence[str]) -> list[str]:
        return [x for x in names if x not in (*estimand.variables, self.rows.group) and self.rows.has(x)]

    def _with_what_fits(self, estimand: Estimand, names: Sequence[str]) -> Estimand:
        """Add those of the covariates that cost few rows and leave enough for each term, strongest first."""
        if not (names := self._unused(estimand, names)):
            return estimand
        least = ROWS_KEPT * (data := self.data(estimand)).complete_cases().rows
        if data.unit_effects and data.units and isinstance(estimand, Adjustment):
            # A unit's own level stands for what is constant within it, and only that can confound a constant cause.
            names = [
                x for x in names if self.rows.units and self.rows.units.is_constant(self.rows[x]) != data.within_units
            ]
        for name in sorted(names, key=lambda name: -self._bearing(name))[:_MOST_PRECAUTIONS]:
            larger = replace(estimand, covariates=tuple(sorted([*estimand.covariates, name])))
            data = self.data(larger).complete_cases()
            count = data.units.count if data.units and not data.within_units else data.rows
            if data.rows >= least and count >= ROWS_PER_TERM * (_terms(data.covariates) + 2):
                estimand = estimand if cause_is_collinear(data) else larger
        return estimand

    def _bearing(self, name: str) -> float:
        """How much of the cause and of the outcome a covariate explains alone."""
        data = self.data(Adjustment((name,))).complete_cases()
        if data.rows <= ROWS_PER_TERM:
            return 0.0
        design, total = design_matrix(data.covariates, data.rows), 0.0
        for response in (data.response, data.cause.values.astype(float)):
            total += 1 - fit_glm(design, response, False).residuals.var() / response.var() if np.ptp(response) else 0
        return round(float(total), 9)


def _settles(covariate: Column, cause: Column) -> bool:
    """Whether the cause never varies within some category of the covariate, which would leave those rows no overlap."""
    groups = (cause.values[covariate.values == code] for code in np.unique(covariate.values))
    return covariate.categorical and any(len(own) >= _MANY and not np.ptp(own) for own in groups)


def _terms(columns: Sequence[Column]) -> int:
    return sum(max(1, len(column.variable.categories) - 1) for column in columns)
