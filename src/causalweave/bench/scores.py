"""One run's scores, taken together over several tables."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from causalweave.bench.calibration import CalibrationBand, pooled, surest
from causalweave.bench.runner import TableScore


@dataclass(frozen=True)
class AverageScore:
    """Over the tables whose reference has edges. Each table counts once in the means, however many edges it has."""

    tables: list[str]
    rows: int | None
    """As asked for. None is each table's default."""
    method: str
    expert: str | None
    variant: str
    f1: float
    link_f1: float
    brier: float
    directions: dict[str, float]
    """Summed over the tables."""
    calibration: list[CalibrationBand]
    """This and the next two pool the claims of every table."""
    direction_calibration: list[CalibrationBand]
    sure_links: CalibrationBand | None


def mean_score(scores: Sequence[TableScore], rows: int | None) -> AverageScore | None:
    """None unless two tables or more have reference edges."""
    scored = [score for score in scores if score.directions]
    if len(scored) < 2:
        return None
    bands = pooled([band for score in scored for band in score.calibration])
    f1, link_f1, brier = (fmean(getattr(score, name) for score in scored) for name in ("f1", "link_f1", "brier"))
    return AverageScore(
        tables=[score.network for score in scored],
        rows=rows,
        method=scored[0].method,
        expert=scored[0].expert,
        variant=scored[0].variant,
        f1=f1,
        link_f1=link_f1,
        brier=brier,
        directions={name: sum(score.directions[name] for score in scored) for name in scored[0].directions},
        calibration=bands,
        direction_calibration=pooled([band for score in scored for band in score.direction_calibration]),
        sure_links=surest(bands),
    )
