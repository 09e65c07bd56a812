"""What a study keeps for the curved score: its splines, and the curves that were found with them.

The moments of basis columns add up over batches only if the splines and the scale never change. So the first batch
that is large enough fixes both. Rows from before it, or from a release that kept no such moments, are not in them.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from causalweave.graph.knowledge import Constraints
from causalweave.methods.copies import bar_copies
from causalweave.options import StudyOptions
from causalweave.search.score.curves import find_curves, looks_for_curves
from causalweave.stats.memory.statistics import MemoryStatistics
from causalweave.stats.moments import StoredArrays
from causalweave.stats.protocols import Statistics
from causalweave.stats.scores.curved import Curve, Curved
from causalweave.stats.splines import Spline
from causalweave.stats.transforms import Transform, with_fixed_scales, with_splines
from causalweave.table.table import Column

_KEY = "curves"
_LEAST_SHARE = 0.5
"""`auto` uses the basis moments once they hold this share of the study's rows. And a batch chooses the curves anew
if it has this share of the rows of the largest that did so before.
"""


@dataclass(frozen=True)
class StudyCurves:
    transform: Transform
    curves: tuple[Curve, ...] | None
    """None if the rows do not call for the curved score."""
    form: str
    """The value of --score under which they were chosen."""
    judged_rows: int
    rows: int
    """The rows that are in the basis moments."""

    @classmethod
    def adding(cls, stored: StoredArrays, batch: Sequence[Column], options: StudyOptions) -> "StudyCurves | None":
        """With a batch, whose columns vary and whose rows are in the file's order. None if nothing is kept."""
        earlier, rows = cls._load(stored) if options.score != "linear" else None, len(batch[0].values) if batch else 0
        earlier = earlier and replace(earlier, rows=earlier.rows + rows)
        small = earlier and earlier.form == options.score and rows < _LEAST_SHARE * earlier.judged_rows
        if small or not looks_for_curves(options.score, batch, rows):
            return earlier
        statistics = MemoryStatistics(batch)
        limits = Constraints.none(len(batch)).without(bar_copies(statistics).barred)
        kept = earlier.transform if earlier else None
        found = statistics.sample().run(find_curves, options.score, limits, options.seed, kept)
        transform, curves = (found.transform, found.curves) if found else (kept or with_splines(batch), None)
        if earlier:
            return cls(transform, curves, options.score, max(rows, earlier.judged_rows), earlier.rows)
        return cls(with_fixed_scales(transform, batch), curves, options.score, rows, rows)

    @property
    def score(self) -> Curved | None:
        return None if self.curves is None else Curved(self.transform, self.curves)

    def for_study(self, statistics: Statistics) -> tuple[Curved | None, list[str]]:
        """The curved score if it is to be used, and a warning if it lacks rows. The batch joins the basis moments."""
        statistics.moments(self.transform)
        if self.score is None or self.rows == statistics.rows:
            return self.score, []
        lack = f"The study keeps what curves need for only the last {self.rows:,} of its {statistics.rows:,} rows"
        if self.form == "curved" or self.rows >= _LEAST_SHARE * statistics.rows:
            return self.score, [f"{lack}, so the graph rests on those. --score linear would use them all."]
        return None, [
            f"Some relations are curved. {lack}, so it stays with straight lines until that is half of them. "
            "Use --score curved to switch now."
        ]

    def to_store(self) -> StoredArrays:
        transform = self.transform
        splines = [(x.variable, x.knots.tolist(), x.reach.tolist(), x.mixing.tolist()) for x in transform.basis]
        ranked = [x.variable for x in transform.basis if transform.names_as_ranked(x.variable)]
        kept = {"splines": splines, "ranked": ranked, "scales": transform.scales, "order": transform.order}
        return {_KEY: np.array(json.dumps({**vars(self), "transform": kept}))}

    @classmethod
    def _load(cls, stored: StoredArrays) -> "StudyCurves | None":
        if _KEY not in stored:
            return None
        values = json.loads(stored[_KEY].item())
        kept, curves = values.pop("transform"), values.pop("curves")
        basis = tuple(Spline(name, *map(np.array, arrays)) for name, *arrays in kept["splines"])
        scales = tuple(map(tuple, kept["scales"]))
        transform = Transform("curved", frozenset(kept["ranked"]), basis, tuple(kept["order"]), scales)
        return cls(transform, None if curves is None else tuple(Curve(*x) for x in curves), **values)
