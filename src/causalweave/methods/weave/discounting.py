"""The evidence for each link once weave has found that the rows are not independent."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from causalweave.arrays import Bools, Floats, Ints
from causalweave.methods.weave.recalibration import GAIN_ROWS, LinkEvidence
from causalweave.methods.weave.scoring import ScoredTable, edge_log_prior
from causalweave.stats.diagnostics import differenced, effective_share, held_in_levels
from causalweave.stats.independence.chi_square import log_chi_square_tail
from causalweave.stats.moments import offsets_of
from causalweave.stats.protocols import LocalScore
from causalweave.stats.scores.bge import BGe
from causalweave.table.table import Column
from causalweave.table.units import UnitIndex

_PERSISTENT = 0.8
"""From this autocorrelation up, even a categorical table is scored on its first differences."""
_CLEAR = 0.9
"""A link within units that is this probable after the discount is kept, whatever the first differences show."""
_FALSE_ALARMS, _DIFFERENCE_INFLATION = 0.01, 1.5
"""The differences of independent rows overlap, which makes the variance of their correlation half as large again."""


def with_penalty_of(scored: ScoredTable, duplicates: int) -> ScoredTable:
    """With a further penalty for each parameter, so that no link stands on few distinct rows that look like many."""
    if not duplicates:
        return scored
    return replace(scored, log_prior=scored.log_prior - np.log1p(duplicates / scored.rows) * _parameters(scored))


@dataclass(frozen=True)
class DependentRows:
    """Each method takes the evidence as if the rows were independent. It also returns a sentence on what it did."""

    scored: ScoredTable
    units: UnitIndex | None
    inflation: Floats | None
    """The factor by which each pair's evidence is overstated, where that is known."""
    whole: bool
    """Whether the sample stands for the whole table, as it does not in a study or beside lags."""

    def discounted(self, plain: list[LinkEvidence]) -> tuple[list[LinkEvidence], str]:
        found = [_discounted(links, self.scored, self.inflation) for links in plain]
        return found, "Each link's evidence was discounted to its effective number of rows."

    def rescored(
        self,
        plain: list[LinkEvidence],
        linked: Bools,
        autocorrelation: float,
        evidence_from: Callable[[ScoredTable], list[LinkEvidence]],
    ) -> tuple[list[LinkEvidence], str]:
        """Score the first differences of the rows, or else discount all rows alike. `linked` holds the plain links.

        Differences hide how categories act together, so a categorical table takes them only where its rows are too
        alike for a discount to be safe.
        """
        scored, sample, units = self.scored, self.scored.sample, self.units
        suited = autocorrelation >= _PERSISTENT or not all(column.categorical for column in sample.columns)
        whole = self.whole and not scored.curved  # curves do not hold among differences
        if not (whole and (units or (suited and sample.run(_all_vary)))):
            share = effective_share(autocorrelation)
            # Discounting the score would discount each parameter's penalty too. The penalty is doubled instead, since
            # the share is too large wherever the rows have a long memory.
            log_prior = scored.log_prior - (1 - share) * np.log(scored.rows) * _parameters(scored)
            rows, score = max(1, round(share * scored.rows)), _DiscountedScore(scored.score, share)
            found = evidence_from(replace(scored, score=score, log_prior=log_prior, rows=rows))
            done = f"The {scored.rows:,} rows were counted as {rows:,} independent ones."
            if whole and self.inflation is not None and sample.run(_all_vary):
                # No discount is enough for a trend or a few large groups, and those drop out of the differences.
                kept = sample.run(_move_together)
                found = [replace(x, arrow=x.arrow * kept, compelled=x.compelled * kept) for x in found]
                done += " A link also had to show in the changes from each row to the next."
            return found, done
        moments = sample.run(differenced, units)
        changes = replace(scored, score=BGe(moments), rows=moments.rows)
        if units:
            plain, fixed = self.discounted(plain)[0], sample.run(_constant_within, units)
            blind = fixed | fixed[:, None] | ((plain[0].adjacency >= _CLEAR) & (self.inflation is not None))
        else:
            blind = sample.run(held_in_levels, linked)
        pairs = zip(evidence_from(changes), plain, strict=True)
        found = [links.but_for(blind, in_levels) for links, in_levels in pairs]
        return found, f"Links were judged on the changes from each row to the next{' in its unit' * bool(units)}."


@dataclass(frozen=True)
class _DiscountedScore(LocalScore):
    """A score in which each row counts as this `share` of a row (Miller and Dunson's coarsened posterior, 2019)."""

    score: LocalScore
    share: float

    def extend(self, children: Ints, parents: Bools) -> Floats:
        return self.share * self.score.extend(children, parents)

    def identified_arrows(self, dag: Bools) -> Bools:
        return self.score.identified_arrows(dag)


def _all_vary(sample: Sequence[Column]) -> bool:
    return all(column.varies for column in sample)


def _constant_within(sample: Sequence[Column], units: UnitIndex) -> Bools:
    return np.array([units.is_constant(column) for column in sample])


def _move_together(sample: Sequence[Column]) -> Bools:
    """The pairs whose first differences are correlated beyond chance."""
    moments = differenced(sample)
    starts, widths = moments.offsets[:-1], np.diff(moments.offsets)
    squares = np.add.reduceat(np.add.reduceat(np.square(moments.correlation), starts), starts, axis=1)
    tail = np.vectorize(log_chi_square_tail)(moments.rows * squares / _DIFFERENCE_INFLATION, np.outer(widths, widths))
    return tail < np.log(_FALSE_ALARMS)


def _parameters(scored: ScoredTable) -> Ints:
    """[a, b] the number of slopes in a link."""
    widths = np.diff(offsets_of(scored.sample.columns)).clip(1)
    return np.outer(widths, widths)


def _discounted(evidence: LinkEvidence, scored: ScoredTable, inflation: Floats | None) -> LinkEvidence:
    """With each link's log likelihood ratio divided by its pair's inflation. Its parameters' penalty stays."""
    if inflation is None:
        return evidence
    penalty, gain = np.log(scored.rows) * _parameters(scored) / 2, evidence.gain * max(scored.rows, GAIN_ROWS)
    before, after = (x + edge_log_prior(len(gain)) for x in (gain, (gain + penalty) / inflation - penalty))
    kept = np.exp(np.logaddexp(0, -before) - np.logaddexp(0, -after))
    return replace(evidence, arrow=evidence.arrow * kept, compelled=evidence.compelled * kept)
