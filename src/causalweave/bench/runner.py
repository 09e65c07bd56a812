"""Runs a method on samples of a network, a simulated table or a measured one, and scores it."""

import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib.util import find_spec
from statistics import fmean, pstdev
from typing import Any

import networkx as nx

from causalweave.bench import metrics
from causalweave.bench.calibration import (
    CalibrationBand,
    adjacency_claims,
    brier_score,
    calibration,
    direction_claims,
    rated_pairs,
    surest,
)
from causalweave.bench.entrants import run_entrant
from causalweave.bench.sid import sid_bounds
from causalweave.bench.sources.measured_tables import VARIABLES, MeasuredTable
from causalweave.bench.sources.samples import Source, draw_sample, model_in
from causalweave.errors import InputError
from causalweave.expert.simulated import SimulatedExpert
from causalweave.graph.graph import Edge, Graph
from causalweave.progress import Progress, silent
from causalweave.result.result import Result


@dataclass(frozen=True)
class TableScore:
    """Means over the samples, except the calibration bands, which pool their edges.

    Where the reference has only tiers, the measures that need its edges are None or empty.
    """

    network: str
    """Or the table's name."""
    rows: int
    method: str
    expert: str | None
    samples: int
    f1: float | None = None
    """This and the next two are of `dag`, or of the graph where there is none."""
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


def score_method(
    source: Source,
    rows: int | None,
    seeds: Sequence[int],
    progress: Progress = silent,
    hide: int = 0,
    *,
    baseline: str | None = None,
    variant: str = "",
    **options: Any,
) -> TableScore:
    """One sample per seed. A network's are each without `hide` common causes.

    `options` are those of `discover`, whose `model` may also be `simulated:ACCURACY` and whose `method` may also be
    `nlpscm`. A `baseline` runs in place of their method.
    """
    if (rows is not None and rows < 1) or not seeds:
        raise InputError("A benchmark needs at least one row and one seed.")
    spec, seconds, pairs = options.pop("model", None), 0.0, 0
    if isinstance(source, MeasuredTable) and options.get("variables") is None:
        options["variables"] = source.file(VARIABLES)
    results, truths = [], []
    for done, seed in enumerate(seeds):
        sample = draw_sample(source, rows, seed, hide)
        rows = len(sample.table)
        progress(f"{source.name}, {rows:,} rows, {baseline or variant or spec or 'data alone'}", done, len(seeds))
        model, start = expert_for(model_in(source, spec), sample.true, seed), time.perf_counter()
        result, asked = run_entrant(sample, baseline, model=model, seed=seed, **options)
        seconds, pairs = seconds + time.perf_counter() - start, pairs + asked
        results.append(result)
        truths.append(sample.true)
    judged = [(result, true) for result, true in zip(results, truths, strict=True) if true is not None]
    experts = [result.expert for result in results if result.expert]
    return TableScore(
        network=source.name,
        rows=len(sample.table),
        method=results[0].method,
        expert=spec,
        samples=len(seeds),
        reliability=fmean(expert.reliability for expert in experts) if experts else None,
        pairs_asked=pairs / len(seeds),
        seconds=seconds / len(seeds),
        variant=variant,
        arrows=fmean(len(metrics.arrows(result.graph)) for result in results),
        prediction=_mean_scores([result.prediction.scores for result in results if result.prediction]),
        tiers=_means(metrics.tier_directions(_best_guess(result), sample.tiers) for result in results if sample.tiers),
        sid=None if hide else _mean_sid(judged),
        **(_against_edges(judged) if judged else {}),
    )


def _against_edges(runs: Sequence[tuple[Result, Graph]]) -> dict[str, Any]:
    """The fields of a score that need the reference's edges."""
    guesses = [metrics.compare(_best_guess(result), true) for result, true in runs]
    bands = calibration(
        claim
        for result, true in runs
        for claim in adjacency_claims(rated_pairs(result), [(edge.a, edge.b) for edge in true.edges])
    )
    return {
        "f1": fmean(guess["arrow_f1"] for guess in guesses),
        "f1_sd": pstdev(guess["arrow_f1"] for guess in guesses),
        "shd": fmean(guess["shd"] for guess in guesses),
        "link_f1": fmean(guess["adjacency_f1"] for guess in guesses),
        "graph": _means(metrics.compare(result.graph, true) for result, true in runs),
        "directions": _means(metrics.directions(_best_guess(result), true) for result, true in runs),
        "brier": fmean(brier_score(rated_pairs(result), true) for result, true in runs),
        "calibration": bands,
        "sure_links": surest(bands),
        "direction_calibration": calibration(
            claim for result, true in runs for claim in direction_claims(result.edges, metrics.arrows(true))
        ),
    }


def _mean_sid(runs: Sequence[tuple[Result, Graph]]) -> tuple[float, float] | None:
    """None if any sample lacks one, as with a cyclic reference, and where gadjid is not installed."""
    if not runs or find_spec("gadjid") is None:
        return None
    bounds = []
    for result, true in runs:
        acyclic = nx.is_directed_acyclic_graph(nx.DiGraph(list(metrics.true_arrows(true))))
        if not acyclic or result.dag is None or (pair := sid_bounds(result.graph, true)) is None:
            return None
        bounds.append(pair)
    return fmean(low for low, _ in bounds), fmean(high for _, high in bounds)


def _means(samples: Iterable[Mapping[str, float]]) -> dict[str, float]:
    listed = list(samples)
    return {name: fmean(measures[name] for measures in listed) for name in (listed[0] if listed else ())}


def _mean_scores(samples: Sequence[Mapping[str, Any]]) -> dict[str, float | None] | None:
    if not samples or not all(samples):
        return None
    by_name = {name: [scores[name] for scores in samples] for name in samples[0]}
    return {name: None if None in values else fmean(values) for name, values in by_name.items()}


def expert_for(spec: str | None, true: Graph | None, seed: int) -> str | SimulatedExpert | None:
    """`simulated:ACCURACY[:FALSE_ARROWS[:MISSES]]` becomes an expert on the true graph. Any other stays as it is."""
    if spec is None or spec.partition(":")[0] != "simulated":
        return spec
    try:
        numbers = [float(part) for part in spec.partition(":")[2].split(":", 2)]
    except ValueError:
        raise InputError(
            f"{spec!r} needs an accuracy from 0 to 1, as in simulated:0.8. The shares of false arrows and of missed "
            "edges may follow, as in simulated:0.9:0.15:0.15."
        ) from None
    if true is None:
        raise InputError("A simulated expert takes its answers from the reference's edges, and this one has none.")
    rates: dict[str, Any] = dict(zip(("accuracy", "false_arrows", "misses"), numbers, strict=False))
    confounded = [(edge.a, edge.b) for edge in true.edges if edge.mark == "<->"]
    return SimulatedExpert(metrics.true_arrows(true), confounded=confounded, seed=seed, **rates)


def _best_guess(result: Result) -> Graph:
    return result.graph if result.dag is None else Graph(result.graph.nodes, tuple(Edge(a, b) for a, b in result.dag))
