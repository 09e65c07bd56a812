"""Evidence that allows for rows which resemble their neighbours, as in a time series or in stacked groups."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from causalweave.arrays import Bools
from causalweave.methods.weave.evidence import Evidence
from causalweave.stats.bge import BGe
from causalweave.stats.moments import offsets_of
from causalweave.stats.score import DiscountedScore
from causalweave.stats.serial import differenced, effective_share, held_in_levels

_PERSISTENT = 0.8
"""An autocorrelation."""


class Repair(NamedTuple):
    evidence: Evidence
    blind: Bools
    """The pairs on which it can say nothing, where the plain evidence stands."""
    action: str


def repair(evidence: Evidence, linked: Bools, autocorrelation: float, whole: bool) -> Repair:
    """Score the changes between rows, or else discount the rows. `linked` holds the plain evidence's links.

    The changes need a sample of the `whole` table, which a study lacks. They hide how categories act together, so a
    categorical table takes them only where its rows are too alike for a discount to be safe.
    """
    sample = evidence.sample
    suited = autocorrelation >= _PERSISTENT or not all(column.categorical for column in sample)
    if whole and suited and all(column.varies for column in sample):
        moments = differenced(sample)
        changes = replace(evidence, score=BGe(moments), rows=moments.rows)
        action = "Links were judged on the changes from each row to the next."
        return Repair(changes, held_in_levels(sample, linked), action)
    share, widths = effective_share(autocorrelation), np.diff(offsets_of(sample)).clip(1)
    # Discounting the score would discount each parameter's price too. That is doubled instead, since the share is
    # too large wherever the rows have a long memory.
    prices = (1 - share) * np.log(evidence.rows) * np.outer(widths, widths)
    rows, score = max(1, round(share * evidence.rows)), DiscountedScore(evidence.score, share)
    discounted = replace(evidence, score=score, log_prior=evidence.log_prior - prices, rows=rows)
    action = f"The {evidence.rows:,} rows were counted as {rows:,} independent ones."
    return Repair(discounted, np.zeros_like(evidence.barred), action)
