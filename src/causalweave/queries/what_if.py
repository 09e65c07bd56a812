"""What-ifs: interventions and counterfactuals on a structural model fitted to a result's best-guess DAG."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from causalweave.arrays import Floats
from causalweave.errors import InputError, listing
from causalweave.estimation.effects.estimand import Adjustment, NoPath
from causalweave.estimation.effects.outcome_regression import FEWEST_UNITS
from causalweave.estimation.scm.counterfactuals import Branches, StructuralModel
from causalweave.estimation.scm.mechanisms import latent_column, stored_mechanism
from causalweave.estimation.scm.regression import Values
from causalweave.queries import what_if_assumptions
from causalweave.queries.discovery_warnings import discovery_warnings
from causalweave.queries.effect_cautions import about_missing_outcomes
from causalweave.queries.equivalence_class import EquivalenceClass
from causalweave.queries.experiment_rows import rows_for
from causalweave.queries.formatting import beyond_the_data, refuse_absurd, shown
from causalweave.queries.identification import Identification, identify
from causalweave.queries.rows import QueryRows, natural_order, number_for, value_of, variable_of
from causalweave.queries.series import for_question
from causalweave.queries.what_if_answer import Distribution, WhatIfAnswer
from causalweave.queries.what_if_graph import ChosenDag, choose_dag
from causalweave.result.result import Result
from causalweave.table.conform import as_numbers
from causalweave.table.limits import FEWEST_ROWS
from causalweave.table.reading import as_source
from causalweave.table.rows import complete_rows, on_rows
from causalweave.table.table import Column, Variable

_OUTSIDE_SHARE = 0.25
"""A shift is reported if it takes this share of the rows out of the data's range."""
_DOUBT = 0.2
"""A posterior's doubt about the estimand, or about there being a causal path, is reported from this probability up."""


@dataclass(frozen=True)
class Intervention:
    """The variables that are set to a value, and those that are shifted by an amount. Either may be a latent."""

    fixed: dict[str, Any]
    shifted: dict[str, float]
    latents: tuple[str, ...]

    @classmethod
    def of(cls, result: Result, fixed: Any, shifted: Any, outcome: str) -> "Intervention":
        fixed, shifted = ({} if given is None else given for given in (fixed, shifted))
        if not (isinstance(fixed, Mapping) and isinstance(shifted, Mapping)):
            raise InputError("`set` and `shift` each take a dict, such as {'dose': 2}.")
        if not fixed and not shifted:
            raise InputError("Nothing is changed. Give --set COLUMN=VALUE or --shift COLUMN=AMOUNT.")
        latents = tuple(latent.prior.name for latent in (result.equations.latents if result.equations else ()))
        for name in (*fixed, *shifted):
            variable = Variable(name, "continuous") if name in latents else variable_of(result, name, latents)
            if name == outcome:
                raise InputError(f"{name!r} is both changed and the outcome. Name another outcome.")
            if name in fixed and name in shifted:
                raise InputError(f"{name!r} is both set and shifted. Keep one.")
            if name in shifted and variable.type == "categorical":
                raise InputError(f"{name!r} is categorical, so it cannot be shifted. Use --set with a category.")
        return cls(dict(fixed), {name: number_for(name, amount) for name, amount in shifted.items()}, latents)

    @property
    def names(self) -> list[str]:
        return [*self.fixed, *self.shifted]

    def values(self, columns: Mapping[str, Column]) -> Values:
        """The new value of each changed variable, in every row."""
        found = {name: columns[name].values + amount for name, amount in self.shifted.items()}
        for name, value in self._levels(columns).items():
            column = columns[name]
            if column.categorical and not (column.values == value).any():
                raise InputError(f"No row has {name!r} at {shown(column, value)!r}. Choose a category that occurs.")
            found[name] = np.full(len(column.values), value)
        for name, values in found.items():
            refuse_absurd(columns[name], (np.nanmin(values), np.nanmax(values)))
        return found

    def shown(self, columns: Mapping[str, Column]) -> dict[str, str | float]:
        return {name: shown(columns[name], value) for name, value in self._levels(columns).items()}

    def extrapolations(self, columns: Mapping[str, Column]) -> Iterator[str]:
        for name, value in self._levels(columns).items():
            yield from () if name in self.latents else beyond_the_data(columns[name], [value])
        for name, amount in self.shifted.items():
            values = columns[name].values[columns[name].present]
            outside = np.mean((values + amount < values.min()) | (values + amount > values.max()))
            if outside >= _OUTSIDE_SHARE and name not in self.latents:
                yield f"The shift takes {outside:.0%} of the rows out of the range of {name!r}: an extrapolation."

    def _levels(self, columns: Mapping[str, Column]) -> dict[str, float]:
        return {name: value_of(columns[name].variable, value) for name, value in self.fixed.items()}


def answer_what_if(
    result: Result, data: Any, outcome: str, fixed: Any, shifted: Any, category: object, seed: int
) -> WhatIfAnswer:
    """The work of `causalweave.what_if`, which documents the arguments."""
    changes = [x if isinstance(x, Mapping) else {} for x in (fixed, shifted)]
    asked = list(dict.fromkeys(name for change in changes for name in change))
    result, named, about_lags = for_question(result, asked, outcome)
    fixed, shifted = (
        {named[asked.index(name)]: x for name, x in change.items()} if change else given
        for change, given in zip(changes, (fixed, shifted), strict=True)
    )
    graph = EquivalenceClass.of(result)
    variable_of(result, outcome)
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise InputError(f"The seed is {seed!r}. Give a whole number of 0 or more.")
    action = Intervention.of(result, fixed, shifted, outcome)
    rows = rows_for(result, data, graph, action.names, outcome)
    identified = {name: identify(result, graph, name, outcome) for name in action.names if name in graph.names}
    linked = [name for name, found in identified.items() if list(found.estimands) != [NoPath()]]
    chosen, event = choose_dag(result, graph, rows, action.names, outcome, linked), rows.event(outcome, category)
    # Within units a count is fitted as a number. Otherwise it keeps its categories, and gets their mean.
    y = rows.numeric(outcome) if event is None and rows.units else rows[outcome]
    model, scores = _model(result, rows, chosen, action, y), _scores(y, event)
    values = action.values(model.columns)
    branches = model.counterfactual(values, seed)
    doubts = list(_doubts(result, identified, chosen, action.names))
    observed, change = branches.means(outcome, scores)
    half = None if doubts or model.stored else model.jackknife_margin(values, scores, seed)
    doubts += [
        f"The graph has no path from {name!r} to {outcome!r}, and nothing says which comes first. The figures take "
        f"{name!r} to come first. If it does, say so in the tiers of --knowledge."
        for name in chosen.unordered
    ]
    stated, by_row = [*what_if_assumptions.assumptions(model, chosen)], _by_row(branches, y, event)
    unseen = list(what_if_assumptions.unseen_combinations(model, branches))
    inherited = discovery_warnings(result, graph, [*action.names, outcome])
    if result.equations:
        stated += what_if_assumptions.about_latents(result.equations, chosen, action.names, list(action.fixed))
    return WhatIfAnswer(
        outcome=outcome,
        category=None if event is None else y.variable.categories[event],
        set=action.shown(model.columns),
        shift=action.shifted,
        observed=observed,
        counterfactual=observed + change,
        change=change,
        interval=None if half is None else (change - half, change + half),
        identified=not doubts,
        rows=int(model.usable.sum()),
        distribution=Distribution.of(branches, y),
        assumed=chosen.assumed,
        assumptions=tuple(stated),
        warnings=(
            *about_lags,
            *doubts,
            *_model_warnings(model, chosen, action, branches, outcome, rows.excluded),
            *(unseen or what_if_assumptions.overlap(model, values, list(action.shifted))),
            *what_if_assumptions.rare_categories(model, values, event),
            *inherited,
            *rows.notices,
        ),
        by_row=by_row.set_axis(frame.index) if isinstance(frame := as_source(data).data, pd.DataFrame) else by_row,
    )


def _model(result: Result, rows: QueryRows, chosen: ChosenDag, action: Intervention, y: Column) -> StructuralModel:
    outcome = y.variable.name
    families = {x: [*family, *rows.strata] if x in rows.shifting else family for x, family in chosen.parents.items()}
    parents = (parent for family in families.values() for parent in family)
    names = list(dict.fromkeys([outcome, *action.names, *chosen.parents, *parents]))
    columns, stored = {name: rows[name] for name in names if name not in action.latents} | {outcome: y}, {}
    if fitted := result.equations:
        for name in (name for name in names if name in action.latents):
            columns[name] = latent_column(name, fitted, rows.__getitem__, len(rows), inferred=name in action.fixed)
        stored = {name: stored_mechanism(x, fitted, rows.__getitem__) for name, x in chosen.equations.items()}
    times, changed = rows.steps if result.series else None, frozenset(action.names)
    model = StructuralModel(
        columns, y, families, stored, units=rows.units, times=times, changed=changed, cut_off=rows.cut_off
    )
    if (count := int(complete_rows(list(columns.values())).sum())) < FEWEST_ROWS:
        raise InputError(
            f"{rows.origin} has too few rows ({count}) with all of {listing(names)} to fit the equations. "
            "Give the whole table, and read one row's answer from --rows."
        )
    _require_unit_mechanisms(model)
    return model


def _require_unit_mechanisms(model: StructuralModel) -> None:
    if model.units is None:
        return
    if (count := model.units.on_rows(model.usable).count) < FEWEST_UNITS:
        raise InputError(f"The rows hold too few units ({count}) to fit the equations. Give the whole table.")
    for name in filter(model.within_units, model.parents):
        if model.units.is_constant(model.columns[name]):
            raise InputError(
                f"{name!r} is constant within each unit while a cause of it changes, so no unit can be compared with "
                "itself. Give a table with one row for each unit, and find the graph on it."
            )
        if model.columns[name].categorical:
            raise InputError(
                f"{name!r} is categorical, and a what-if cannot follow a row's category within units. "
                "`causalweave effect` gives the average change."
            )


def _scores(outcome: Column, event: int | None) -> Floats | None:
    """The number that each category counts as in the mean: 1 for the event and 0 for the rest, or else its label."""
    labels = outcome.variable.categories
    return None if not outcome.categorical else as_numbers(labels) if event is None else np.eye(len(labels))[event]


def _by_row(branches: Branches, outcome: Column, event: int | None) -> pd.DataFrame:
    new, rows, labels = branches.values[outcome.variable.name], len(outcome.values), outcome.variable.categories
    if not outcome.categorical:
        return pd.DataFrame({"observed": outcome.values, "counterfactual": branches.by_row(new, rows)})
    shares = {f"P({labels[code]})": branches.by_row(new[:, code], rows) for code in natural_order(outcome.variable)}
    if event is None:
        shares = {"counterfactual": branches.by_row(new @ as_numbers(labels), rows), **shares}
    return pd.DataFrame({"observed": pd.Categorical.from_codes(outcome.values, labels), **shares})


def _doubts(
    result: Result, identified: Mapping[str, Identification], chosen: ChosenDag, causes: Sequence[str]
) -> Iterator[str]:
    """Why the change is not identified."""
    numbers = what_if_assumptions.stored_coefficients(result.equations, chosen, causes)
    if unknown := [arrow for arrow, estimate in numbers.items() if estimate.basis != "data"]:
        yield f"The data does not identify {listing(unknown)}, so the answer rests on the latent's prior."
    if pairs := [f"{a} and {b}" for a, b in chosen.confounded]:
        yield (
            f"The hidden cause of {listing(pairs)} biases the equations, and so these figures. "
            "`causalweave effect` may still identify the average effect, as by an instrument or a front door."
        )
        return
    for cause, found in identified.items():
        if found.obstacle:
            yield f"{found.obstacle} The figures hold only in the one DAG that was taken."
            continue
        if not all(isinstance(estimand, Adjustment | NoPath) for estimand in found.estimands):
            yield f"A hidden cause confounds the effect of {cause!r}. Only `causalweave effect` allows for it."
            continue
        # A set that is valid for each cause alone need not settle their joint effect.
        differing = len(found.estimands) > 1 if len(causes) > 1 else found.agreement < 1 - _DOUBT
        if differing and (chosen.assumed or _DOUBT < (found.estimands.get(NoPath()) or 0) < 1 - _DOUBT):
            yield f"The effect of {cause!r} differs among the possible graphs. `causalweave effect` gives its range."


def _model_warnings(
    model: StructuralModel, chosen: ChosenDag, action: Intervention, branches: Branches, outcome: str, excluded: int
) -> Iterator[str]:
    reaching = {parent for parents in model.parents.values() for parent in parents}
    if idle := [name for name in action.names if name not in reaching]:
        yield f"In this DAG the change in {listing(idle)} does not reach {outcome!r}."
    if left_out := int((~model.usable).sum()) - excluded:
        yield f"{left_out:,} of {len(model.usable):,} rows have an empty cell in a needed column, and get no answer."
    if filled := int((model.usable & ~model.outcome.present).sum()):
        yield (
            f"{filled:,} rows lack {outcome!r}, and get what its equation expects. That holds if, given its parents, "
            "its value has no bearing on whether it is missing."
        )
        given = [model.outcome, *(model.columns[name] for name in model.parents[outcome])]
        seen, *parents = on_rows(given, model.usable)
        yield from about_missing_outcomes(seen, parents)
    if chosen.refitted:
        yield f"The stored equations of {listing(chosen.refitted)} do not fit the edges, so their latents are not used."
    if branches.sampled:
        yield "The mediators have too many combinations to follow. Each row's answer is partly a random draw."
    yield from action.extrapolations(model.columns)
    yield from what_if_assumptions.misfits(model)
