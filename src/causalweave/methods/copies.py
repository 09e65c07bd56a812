"""How every method treats a column that is a copy of another, or a formula of others."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from causalweave.arrays import Bools, Floats, Ints
from causalweave.errors import listing
from causalweave.notices import Notice
from causalweave.stats.formulas import Formula
from causalweave.stats.protocols import UNDECIDABLE, IndependenceTest, Statistics

_CERTAIN = -700.0
"""The log p-value of a dependence that holds by arithmetic."""
_EITHER = " The data can hardly tell which of the two their other edges belong to."
_IGNORE = "To leave it out, give it the type ignore in the variables file."
_KEPT = "All were kept, but their edges may show arithmetic and not cause: consider ignoring one."


class Copies(NamedTuple):
    barred: Bools
    """The pairs that may not be joined."""
    warnings: list[str]
    testable: Statistics
    """Each copy is replaced by its original. Given a rounded copy, a test would separate the original from all."""
    formulas: Sequence[Formula] = ()
    """The sums, products and thresholds."""

    @property
    def barred_arrows(self) -> Bools:
        """[a, b] with the barred pairs, each arrow into a threshold's column but that from the column it cuts."""
        arrows = self.barred.copy()
        for kind, column, terms, _ in self.formulas:
            if kind == "threshold":
                arrows[np.arange(len(arrows)) != terms[0], column] = True
                arrows[column, terms[0]] = True
        return arrows

    def guarded(self, test: IndependenceTest) -> IndependenceTest:
        return _DespiteFormulas(test, self.formulas) if self.formulas else test


@dataclass(frozen=True)
class _DespiteFormulas:
    """A column is independent of everything given the columns that determine it, so such a test decides nothing.

    Nor can any test part a formula's column from its terms.
    """

    test: IndependenceTest
    formulas: Sequence[Formula]

    def log_p(self, queries: Ints, enough: float = 0.0) -> Floats:
        log_p, (x, y) = np.full(len(queries), np.nan), queries.T[:2]
        for kind, column, terms, _ in self.formulas:
            if kind != "threshold" and queries.shape[1] >= len(terms) + 2:
                member = np.isin(queries, [column, *terms])
                log_p[(member[:, 0] | member[:, 1]) & (member[:, 2:].sum(axis=1) == len(terms))] = UNDECIDABLE
        for _, column, terms, _ in self.formulas:
            own = np.flatnonzero((x == column) | (y == column))
            log_p[own[np.isin(x[own] + y[own] - column, terms)]] = _CERTAIN
        if (tested := np.isnan(log_p)).any():
            log_p[tested] = self.test.log_p(queries[tested], enough)
        return log_p


def bar_copies(statistics: Statistics) -> Copies:
    """A rescaled copy is the same quantity, so it may join only its original. Equal categories may be two things."""
    columns, names = statistics.columns, [column.variable.name for column in statistics.columns]
    barred, originals = np.zeros((len(columns), len(columns)), np.bool_), {}
    warnings: list[str] = []
    formulas = sorted(_every_formula(statistics), key=lambda formula: formula.column)
    for kind, column, terms, exact in formulas:
        others = listing((names[term] for term in terms), most=len(terms))
        if kind == "copy" and columns[column].categorical and columns[terms[0]].categorical:
            finding = (
                f"matches {others} in every row. Both were kept, and the data cannot tell whose their "
                "other edges are. If they are the same thing, ignore one."
            )
        elif kind == "copy":
            barred[column] |= np.arange(len(columns)) != terms[0]
            originals[column] = terms[0]
            what = f"is a rescaled copy of {others}" if exact else f"follows {others} almost exactly"
            finding = f"{what}, so it was joined to that column alone.{'' if exact else _EITHER} {_IGNORE}"
        elif kind == "threshold":
            mates = [at for x in formulas if x.column != column and terms[0] in (x.column, *x.terms) for at in x.terms]
            barred[column, [at for at in mates if at not in (column, *terms)]] = True
            finding = f"is set by a threshold on {others}, or by several, so that edge is a definition, not a finding. "
            finding += _IGNORE
        elif kind == "sum":
            finding = f"is {'an exact' if exact else 'nearly a'} weighted sum of {others}. {_KEPT}"
        else:
            finding = f"is {'' if exact else 'nearly '}a product or ratio of {others}, or of their powers. {_KEPT}"
        notice_kind = "threshold" if kind == "threshold" else "redundant"
        warnings.append(Notice(f"Column {names[column]!r} {finding}", notice_kind, [names[column]]))
    for copy in originals:  # a copy of a copy is joined to the first of them
        while originals[copy] in originals:
            originals[copy] = originals[originals[copy]]
    # Among categories a test sees for itself what is determined, and a rare category makes such a sum hold by chance.
    of_categories = [
        x for x in formulas if x.kind == "sum" and all(columns[at].categorical for at in (x.column, *x.terms))
    ]
    kept = [formula for formula in formulas if formula.kind != "copy" and formula not in of_categories]
    return Copies(barred | barred.T, warnings, statistics.with_originals(originals), kept)


def _every_formula(statistics: Statistics) -> Iterator[Formula]:
    """The formulas, and the exact relations that they do not cover, as among categories or in incomplete columns."""
    yield from statistics.formulas
    sums = [{x.column, *x.terms} for x in statistics.formulas if x.kind == "sum"]
    for column, terms in statistics.redundant.items():
        if len(terms) == 1 or not any(column in members and members & {*terms} for members in sums):
            yield Formula("copy" if len(terms) == 1 else "sum", column, tuple(terms), exact=True)
