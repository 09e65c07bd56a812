"""weave on a study: the batch joins the summaries, and the method's four steps run on those."""

from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from causalweave.arrays import Bools
from causalweave.errors import listing
from causalweave.methods.batch_step import BatchOutcome, BatchStep
from causalweave.methods.copies import bar_copies
from causalweave.methods.weave.assumption_checks import DepartureTotals
from causalweave.methods.weave.edges import best_guess
from causalweave.methods.weave.ledgers import CountLedger, Entry, MomentLedger, OnlineStatistics
from causalweave.methods.weave.method import EarlierBatches, weave_scored
from causalweave.methods.weave.scoring import (
    ScoredTable,
    impute,
    missing_value_prior,
    missing_value_warnings,
    rows_in_common,
    sample_of,
)
from causalweave.progress import Progress
from causalweave.stats.scores.derived import MeanScore
from causalweave.stats.transforms import near_normal
from causalweave.table.rows import reordered, take_rows
from causalweave.table.table import Column

_ROWS_TO_FIND_COPIES = 20
"""Beyond one for each column. A smaller batch cannot show that a copy has stopped being one."""


def weave_batch(step: BatchStep, progress: Progress) -> BatchOutcome:
    """Add the batch, and find the graph of all the rows so far."""
    rng, stored = np.random.default_rng([step.options.seed, step.number]), step.summaries
    columns, batch_rows = step.columns(), step.problem.table.rows
    rows, shared = int(stored.get("rows", 0)) + batch_rows, stored.get("shared", 0) + rows_in_common(columns)
    compared, warnings = _compared(columns, stored.get("compared"))
    warnings += _never_together(columns) if stored else []
    entry = _entry(step, _completed(columns, rng, progress), rows, shared, compared, warnings)
    kind = CountLedger if all(column.categorical for column in columns) else MomentLedger
    ledger: OnlineStatistics = kind.open(stored, entry, rng, progress)
    problem, earlier = entry.problem, step.previous.expert if step.previous else None
    tests = ledger.tests(progress) if step.options.hidden else None
    measures = DepartureTotals.none(len(columns))
    if "checked_rows" in stored:  # a study from before the checks is judged by its later batches
        measures = DepartureTotals(stored["checked_sums"], stored["checked_rows"])
    past = EarlierBatches(earlier, DepartureTotals(measures.sums[:, entry.searched], measures.rows[entry.searched]))
    result, stages, added = weave_scored(problem, ledger.evidence, tests, past, rng, progress)
    checked = {"checked_sums": measures.sums.copy(), "checked_rows": measures.rows.copy()}
    checked["checked_sums"][:, entry.searched], checked["checked_rows"][entry.searched] = added.sums, added.rows
    dag = best_guess(stages.with_expert, problem.knowledge.constraints(problem.names))
    shifting = list(compress(problem.names, ledger.shifting(dag)))
    asked = {(x.a, x.b) for x in result.expert.answers} if result.expert else set()
    return BatchOutcome(
        replace(result, shifting=tuple(shifting), warnings=(*result.warnings, *_shift_warning(shifting))),
        {**ledger.close(stages), **checked, "rows": np.array(rows), "shared": shared, "compared": compared},
        questions=len(asked - {(x.a, x.b) for x in (earlier.answers if earlier else ())}),
    )


def _compared(columns: Sequence[Column], earlier: Bools | None) -> tuple[Bools, list[str]]:
    """The pairs that some batch could speak on: both vary in it, and neither is a copy of a third column."""
    varying, compared = _varying(columns), np.zeros((len(columns), len(columns)), np.bool_)
    barred, warnings, _ = bar_copies(list(varying.values()))
    compared[np.ix_(list(varying), list(varying))] = ~barred | np.eye(len(barred), dtype=np.bool_)
    if earlier is None:
        return compared, warnings
    if len(columns[0].values) < len(columns) + _ROWS_TO_FIND_COPIES:
        measured, seen = np.array([not column.categorical for column in columns]), earlier.diagonal()
        compared &= ~(np.outer(seen, seen) & (measured | measured[:, None]))
    return compared | earlier, warnings


def _never_together(columns: Sequence[Column]) -> list[str]:
    gapped = [column for column in columns if column.varies and column.variable.missing]
    if not gapped:
        return []
    apart = np.argwhere(np.triu(rows_in_common(gapped) == 0, 1))
    pairs = [f"{gapped[a].variable.name} and {gapped[b].variable.name}" for a, b in apart]
    warning = (
        f"These columns are never filled in the same row of this batch, which may weaken a link: {listing(pairs)}."
    )
    return [warning] if pairs else []


def _varying(columns: Sequence[Column]) -> dict[int, Column]:
    """By place, each with only the categories that the batch has."""
    every = np.ones(len(columns[0].values), np.bool_)
    return {at: take_rows(column, every) for at, column in enumerate(columns) if column.varies}


def _completed(columns: Sequence[Column], rng: np.random.Generator, progress: Progress) -> list[Column]:
    """With the empty cells drawn from the rest of their rows, by a graph of this batch."""
    values = [column.values if column.varies else _constant(column) for column in columns]
    varying = _varying(columns)
    if any(column.variable.missing for column in varying.values()):
        scaled = near_normal(list(varying.values()))[0]
        log_prior, unseen = missing_value_prior(len(values[0]), rows_in_common(scaled))
        ((filled, _),) = deque(impute(scaled, log_prior, unseen | bar_copies(scaled).barred, rng, progress), 1)
        for at, before, after in zip(varying, scaled, filled, strict=True):
            if before.categorical:
                codes = [columns[at].variable.categories.index(text) for text in before.variable.categories]
                values[at] = np.array(codes, np.int16)[after.values]
            elif before.variable.missing:
                seen = before.present
                drawn = np.interp(after.values, np.sort(before.values[seen]), np.sort(values[at][seen]))
                values[at] = np.where(seen, values[at], drawn)
    return [Column(replace(column.variable, missing=0), x) for column, x in zip(columns, values, strict=True)]


def _constant(column: Column) -> np.ndarray:
    seen = column.values[column.present]
    return np.full_like(column.values, seen[0] if len(seen) else 0)


def _entry(
    step: BatchStep, columns: list[Column], rows: int, shared: np.ndarray, compared: Bools, warnings: list[str]
) -> Entry:
    """The variables that have varied within some batch take part."""
    table = step.problem.table
    searched = np.flatnonzero(compared.diagonal() & [column.variable.name in table.names for column in columns])
    problem, among = replace(step.problem, columns=tuple(columns[at] for at in searched)), np.ix_(searched, searched)
    if constant := sorted(set(table.names) - set(problem.names)):
        problem = problem.warned(f"These columns never vary within a batch, so they get no edges: {listing(constant)}.")
    if resting := sorted(set(problem.names) - set(step.problem.names)):
        problem = problem.warned(
            f"These columns do not vary in this batch: {listing(resting)}. If one is stuck, and not truly constant, "
            "its effects may seem linked to each other: undo the batch."
        )
    log_prior, unseen = missing_value_prior(rows, shared[among])
    variables = sorted((x for x in step.layout.variables if x.name in problem.names), key=lambda x: x.name)
    if any(variable.missing for variable in variables):
        warnings = [*warnings, *missing_value_warnings(variables, rows, unseen)]
    sample = sample_of(reordered(problem.columns, step.file_order))
    unscored = ScoredTable(MeanScore(()), log_prior, unseen | ~compared[among], [], tuple(warnings), rows, sample)
    return Entry(step.number, columns, table.rows / rows, problem, searched, unscored)


def _shift_warning(shifting: list[str]) -> list[str]:
    warning = (
        f"These variables shift between batches, even given their causes: {listing(shifting)}. "
        "Links were judged within batches. If a shift is unexpected, check how the batches were drawn and recorded."
    )
    return [warning] if shifting else []
