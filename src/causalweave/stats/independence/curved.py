"""The test of independence that goes with the curved score.

One variable is regressed on splines of the given ones. The other is then added, first as a line and then as a spline,
and either step may show a dependence. With additive noise that is exact when an effect is regressed on its causes. The
other way round the regression is not additive, and the test would reject too often. So the variable that comes later
in `Transform.order` is the one that is regressed. With nothing given, both ways are valid, and both are tried.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from causalweave.arrays import Floats, Ints
from causalweave.stats.independence.partial_correlation import PartialCorrelationTest
from causalweave.stats.moments import offsets_of
from causalweave.stats.protocols import UNDECIDABLE, IndependenceTest
from causalweave.stats.transforms import Transform
from causalweave.table.table import Column

_TESTED_COLUMNS = 4
"""The spline of the added variable has this many basis columns. More would cost power."""


@dataclass(frozen=True)
class CurvedTest:
    """An `IndependenceTest`."""

    parts: PartialCorrelationTest
    """Each variable is three of its variables: the line, the first basis columns, and the rest."""
    places: Ints  # [variable] its place in the order

    def log_p(self, queries: Ints, enough: float = 0.0) -> Floats:
        swapped = self.places[queries[:, 0]] > self.places[queries[:, 1]]
        x, y = 3 * np.where(swapped, queries[:, 1::-1].T, queries[:, :2].T)
        given = (3 * queries[:, 2:].repeat(3, axis=1) + np.tile(np.arange(3), queries.shape[1] - 2)).T
        steps = [(x, y, *given), (x + 1, y, x, *given), *([] if len(given) else [(y + 1, x, y)])]
        log_p = np.array([self.parts.log_p(np.column_stack(step).astype(queries.dtype)) for step in steps])
        with np.errstate(divide="ignore", invalid="ignore"):  # Šidák's correction, or Bonferroni's if it underflows
            least, tried = log_p.min(axis=0), (log_p <= 0).sum(axis=0)
            exact = np.log(-np.expm1(tried * np.log1p(-np.exp(least.clip(-30, 0)))))
            return np.where(log_p[0] > 0, UNDECIDABLE, np.where(least < -30, least + np.log(tried), exact))


def along_curves(blocks: PartialCorrelationTest, columns: Sequence[Column], transform: Transform) -> IndependenceTest:
    """From a test on each variable's whole block. If the transform has no splines, it is that test."""
    if not transform.basis:
        return blocks
    starts, ends = blocks.offsets[:-1], blocks.offsets[1:]
    lines = starts + np.diff(offsets_of(columns))
    offsets = np.append(np.column_stack([starts, lines, np.minimum(lines + _TESTED_COLUMNS, ends)]), ends[-1])
    has_missing, present = blocks.has_missing.repeat(3), blocks.present.repeat(3, axis=0)
    parts = blocks._replace(offsets=offsets, has_missing=has_missing, present=present)
    return CurvedTest(parts, transform.places(columns))
