"""Runs a method on samples of a network, with and without an expert, and scores it."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean, pstdev
from typing import Any

from causalweave.bench import metrics
from causalweave.bench.baselines import run_baseline
from causalweave.bench.calibration import Band, adjacency_claims, calibration, direction_claims
from causalweave.bench.hiding import choose_hidden, true_graph
from causalweave.bench.networks import Network
from causalweave.bench.sid import sid_bounds
from causalweave.errors import InputError
from causalweave.expert.simulated import SimulatedExpert
from causalweave.graph.graph import Edge, Graph
from causalweave.methods.discovery import discover
from causalweave.methods.result import Result
from causalweave.progress import Progress, silent


@dataclass(frozen=True)
class Score:
    """Means over the samples, except the calibration bands, which pool their edges."""

    network: str
    rows: int
    method: str
    expert: str | None
    samples: int
    f1: float
    """This and the next two are of `dag`, or of the graph where it is a PAG."""
    f1_sd: float
    shd: float
    graph: dict[str, float]
    """The measures of the graph as it is shown, open marks and all."""
    sid: tuple[float, float] | None
    reliability: float | None
    pairs_asked: float
    seconds: float
    calibration: list[Band]
    direction_calibration: list[Band]
    variant: str = ""
    """The ablation or the swept value, if any."""
    arrows: float = 0.0
    """The `-->` edges shown."""
    prediction: dict[str, float | None] | None = None
    """The target's scores on held-out rows. One that any sample lacks is None."""


def score_method(
    network: Network,
    rows: int,
    seeds: Sequence[int],
    progress: Progress = silent,
    hide: int = 0,
    *,
    baseline: str | None = None,
    variant: str = "",
    **options: Any,
) -> Score:
    """One sample per seed, each without `hide` common causes.

    `options` are those of `discover`, whose `model` may also be `simulated:ACCURACY`. A `baseline` runs in place
    of their method.
    """
    if rows < 1 or not seeds:
        raise InputError("A benchmark needs at least one row and one seed.")
    spec, seconds, pairs = options.pop("model", None), 0.0, 0
    runs: list[tuple[Result, Graph]] = []
    for done, seed in enumerate(seeds):
        progress(f"{network.name}, {rows:,} rows, {baseline or variant or spec or 'data alone'}", done, len(seeds))
        hidden = choose_hidden(network, hide, seed)
        true, sample = true_graph(network, hidden), network.sample(rows, seed).drop(columns=hidden)
        start = time.perf_counter()
        result, asked = _run(sample, baseline, model=expert_for(spec, true, seed), seed=seed, **options)
        seconds, pairs = seconds + time.perf_counter() - start, pairs + asked
        runs.append((result, true))
    guesses = [metrics.compare(_best_guess(result), true) for result, true in runs]
    shown = [metrics.compare(result.graph, true) for result, true in runs]
    bounds = [] if hide else [sid_bounds(result.graph, true) for result, true in runs if result.dag is not None]
    low, high = ([pair[end] for pair in bounds if pair] for end in range(2))
    experts = [result.expert for result, _ in runs if result.expert]
    return Score(
        network=network.name,
        rows=rows,
        method=runs[0][0].method,
        expert=spec,
        samples=len(seeds),
        f1=fmean(guess["arrow_f1"] for guess in guesses),
        f1_sd=pstdev(guess["arrow_f1"] for guess in guesses),
        shd=fmean(guess["shd"] for guess in guesses),
        graph={name: fmean(measures[name] for measures in shown) for name in shown[0]},
        sid=(fmean(low), fmean(high)) if len(low) == len(seeds) else None,
        reliability=fmean(expert.reliability for expert in experts) if experts else None,
        pairs_asked=pairs / len(seeds),
        seconds=seconds / len(seeds),
        calibration=calibration(
            claim
            for result, true in runs
            for claim in adjacency_claims(result.edges + result.doubtful, [(edge.a, edge.b) for edge in true.edges])
        ),
        direction_calibration=calibration(
            claim for result, true in runs for claim in direction_claims(result.edges, metrics.arrows(true))
        ),
        variant=variant,
        arrows=fmean(len(metrics.arrows(result.graph)) for result, _ in runs),
        prediction=_mean_scores([result.prediction.scores for result, _ in runs if result.prediction]),
    )


def _run(sample: Any, baseline: str | None, **options: Any) -> tuple[Result, int]:
    if baseline:
        return run_baseline(baseline, sample, **options)
    result = discover(sample, **options)
    return result, result.expert.pairs_asked if result.expert else 0


def _mean_scores(samples: Sequence[Mapping[str, Any]]) -> dict[str, float | None] | None:
    if not samples or not all(samples):
        return None
    by_name = {name: [scores[name] for scores in samples] for name in samples[0]}
    return {name: None if None in values else fmean(values) for name, values in by_name.items()}


def expert_for(spec: str | None, true: Graph, seed: int) -> str | SimulatedExpert | None:
    """`simulated:ACCURACY[:FALSE_ARROWS]` becomes an expert on the true graph, and any other model stays as it is."""
    if spec is None or spec.partition(":")[0] != "simulated":
        return spec
    try:
        accuracy, *false_arrows = map(float, spec.partition(":")[2].split(":", 1))
    except ValueError:
        raise InputError(f"{spec!r} needs an accuracy from 0 to 1, as in simulated:0.8.") from None
    share: dict[str, Any] = {"false_arrows": false_arrows[0]} if false_arrows else {}
    confounded = [(edge.a, edge.b) for edge in true.edges if edge.mark == "<->"]
    return SimulatedExpert(metrics.arrows(true), accuracy=accuracy, confounded=confounded, seed=seed, **share)


def _best_guess(result: Result) -> Graph:
    return result.graph if result.dag is None else Graph(result.graph.nodes, tuple(Edge(a, b) for a, b in result.dag))
