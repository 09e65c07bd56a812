"""Step 1: what the data alone says."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from causalweave.arrays import Bools, Floats
from causalweave.errors import listing
from causalweave.graph.knowledge import Constraints
from causalweave.methods.copies import bar_copies
from causalweave.progress import Progress
from causalweave.search.score.boss import Mode, find_modes
from causalweave.search.score.families import FamilyStore
from causalweave.search.score.posterior import Effort, Posterior, sample_posterior
from causalweave.stats.chunked.statistics import ChunkedStatistics
from causalweave.stats.memory.imputation import fill_at_random, refill
from causalweave.stats.protocols import LocalScore
from causalweave.stats.scores.derived import MeanScore, best_variant, score_for
from causalweave.stats.transforms import near_normal
from causalweave.table.rows import reordered, spread_runs, take_rows
from causalweave.table.table import Column, Variable

_FILLING_ROUNDS, _FILLS_KEPT = 9, 6
_FEWEST_SHARED_ROWS = 5
_SAMPLE_CELLS, _SAMPLE_ROWS = 2_000_000, (2_000, 20_000)


@dataclass(frozen=True)
class ScoredTable:
    """The table as the search sees it. In each matrix, [a, b] is about the edge a → b."""

    score: LocalScore
    log_prior: Floats
    barred: Bools
    """Edges on which the table can say nothing."""
    sketch: list[Mode]
    """Graphs from a quick search, which chose the prior's strength."""
    warnings: tuple[str, ...]
    rows: int
    """The number that the score has seen."""
    sample: Sequence[Column]
    """Complete rows to check the score's assumptions on, in the file's order. In a study, the latest batch's."""


@dataclass(frozen=True)
class PosteriorFit:
    """A posterior, with what it takes to sample it again under other edge weights."""

    store: FamilyStore
    modes: list[Mode]
    posterior: Posterior
    effort: Effort


def edge_log_prior(count: int) -> float:
    """The log-weight of each edge. Before the data is seen, a variable has a few neighbours at most."""
    return -float(np.log(max(count / 3, 2.5)))


def score_table(columns: Sequence[Column], rng: np.random.Generator, progress: Progress) -> ScoredTable:
    """Choose the score, and deal with copies, skew and empty cells."""
    barred, warnings, _ = bar_copies(columns)
    rows, complete = columns.rows if isinstance(columns, ChunkedStatistics) else len(columns[0].values), columns
    columns, skewed = (columns, columns.skewed) if isinstance(columns, ChunkedStatistics) else near_normal(columns)
    if skewed:
        warnings.append(f"Skewed or heavy-tailed columns were scored by their ranks: {listing(skewed)}.")
    log_prior = np.full(barred.shape, edge_log_prior(len(columns)))
    if any(column.variable.missing for column in columns):
        log_prior, unseen = missing_value_prior(rows, rows_in_common(columns))
        barred |= unseen
        warnings += missing_value_warnings([column.variable for column in columns], rows, unseen)
        order = np.lexsort([column.values for column in columns])  # so that the rows' order cannot matter
        columns = reordered(columns, order)
        # Any one filled table has chance patterns of its own.
        scores: deque[LocalScore] = deque(maxlen=_FILLS_KEPT)
        for filled, score in impute(columns, log_prior, barred, rng, progress):
            scores.append(score)
            complete = filled
        score, complete = MeanScore(list(scores)), reordered(complete, np.argsort(order))
    else:
        score = columns.score() if isinstance(columns, ChunkedStatistics) else score_for(columns)
    return with_quick_search(
        ScoredTable(score, log_prior, barred, [], tuple(warnings), rows, sample_of(complete)), rng, progress
    )


def sample_of(columns: Sequence[Column]) -> list[Column]:
    """As many rows as the checks need, which on most tables is all of them."""
    most = int(np.clip(_SAMPLE_CELLS // len(columns), *_SAMPLE_ROWS))
    sample = columns.sample(most) if isinstance(columns, ChunkedStatistics) else columns
    chosen = spread_runs(len(sample[0].values), most)
    return [take_rows(column, chosen) for column in sample]


def with_quick_search(evidence: ScoredTable, rng: np.random.Generator, progress: Progress) -> ScoredTable:
    """With graphs from a quick search, and the strength of prior that suits the best."""
    constraints = Constraints.none(len(evidence.barred)).without(evidence.barred)
    store = FamilyStore(evidence.score, constraints, evidence.log_prior)
    modes = find_modes(store, rng, progress=progress, thorough=False)
    return replace(evidence, score=best_variant(evidence.score, modes[0].arrows), sketch=modes)


def rows_in_common(columns: Sequence[Column]) -> Floats:
    """[a, b] the rows that hold both."""
    present = np.array([column.present for column in columns], np.float32)
    return (present @ present.T).astype(np.float64)


def missing_value_prior(rows: int, shared: Floats) -> tuple[Floats, Bools]:
    """Each edge's log-weight, and the pairs that too few rows hold.

    Filled cells echo chance patterns in the seen ones, which overstates an edge by rows / shared.
    """
    log_prior = edge_log_prior(len(shared)) - 0.5 * np.log(rows) * (rows / np.maximum(shared, 1) - 1)
    return log_prior, shared < _FEWEST_SHARED_ROWS


def best_graphs(
    evidence: ScoredTable, constraints: Constraints | None, rng: np.random.Generator, progress: Progress
) -> tuple[FamilyStore, list[Mode]]:
    """The order search."""
    constraints = constraints or Constraints.none(len(evidence.barred))
    store = FamilyStore(evidence.score, constraints.without(evidence.barred), evidence.log_prior)
    return store, find_modes(store, rng, start=evidence.sketch, progress=progress)


def fit(
    evidence: ScoredTable, constraints: Constraints, effort: Effort, rng: np.random.Generator, progress: Progress
) -> PosteriorFit:
    """Search for the best graphs, then sample around them."""
    store, modes = best_graphs(evidence, constraints, rng, progress)
    return PosteriorFit(store, modes, sample_posterior(store, modes, rng, progress=progress, effort=effort), effort)


def missing_value_warnings(variables: Sequence[Variable], rows: int, unseen: Bools) -> list[str]:
    gapped = [variable for variable in variables if variable.missing]
    emptiest = max(gapped, key=lambda variable: variable.missing)
    warnings = [
        f"All {rows:,} rows were used, with the empty cells of {listing(variable.name for variable in gapped)} "
        f"filled from the rest of their rows. The emptiest, {emptiest.name!r}, has {rows - emptiest.missing:,} values. "
        "The filled cells are random, so middling probabilities may change with the seed."
    ]
    if pairs := [f"{variables[a].name} and {variables[b].name}" for a, b in np.argwhere(np.triu(unseen, 1))]:
        warnings.append(
            f"These columns are never or hardly ever filled in the same row, so it is unknown whether they are "
            f"linked, and no edge is shown: {listing(pairs)}."
        )
    return warnings


def impute(
    columns: Sequence[Column], log_prior: Floats, barred: Bools, rng: np.random.Generator, progress: Progress
) -> Iterator[tuple[list[Column], LocalScore]]:
    """Stochastic structural EM (after Friedman, 1998): find a graph, redraw the empty cells from it, repeat.

    Yields each round's filled table, with its score.
    """
    present, filled, modes = [column.present for column in columns], fill_at_random(columns, rng), None
    constraints = Constraints.none(len(columns)).without(barred)
    score = score_for(filled)
    for done in range(_FILLING_ROUNDS):
        progress("Filling empty cells", done, _FILLING_ROUNDS)
        store = FamilyStore(score, constraints, log_prior)
        modes = find_modes(store, rng, start=modes, thorough=False)
        filled = refill(filled, present, modes[0].arrows, rng)
        yield filled, (score := score_for(filled))
