"""The curved score: a variable is a sum of a function of each parent, plus noise (Bühlmann, Peters and Ernest, 2014).

It is BGe on one Gram matrix of the variables and their splines. A parent brings as many of its basis columns as its
curve into that child needs, and none if the link is straight. So graphs that differ only in straight links still tie.
search/score/curves.py finds the curves.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from causalweave.arrays import Bools, Floats, Ints
from causalweave.graph.orientation.cpdag import compelled_arrows
from causalweave.stats.moments import embed, offsets_of
from causalweave.stats.protocols import LocalScore, Statistics
from causalweave.stats.scores.bge import BGe
from causalweave.stats.transforms import Transform
from causalweave.table.table import Column

_MISFIT = 0.001
"""In log likelihood per row. It stands for a partial correlation of about 0.045."""


class Curve(NamedTuple):
    """A link along which the effect may be a curve of the cause."""

    cause: str
    effect: str
    columns: int
    """How many of the cause's basis columns it takes."""
    direction: float
    """The probability, from the shape alone, that the link runs this way."""


@dataclass(frozen=True)
class Curved:
    """A `Score`. It knows variables by name, so it serves any part of the table."""

    transform: Transform
    curves: tuple[Curve, ...]

    @staticmethod
    def suits(statistics: Statistics) -> bool:
        return not all(column.categorical for column in statistics.columns)

    def of(self, statistics: Statistics) -> LocalScore:
        return BGe(statistics.moments(self.transform), widths=self.widths(statistics.columns))

    def widths(self, columns: Sequence[Column]) -> Ints:
        """[child, variable] how many columns of the variable's block in `embed` the child's equation may use."""
        index = {column.variable.name: at for at, column in enumerate(columns)}
        widths = np.tile(np.diff(offsets_of(columns)), (len(columns), 1))
        for curve in self.curves:
            if curve.cause in index and curve.effect in index:
                widths[index[curve.effect], index[curve.cause]] += curve.columns
        return np.minimum(widths, np.diff(offsets_of(columns, self.transform.basis)))

    def straight(self, columns: Sequence[Column]) -> Bools:
        """The pairs with no curve either way."""
        straight = self.widths(columns) == np.diff(offsets_of(columns))
        return straight & straight.T

    def misfit_costs(self, columns: Sequence[Column], rows: int) -> Floats:
        """For each child, a further log prior odds against each parent, if it has a curve.

        A spline only comes near the true curve. In a long table, other columns would become parents to make up the gap.
        """
        has_curve = (self.widths(columns) > np.diff(offsets_of(columns))).any(axis=1)
        return np.where(has_curve, max(0.0, _MISFIT * rows - 1), 0.0)

    def terms(self, child: Column, parents: Sequence[Column]) -> list[Column]:
        """The basis columns in a child's equation, as further parents. The `parents` are transformed already."""
        basis, widths = self.transform.basis, self.widths([child, *parents])[0, 1:]
        blocks = ((x, embed([x], basis=basis)[1:n]) for x, n in zip(parents, widths, strict=True) if not x.categorical)
        return [replace(parent, values=values) for parent, block in blocks for values in block]

    def for_more_rows(self, ratio: float) -> "Curved":
        """For this many times the rows that the curves were found in. Those would show finer bends, as false links."""
        more = max(0, round(2 * np.log2(ratio)))
        return replace(self, curves=tuple(x._replace(columns=x.columns + more) for x in self.curves))

    def in_order(self, dag: Bools, columns: Sequence[Column]) -> Bools:
        """The equivalent graph that follows the transform's order, if there is one.

        With noise that is not normal, a straight link may look straight only that way round.
        """
        places = self.transform.places(columns)
        turned = (dag | dag.T) & (places[:, None] < places)
        same = turned.sum() == dag.sum() and (compelled_arrows(turned) == compelled_arrows(dag)).all()
        return turned if same else dag

    @property
    def ranked(self) -> list[str]:
        """The columns that are replaced by their normal scores."""
        return [name for name in sorted(self.transform.order) if self.transform.names_as_ranked(name)]
