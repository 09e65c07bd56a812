"""weave on a study: the batch is added to the study's statistics, and the method's four steps run on those."""

from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from causalweave.arrays import Bools, Floats, Ints
from causalweave.errors import listing
from causalweave.methods.batch_step import BatchOutcome, BatchStep
from causalweave.methods.copies import bar_copies
from causalweave.methods.independence_tests import open_tester
from causalweave.methods.problem import Problem
from causalweave.methods.weave import scoring
from causalweave.methods.weave.assumption_checks import DepartureTotals
from causalweave.methods.weave.edges import best_guess
from causalweave.methods.weave.method import EarlierBatches, weave_scored
from causalweave.methods.weave.scoring import ScoredTable, with_quick_search
from causalweave.methods.weave.study_curves import StudyCurves
from causalweave.progress import Progress
from causalweave.search.score.posterior import Posterior
from causalweave.stats.bitsets import unpack
from causalweave.stats.memory.statistics import MemoryStatistics
from causalweave.stats.online.statistics import LatestBatch, OnlineStatistics, add_batch
from causalweave.stats.online.tracking import LikelyFamilies
from causalweave.stats.protocols import LocalScore
from causalweave.stats.scores.choice import choose_score
from causalweave.stats.scores.curved import Curved
from causalweave.table.rows import reordered, take_rows
from causalweave.table.sample import RowSample
from causalweave.table.table import Column

_ROWS_TO_FIND_COPIES = 20
"""A batch with fewer rows than this, beyond one for each column, cannot show that a copy has stopped being one."""
_LARGE_BATCH = 0.2
"""A batch that holds this share of the study's rows is also searched alone, for families worth counting."""
_SHIFT_ROUNDS = 5
"""The most times that the search is run again without the edges that only shifts between batches made."""
_LIKELY, _MOST_FAMILIES = 0.03, 8
"""A child's likely families are its commonest few, among those in this share of the sampled graphs."""


def weave_batch(step: BatchStep, progress: Progress) -> BatchOutcome:
    """Add the batch, and find the graph of all the rows so far."""
    rng, stored = np.random.default_rng([step.options.seed, step.number]), step.summaries
    columns = step.columns()
    rows = int(stored.get("rows", 0)) + step.problem.table.rows
    shared = stored.get("shared", 0) + scoring.rows_in_common(columns)
    compared, warnings = _compared(columns, stored.get("compared"))
    warnings += _never_together(columns) if stored else []
    curves = StudyCurves.adding(stored, reordered(list(_varying(columns).values()), step.file_order), step.options)
    columns = _imputed(columns, curves.score if curves else None, rng, progress)
    searched = np.flatnonzero(compared.diagonal() & [x.variable.name in step.problem.table.names for x in columns])
    problem, among = _on_searched(step.problem, [columns[at] for at in searched]), np.ix_(searched, searched)
    constraints = problem.knowledge.for_search().constraints(problem.names)
    batch = LatestBatch(step.number, columns, searched, step.file_order, rows, constraints.required)
    statistics, scored = _score_study(
        step, problem, batch, shared[among], compared[among], curves, warnings, rng, progress
    )
    problem, tester = replace(problem, statistics=statistics), None
    if step.options.hidden:
        tester, _ = open_tester(statistics, replace(problem.options, test="auto"), progress, scored.curved)

    totals, earlier = DepartureTotals.none(len(columns)), step.previous.expert if step.previous else None
    same_score = step.previous and (step.previous.score == "curved") == bool(scored.curved)
    if "checked_rows" in stored and same_score:  # otherwise the study is judged by its batches from here on
        totals = DepartureTotals(stored["checked_sums"].copy(), stored["checked_rows"].copy())
    past = EarlierBatches(earlier, DepartureTotals(totals.sums[:, searched], totals.rows[searched]))
    result, stages, added = weave_scored(problem, scored, tester, past, rng, progress)
    totals.sums[:, searched], totals.rows[searched] = added.sums, added.rows

    shifting = tuple(compress(problem.names, statistics.shifting(best_guess(stages.with_expert, constraints))))
    asked = {(x.a, x.b) for x in result.expert.answers} if result.expert else set()
    own = {"checked_sums": totals.sums, "checked_rows": totals.rows, "shared": shared, "compared": compared}
    own |= curves.to_store() if curves else {}
    return BatchOutcome(
        replace(result, shifting=shifting, warnings=(*result.warnings, *_shift_warning(shifting))),
        {**statistics.to_store(_likely_families(vars(stages).values())), **own, "rows": np.array(rows)},
        questions=len(asked - {(x.a, x.b) for x in (earlier.answers if earlier else ())}),
    )


def _score_study(
    step: BatchStep,
    problem: Problem,
    batch: LatestBatch,
    shared: Floats,
    compared: Bools,
    curves: StudyCurves | None,
    warnings: list[str],
    rng: np.random.Generator,
    progress: Progress,
) -> tuple[OnlineStatistics, ScoredTable]:
    """The study's statistics with the batch added, and their score."""
    log_prior, unseen = scoring.missing_value_prior(batch.study_rows, shared)
    variables = sorted((x for x in step.layout.variables if x.name in problem.names), key=lambda x: x.name)
    if any(variable.missing for variable in variables):
        warnings = [*warnings, *scoring.missing_value_warnings(variables, batch.study_rows, unseen)]
    barred, constraints = unseen | ~compared, problem.knowledge.for_search().constraints(problem.names)

    def search_alone(score: LocalScore) -> tuple[Bools, LikelyFamilies | None]:
        alone = ScoredTable(score, log_prior, barred, batch.study_rows, RowSample(()), (), effort=problem.effort)
        alone = with_quick_search(alone, rng, progress)
        if step.problem.table.rows / batch.study_rows < _LARGE_BATCH:
            return alone.quick_modes[0].arrows, None
        limits = [constraints.unconstrained(), constraints] if constraints else [constraints]
        posteriors = [scoring.fit(alone, limit, rng, progress).posterior for limit in limits]
        return alone.quick_modes[0].arrows, _likely_families(posteriors)

    statistics = add_batch(step.summaries, batch, search_alone, progress)
    curved, lacking = curves.for_study(statistics) if curves else (None, [])
    kind, warnings = choose_score(statistics, curved), [*warnings, *lacking]
    if skewed := listing(curved.ranked if curved else statistics.skewed):
        warnings = [
            *warnings,
            f"Skewed or heavy-tailed columns were scored by their ranks within each batch: {skewed}. "
            "No action is needed.",
        ]
    log_prior = log_prior - (curved.misfit_costs(problem.columns, batch.study_rows) if curved else 0)
    scored = ScoredTable(kind.of(statistics), log_prior, barred, batch.study_rows, statistics.sample(), tuple(warnings))
    scored = replace(scored, curved=curved, effort=problem.effort)
    straight = curved.straight(problem.columns) if curved else True
    for _ in range(_SHIFT_ROUNDS):
        scored = with_quick_search(scored, rng, progress)
        if not (artefacts := statistics.made_by_shifts(scored.quick_modes[0].arrows) & straight).any():
            break
        scored = replace(scored, barred=scored.barred | artefacts | artefacts.T)
    return statistics, scored


def _likely_families(posteriors: Iterable[Posterior]) -> LikelyFamilies:
    found = []
    for posterior in posteriors:
        for child, drawn in enumerate(posterior.graphs.T):
            families, times = np.unique(drawn, return_counts=True)
            commonest = np.argsort(-times, kind="stable")[:_MOST_FAMILIES]
            likely = families[commonest[times[commonest] >= min(_LIKELY * len(drawn), times.max())]]
            found += [(child, *words) for words in posterior.families.parents[likely].tolist()]
        count = posterior.graphs.shape[1]
    distinct = np.unique(np.array(found), axis=0)
    return distinct[:, 0].copy(), unpack(np.ascontiguousarray(distinct[:, 1:]), count)


def _compared(columns: Sequence[Column], earlier: Bools | None) -> tuple[Bools, list[str]]:
    """The pairs about which some batch held information: both varied in it, and neither was a copy of a third."""
    varying, compared = _varying(columns), np.zeros((len(columns), len(columns)), np.bool_)
    barred, warnings, *_ = bar_copies(MemoryStatistics(list(varying.values())))
    compared[np.ix_(list(varying), list(varying))] = ~barred | np.eye(len(barred), dtype=np.bool_)
    if earlier is None:
        return compared, warnings
    if len(columns[0].values) < len(columns) + _ROWS_TO_FIND_COPIES:
        continuous, seen = np.array([not column.categorical for column in columns]), earlier.diagonal()
        compared &= ~(np.outer(seen, seen) & (continuous | continuous[:, None]))
    return compared | earlier, warnings


def _never_together(columns: Sequence[Column]) -> list[str]:
    incomplete = [column for column in columns if column.varies and column.variable.missing]
    if not incomplete:
        return []
    apart = np.argwhere(np.triu(scoring.rows_in_common(incomplete) == 0, 1))
    pairs = listing(f"{incomplete[a].variable.name} and {incomplete[b].variable.name}" for a, b in apart)
    warning = f"These columns are never filled in the same row of this batch, which may weaken a link: {pairs}."
    return [warning] if len(apart) else []


def _varying(columns: Sequence[Column]) -> dict[int, Column]:
    """The columns that vary in the batch, by their places, each with only the categories that the batch has."""
    every = np.ones(len(columns[0].values), np.bool_)
    return {at: take_rows(column, every) for at, column in enumerate(columns) if column.varies}


def _imputed(
    columns: Sequence[Column], curved: Curved | None, rng: np.random.Generator, progress: Progress
) -> list[Column]:
    """The columns in their own units, with each missing value drawn from the rest of its row by this batch's graph."""
    values = [column.values if column.varies else _constant(column) for column in columns]
    varying = _varying(columns)
    if any(column.variable.missing for column in varying.values()):
        kind = choose_score(MemoryStatistics(list(varying.values())), curved)
        scaled = kind.transform.apply(list(varying.values()))
        log_prior, unseen = scoring.missing_value_prior(len(values[0]), scoring.rows_in_common(scaled))
        barred = unseen | bar_copies(MemoryStatistics(scaled)).barred
        rounds = scoring.impute(
            lambda filled: kind.of(MemoryStatistics(filled, transformed=True)),
            scaled,
            log_prior,
            barred,
            rng,
            progress,
            MemoryStatistics(scaled).redraw(curved),
        )
        ((filled, _),) = deque(rounds, 1)
        for at, before, after in zip(varying, scaled, filled, strict=True):
            if before.categorical:
                codes = [columns[at].variable.categories.index(text) for text in before.variable.categories]
                values[at] = np.array(codes, np.int16)[after.values]
            elif before.variable.missing:
                seen = before.present
                drawn = np.interp(after.values, np.sort(before.values[seen]), np.sort(values[at][seen]))
                values[at] = np.where(seen, values[at], drawn)
    return [Column(replace(column.variable, missing=0), x) for column, x in zip(columns, values, strict=True)]


def _constant(column: Column) -> Floats | Ints:
    seen = column.values[column.present]
    return np.full_like(column.values, seen[0] if len(seen) else 0)


def _on_searched(batch_problem: Problem, searched: Sequence[Column]) -> Problem:
    """The problem over the variables that have varied within some batch, with warnings about the others."""
    problem = batch_problem.with_columns(searched)
    if constant := sorted(set(problem.table.names) - set(problem.names)):
        problem = problem.warned(f"These columns never vary within a batch, so they get no edges: {listing(constant)}.")
    if resting := sorted(set(problem.names) - set(batch_problem.names)):
        problem = problem.warned(
            f"These columns do not vary in this batch: {listing(resting)}. If one is stuck, and not truly constant, "
            "its effects may seem linked to each other: undo the batch."
        )
    return problem


def _shift_warning(shifting: Sequence[str]) -> list[str]:
    warning = (
        f"These variables shift between batches, even given their causes: {listing(shifting)}. "
        "Links were judged within batches. If a shift is unexpected, check how the batches were drawn and recorded."
    )
    return [warning] if shifting else []
