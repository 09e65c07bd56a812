"""Scoring a table for weave: the score, the prior on edges, imputed missing values, and the sampled posterior."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from causalweave.arrays import Bools, Floats
from causalweave.errors import listing
from causalweave.graph.knowledge import Constraints
from causalweave.graph.orientation.cpdag import compelled_after
from causalweave.methods.copies import bar_copies
from causalweave.progress import Progress
from causalweave.search.score.boss import Mode, find_modes
from causalweave.search.score.effort import DEFAULT_EFFORT, Effort
from causalweave.search.score.families import FamilyStore
from causalweave.search.score.posterior import Posterior, sample_posterior
from causalweave.stats.memory.missing_values import MeanScore, Refill, fill_at_random, refill
from causalweave.stats.memory.statistics import MemoryStatistics
from causalweave.stats.protocols import LocalScore, Statistics
from causalweave.stats.scores.choice import best_variant, choose_score
from causalweave.stats.scores.curved import Curved
from causalweave.table.rows import reordered
from causalweave.table.sample import RowSample
from causalweave.table.table import Column, Variable

_IMPUTATION_ROUNDS, _IMPUTATIONS_KEPT = 9, 6
_FEWEST_SHARED_ROWS = 5


@dataclass(frozen=True)
class ScoredTable:
    """The table as the search sees it. In each matrix, [a, b] is about the edge a → b."""

    score: LocalScore
    log_prior: Floats
    barred: Bools
    """The edges about which the table holds no information."""
    rows: int
    """The number of rows behind the score."""
    sample: RowSample
    """Complete rows to check the score's assumptions on, in the file's order. In a study, the latest batch's."""
    warnings: tuple[str, ...]
    quick_modes: Sequence[Mode] = ()
    """The best graphs of a quick search. They choose the prior's strength, and the thorough search starts from them."""
    exogenous: Bools | None = None
    """The variables that come first in time, if any do. Every edge into one is barred."""
    curved: Curved | None = None
    """The curves, if the score is the curved one."""
    effort: Effort = DEFAULT_EFFORT


@dataclass(frozen=True)
class PosteriorFit:
    """A posterior, with what it takes to sample it again under other edge weights."""

    store: FamilyStore
    modes: list[Mode]
    posterior: Posterior

    @property
    def effort(self) -> Effort:
        return self.store.effort


def edge_log_prior(count: int) -> float:
    """The log prior odds of each edge among this many variables: a variable has a few neighbours at most."""
    return -float(np.log(max(count / 3, 2.5)))


def score_table(
    statistics: Statistics,
    rng: np.random.Generator,
    progress: Progress,
    exogenous: Bools | None = None,
    curved: Curved | None = None,
    effort: Effort = DEFAULT_EFFORT,
) -> ScoredTable:
    """Choose the score, and deal with copied columns and missing values."""
    copies, kind = bar_copies(statistics), choose_score(statistics, curved)
    barred, warnings, columns, rows = copies.barred_arrows, copies.warnings, statistics.columns, statistics.rows
    barred |= False if exogenous is None else exogenous
    lagged = {x.variable.name for at, x in enumerate(columns) if exogenous is not None and exogenous[at]}
    if skewed := listing((x for x in (curved.ranked if curved else statistics.skewed) if x not in lagged), most=6):
        warnings.append(f"Skewed or heavy-tailed columns were scored by their ranks: {skewed}. No action is needed.")
    if not any(column.variable.missing for column in columns):
        score, log_prior = statistics.score(kind), np.full(barred.shape, edge_log_prior(len(columns)))
    else:
        log_prior, unseen = missing_value_prior(rows, rows_in_common(columns))
        barred |= unseen
        warnings += missing_value_warnings([column.variable for column in columns], rows, unseen)
        assert isinstance(statistics, MemoryStatistics)  # no others have missing values
        columns, incomplete = statistics.scaled(kind.transform), statistics
        order = np.lexsort([column.values for column in columns])  # so that the order of the rows cannot matter

        def score_of(filled: Sequence[Column]) -> LocalScore:
            return incomplete.imputed(filled, order).score(kind)

        # Each imputed table has chance patterns of its own, so the scores of several are averaged.
        columns = reordered(columns, order)
        redraw = incomplete.imputed(columns, order).redraw(curved)
        rounds = deque(impute(score_of, columns, log_prior, barred, rng, progress, redraw), _IMPUTATIONS_KEPT)
        score = MeanScore([score for _, score in rounds])
        statistics = incomplete.imputed(reordered(rounds[-1][0], np.argsort(order)), np.arange(rows))
    log_prior -= curved.misfit_costs(statistics.columns, rows) if curved else 0
    scored = ScoredTable(score, log_prior, barred, rows, statistics.sample(), tuple(warnings), (), exogenous, curved)
    return with_quick_search(replace(scored, effort=effort), rng, progress)


def with_quick_search(scored: ScoredTable, rng: np.random.Generator, progress: Progress) -> ScoredTable:
    """With the graphs of a quick search, and the strength of prior that suits the best of them."""
    constraints = Constraints.none(len(scored.barred)).without(scored.barred)
    store = FamilyStore(scored.score, constraints, scored.log_prior, scored.effort)
    modes = find_modes(store, rng, progress=progress, thorough=False)
    return replace(scored, score=best_variant(scored.score, modes[0].arrows), quick_modes=modes)


def best_graphs(
    scored: ScoredTable, constraints: Constraints | None, rng: np.random.Generator, progress: Progress
) -> tuple[FamilyStore, list[Mode]]:
    """The thorough search over orders of the variables."""
    constraints = constraints or Constraints.none(len(scored.barred))
    store = FamilyStore(scored.score, constraints.without(scored.barred), scored.log_prior, scored.effort)
    return store, find_modes(store, rng, start=list(scored.quick_modes), progress=progress)


def fit(scored: ScoredTable, constraints: Constraints, rng: np.random.Generator, progress: Progress) -> PosteriorFit:
    """Search for the best graphs, then sample the posterior around them."""
    store, modes = best_graphs(scored, constraints, rng, progress)
    posterior = sample_posterior(store, modes, rng, progress=progress)
    if scored.exogenous is not None and scored.exogenous.any():
        by_time = np.mean([compelled_after(dag, scored.exogenous) for dag in posterior.dags()], axis=0)
        posterior = replace(posterior, compelled=np.maximum(posterior.compelled, by_time))
    return PosteriorFit(store, modes, posterior)


def rows_in_common(columns: Sequence[Column]) -> Floats:
    """[a, b] the number of rows in which neither is missing."""
    present = np.array([column.present for column in columns], np.float32)
    return (present @ present.T).astype(np.float64)


def missing_value_prior(rows: int, shared: Floats) -> tuple[Floats, Bools]:
    """Each edge's log prior odds, and the pairs that share too few rows to be judged.

    Imputed values echo chance patterns in the observed ones, which overstates an edge by rows / shared.
    """
    log_prior = edge_log_prior(len(shared)) - 0.5 * np.log(rows) * (rows / np.maximum(shared, 1) - 1)
    return log_prior, shared < _FEWEST_SHARED_ROWS


def missing_value_warnings(variables: Sequence[Variable], rows: int, unseen: Bools) -> list[str]:
    incomplete = [variable for variable in variables if variable.missing]
    emptiest = max(incomplete, key=lambda variable: variable.missing)
    warnings = [
        f"All {rows:,} rows were used, with the empty cells of {listing(variable.name for variable in incomplete)} "
        f"filled from the rest of their rows. The emptiest, {emptiest.name!r}, has {rows - emptiest.missing:,} values. "
        "The filled cells are random, so try another --seed to see if middling probabilities hold."
    ]
    if pairs := [f"{variables[a].name} and {variables[b].name}" for a, b in np.argwhere(np.triu(unseen, 1))]:
        warnings.append(
            f"These columns are never or hardly ever filled in the same row, so it is unknown whether they are "
            f"linked, and no edge is shown: {listing(pairs)}. To find out, add rows that have both."
        )
    return warnings


def impute(
    score_of: Callable[[Sequence[Column]], LocalScore],
    columns: Sequence[Column],
    log_prior: Floats,
    barred: Bools,
    rng: np.random.Generator,
    progress: Progress,
    redraw: Refill = refill,
) -> Iterator[tuple[list[Column], LocalScore]]:
    """Stochastic structural EM (after Friedman, 1998): find a graph, redraw the missing values from it, and repeat.

    The columns are already transformed as the score wants. Yields each round's complete table, with its score.
    """
    present, filled, modes = [column.present for column in columns], fill_at_random(columns, rng), None
    constraints = Constraints.none(len(columns)).without(barred)
    score = score_of(filled)
    for done in range(_IMPUTATION_ROUNDS):
        progress("Filling empty cells", done, _IMPUTATION_ROUNDS)
        modes = find_modes(FamilyStore(score, constraints, log_prior), rng, start=modes, thorough=False)
        filled = redraw(filled, present, modes[0].arrows, rng)
        yield filled, (score := score_of(filled))
