"""Interventions and counterfactuals on a structural model fitted to a result's graph."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from causalweave.effects.structural.distribution import Distribution
from causalweave.effects.structural.latents import latent_column, stored_mechanism
from causalweave.effects.structural.mechanisms import Values
from causalweave.effects.structural.model import Branches, Model, margin, mean_change
from causalweave.effects.total.contrast import in_order
from causalweave.errors import InputError, listing
from causalweave.methods.answers import caveats
from causalweave.methods.answers.actions import Action
from causalweave.methods.answers.adjustments import plan
from causalweave.methods.answers.graphs import Possibilities
from causalweave.methods.answers.inherited import inherited_warnings
from causalweave.methods.answers.rows import Rows, variable_of
from causalweave.methods.answers.structure import Structure, structure
from causalweave.methods.answers.what_if_record import WhatIf
from causalweave.methods.result import Result
from causalweave.table.load import FEWEST_ROWS
from causalweave.table.table import Column

_OPEN = 0.2
"""A posterior's doubt on the adjustment, or on there being a causal path, is reported from this probability up."""


def what_if(
    result: Result,
    data: Any,
    *,
    outcome: str,
    set: Mapping[str, str | float] | None = None,
    shift: Mapping[str, float] | None = None,
    category: str | float | None = None,
    seed: int = 0,
) -> WhatIf:
    """What `outcome` would have been in each row of `data`, had variables been `set` to values or `shift`ed by amounts.

    The equations are fitted to `data`, a path or a frame, on the result's best-guess DAG. One of NLPSCM's that has a
    latent is used as stored, and a latent can be set or shifted like a column. For a categorical outcome the summary
    is about the probability of `category`, by default its last.
    """
    graph = Possibilities.of(result)
    variable_of(result, outcome)
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise InputError(f"The seed is {seed!r}. Give a whole number of 0 or more.")
    action, rows = Action.of(result, set, shift, outcome), Rows(result, data)
    chosen, y = structure(result, graph, action.names, outcome), rows[outcome]
    model, event = _model(result, rows, chosen, action, outcome), rows.event(outcome, category)
    values = action.values(model.columns)
    branches = _run(model, values, y, seed)
    doubts = list(_doubts(result, graph, chosen, action.names, outcome))
    change = mean_change(branches, y, event)
    half = None if doubts or model.stored else margin(model, values, y, event, seed) if model.families else 0.0
    observed = float((y.values if event is None else y.values == event)[model.usable].mean())
    stated, by_row = [*caveats.assumptions(model, chosen)], _by_row(branches, y)
    inherited = inherited_warnings(result, graph, [*action.names, outcome])
    if result.equations:
        stated += caveats.about_latents(result.equations, chosen, action.names, list(action.fixed))
    return WhatIf(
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
        warnings=(*doubts, *_cautions(model, chosen, action, branches, outcome), *inherited, *rows.notices),
        by_row=by_row.set_axis(data.index) if isinstance(data, pd.DataFrame) else by_row,
    )


def _model(result: Result, rows: Rows, chosen: Structure, action: Action, outcome: str) -> Model:
    parents = (parent for family in chosen.families.values() for parent in family)
    names = list(dict.fromkeys([outcome, *action.names, *chosen.families, *parents]))
    columns, stored = {name: rows[name] for name in names if name not in action.latents}, {}
    if fitted := result.equations:
        for name in (name for name in names if name in action.latents):
            columns[name] = latent_column(name, fitted, rows.__getitem__, len(rows), inferred=name in action.fixed)
        stored = {name: stored_mechanism(x, fitted, rows.__getitem__) for name, x in chosen.equations.items()}
    model = Model(columns, chosen.families, stored)
    if (count := int(model.usable.sum())) < FEWEST_ROWS:
        raise InputError(
            f"{rows.origin} has too few rows ({count}) with all of {listing(names)} to fit the equations. "
            "Give the whole table, and read one row's answer from --rows."
        )
    return model


def _run(model: Model, values: Values, outcome: Column, seed: int) -> Branches:
    """An outcome that nothing reaches stays as it was."""
    branches, name = model.run(values, np.ones_like(model.usable), seed), outcome.variable.name
    if model.families:
        return branches
    own = outcome.values[branches.row]
    return replace(
        branches, values={name: np.eye(len(outcome.variable.categories))[own] if outcome.categorical else own}
    )


def _by_row(branches: Branches, outcome: Column) -> pd.DataFrame:
    new, rows, labels = branches.values[outcome.variable.name], len(outcome.values), outcome.variable.categories
    if not outcome.categorical:
        return pd.DataFrame({"observed": outcome.values, "counterfactual": branches.by_row(new, rows)})
    chances = {f"P({labels[code]})": branches.by_row(new[:, code], rows) for code in in_order(outcome.variable)}
    return pd.DataFrame({"observed": pd.Categorical.from_codes(outcome.values, labels), **chances})


def _doubts(
    result: Result, graph: Possibilities, chosen: Structure, causes: Sequence[str], outcome: str
) -> Iterator[str]:
    """Why the change is not identified."""
    numbers = caveats.stored_numbers(result.equations, chosen, causes)
    if unknown := [arrow for arrow, estimate in numbers.items() if estimate.basis != "data"]:
        yield f"The data does not identify {listing(unknown)}, so the answer rests on the latent's prior."
    for cause in (name for name in causes if name in graph.names):
        found = plan(result, graph, cause, outcome)
        if found.obstacle:
            yield f"{found.obstacle} The figures hold only in the one DAG that was taken."
            continue
        # A set that is valid for each cause alone need not settle their joint effect.
        differing = len(found.ways) > 1 if len(causes) > 1 else found.agreement < 1 - _OPEN
        if differing and (chosen.assumed or _OPEN < (found.ways.get(None) or 0) < 1 - _OPEN):
            yield f"The effect of {cause!r} differs among the possible graphs. `causalweave effect` gives its range."


def _cautions(model: Model, chosen: Structure, action: Action, branches: Branches, outcome: str) -> Iterator[str]:
    reaching = {parent for parents in model.families.values() for parent in parents}
    if idle := [name for name in action.names if name not in reaching]:
        yield f"In this DAG the change in {listing(idle)} does not reach {outcome!r}."
    if left_out := int((~model.usable).sum()):
        yield f"{left_out:,} of {len(model.usable):,} rows have an empty cell in a needed column, and get no answer."
    if chosen.refitted:
        yield f"The stored equations of {listing(chosen.refitted)} do not fit the edges, so their latents are not used."
    if branches.sampled:
        yield "The mediators have too many combinations to follow. Each row's answer is partly a random draw."
    yield from action.extrapolations(model.columns)
    yield from caveats.misfits(model, branches)
