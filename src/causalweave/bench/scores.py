"""A run's scores, averaged over its samples and over tables. The fields are the keys of `bench --json`."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from importlib.util import find_spec
from statistics import fmean, pstdev
from typing import Any, NamedTuple

from causalweave.bench import calibration, metrics
from causalweave.bench.calibration import CalibrationBand
from causalweave.bench.sid import sid_bounds, without_hidden_causes
from causalweave.bench.sources.samples import SamplingDesign
from causalweave.graph.graph import Edge, Graph
from causalweave.result.result import Result


class RunOutcome(NamedTuple):
    """What a run had found in one sample after one batch."""

    number: int
    graph: Graph
    true: Graph | None
    questions: int
    """Asked during this batch. Only NLPSCM and the baselines on batches count questions; the rest count pairs."""
    result: Result | None = None
    """None from a baseline on batches."""

    @property
    def dag(self) -> Graph | None:
        arrows = self.result.dag if self.result else None
        return None if arrows is None else Graph(self.graph.nodes, tuple(Edge(a, b) for a, b in arrows))


@dataclass(frozen=True)
class TableScore:
    """Means over the samples, except the calibration bands, which pool their edges.

    Where the reference has only tiers, the measures that need its edges are None or empty.
    """

    network: str
    """The name of the source, of whichever kind."""
    rows: int
    method: str
    expert: str | None
    samples: int
    f1: float | None = None
    """`f1`, `f1_sd` and `shd` are of the result's `dag`, or of its graph where it has none."""
    f1_sd: float | None = None
    shd: float | None = None
    graph: dict[str, float] = field(default_factory=dict)
    """The measures of the graph as it is shown, open marks and all."""
    sid: tuple[float, float] | None = None
    reliability: float | None = None
    pairs_asked: float = 0.0
    seconds: float = 0.0
    calibration: list[CalibrationBand] = field(default_factory=list)
    direction_calibration: list[CalibrationBand] = field(default_factory=list)
    variant: str = ""
    """The ablation or the swept value, if any."""
    arrows: float = 0.0
    """The `-->` edges shown."""
    prediction: dict[str, float | None] | None = None
    """The target's scores on held-out rows. One that any sample lacks is None."""
    link_f1: float | None = None
    """As `f1`, whichever way the edges point."""
    directions: dict[str, float] = field(default_factory=dict)
    """The arrows of the `reference`, and those of them that `dag` has `found` and `reversed`."""
    tiers: dict[str, float] = field(default_factory=dict)
    """The arrows of `dag` that run `along` the reference's tiers, and `against` them."""
    brier: float | None = None
    sure_links: CalibrationBand | None = None
    """The links given a probability of 0.9 or more."""


@dataclass(frozen=True)
class BatchScore:
    """Means over the samples, after one batch."""

    number: int
    f1: float
    """Of the `-->` edges shown."""
    f1_sd: float
    dag_f1: float | None
    """Of `dag`, where the method gives one."""
    graph: dict[str, float]
    sid: tuple[float, float] | None
    questions: float
    """Asked during this batch. For weave they are pairs."""
    entropy: float | None


@dataclass(frozen=True)
class SeriesScore:
    network: str
    design: SamplingDesign
    method: str
    expert: str | None
    variant: str
    samples: int
    questions: float
    """`questions` and `seconds` are a sample's totals over its batches."""
    seconds: float
    batches: list[BatchScore]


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
    """The calibration bands and `sure_links` pool the claims of every table."""
    direction_calibration: list[CalibrationBand]
    sure_links: CalibrationBand | None


def table_score(
    outcomes: Sequence[RunOutcome], tiers: Sequence[Sequence[str]], with_sid: bool, **about: Any
) -> TableScore:
    """From one outcome for each sample. `about` holds the fields that describe the run."""
    results = [x.result for x in outcomes if x.result]
    predictions = [result.prediction.scores for result in results if result.prediction]
    return TableScore(
        **about,
        reliability=_mean([result.expert.reliability for result in results if result.expert]),
        pairs_asked=fmean(x.questions for x in outcomes),
        arrows=fmean(len(metrics.arrows(x.graph)) for x in outcomes),
        prediction=_means(predictions) if predictions and all(predictions) else None,
        tiers=_means(metrics.tier_directions(x.dag or x.graph, tiers) for x in outcomes if tiers),
        sid=_mean_sid(outcomes) if with_sid and find_spec("gadjid") and all(x.dag for x in outcomes) else None,
        **_against_edges(outcomes),
    )


def _against_edges(outcomes: Sequence[RunOutcome]) -> dict[str, Any]:
    """The fields of a `TableScore` that need the reference's edges, if it has any."""
    if not (cases := [(x.result, x.dag or x.graph, x.true) for x in outcomes if x.result and x.true]):
        return {}
    guesses = [metrics.compare(guess, true) for _, guess, true in cases]
    links, directions = [], []
    for result, _, true in cases:
        links += calibration.adjacency_claims(calibration.rated_pairs(result), [(x.a, x.b) for x in true.edges])
        directions += calibration.direction_claims(result.edges, metrics.arrows(true))
    means, bands = _means(guesses), calibration.calibration(links)
    return {
        "f1": means["arrow_f1"],
        "f1_sd": pstdev(guess["arrow_f1"] for guess in guesses),
        "shd": means["shd"],
        "link_f1": means["adjacency_f1"],
        "graph": _means(metrics.compare(result.graph, true) for result, _, true in cases),
        "directions": _means(metrics.directions(guess, true) for _, guess, true in cases),
        "brier": fmean(calibration.brier_score(calibration.rated_pairs(result), true) for result, _, true in cases),
        "calibration": bands,
        "sure_links": calibration.surest(bands),
        "direction_calibration": calibration.calibration(directions),
    }


def series_score(series: Sequence[Sequence[RunOutcome]], design: SamplingDesign, **about: Any) -> SeriesScore:
    """From each sample's outcomes in order. `about` holds the fields that describe the run."""
    batches = [_batch_score(outcomes, with_sid=not design.hide) for outcomes in zip(*series, strict=True)]
    return SeriesScore(**about, design=design, questions=sum(batch.questions for batch in batches), batches=batches)


def _batch_score(outcomes: Sequence[RunOutcome], with_sid: bool) -> BatchScore:
    shown = [metrics.compare(x.graph, x.true) for x in outcomes if x.true]
    return BatchScore(
        number=outcomes[0].number,
        f1=fmean(measures["arrow_f1"] for measures in shown),
        f1_sd=pstdev(measures["arrow_f1"] for measures in shown),
        dag_f1=_mean([metrics.compare(x.dag, x.true)["arrow_f1"] if x.dag and x.true else None for x in outcomes]),
        graph=_means(shown),
        sid=_mean_sid(outcomes) if with_sid else None,
        questions=fmean(x.questions for x in outcomes),
        entropy=_mean([x.result.batches[-1].entropy if x.result and x.result.batches else None for x in outcomes]),
    )


def mean_score(scores: Sequence[TableScore], rows: int | None) -> AverageScore | None:
    """One run's mean over tables. None unless two or more of them have reference edges."""
    scored = [score for score in scores if score.directions]
    if len(scored) < 2:
        return None
    bands = calibration.pooled([band for score in scored for band in score.calibration])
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
        direction_calibration=calibration.pooled([band for score in scored for band in score.direction_calibration]),
        sure_links=calibration.surest(bands),
    )


def _mean(values: Sequence[Any]) -> float | None:
    """None if any sample lacks the measure."""
    return fmean(values) if values and None not in values else None


def _means(samples: Iterable[Mapping[str, Any]]) -> dict[str, Any]:
    listed = list(samples)
    return {name: _mean([measures[name] for measures in listed]) for name in (listed[0] if listed else ())}


def _mean_sid(outcomes: Sequence[RunOutcome]) -> tuple[float, float] | None:
    """None if any sample lacks one."""
    bounds = []
    for outcome in outcomes:
        if outcome.true is None or (pair := _sid(outcome.graph, outcome.true)) is None:
            return None
        bounds.append(pair)
    return fmean(low for low, _ in bounds), fmean(high for _, high in bounds)


@lru_cache(maxsize=32)
def _sid(graph: Graph, true: Graph) -> tuple[int, int] | None:
    """Cached, since many runs keep their graph from batch to batch."""
    return sid_bounds(without_hidden_causes(graph), true)
