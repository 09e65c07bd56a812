"""Runs a method on samples of a network, with and without an expert, and scores it."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, pstdev
from typing import Any

from causalweave.bench import metrics
from causalweave.bench.networks import Network
from causalweave.errors import InputError
from causalweave.expert.simulated import SimulatedExpert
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
    f1_sd: float
    shd: float
    reliability: float | None
    pairs_asked: float
    seconds: float
    calibration: list[metrics.Band]
    direction_calibration: list[metrics.Band]


def score_method(
    network: Network, rows: int, seeds: Sequence[int], progress: Progress = silent, **options: Any
) -> Score:
    """One sample per seed. `options` are those of `discover`, whose `model` may also be `simulated:ACCURACY`."""
    if rows < 1 or not seeds:
        raise InputError("A benchmark needs at least one row and one seed.")
    spec, true = options.pop("model", None), network.edges
    results: list[Result] = []
    seconds = 0.0
    for done, seed in enumerate(seeds):
        progress(f"{network.name}, {rows:,} rows, {spec or 'data alone'}", done, len(seeds))
        sample, start = network.sample(rows, seed), time.perf_counter()
        results.append(discover(sample, model=_model(spec, network, seed), seed=seed, **options))
        seconds += time.perf_counter() - start
    scores = [metrics.f1(result.dag or (), true) for result in results]
    experts = [result.expert for result in results if result.expert]
    shown = [edge for result in results for edge in result.edges]
    doubtful = [edge for result in results for edge in result.doubtful]
    return Score(
        network=network.name,
        rows=rows,
        method=results[0].method,
        expert=spec,
        samples=len(seeds),
        f1=fmean(scores),
        f1_sd=pstdev(scores),
        shd=fmean(metrics.shd(result.dag or (), true) for result in results),
        reliability=fmean(expert.reliability for expert in experts) if experts else None,
        pairs_asked=sum(expert.pairs_asked for expert in experts) / len(seeds),
        seconds=seconds / len(seeds),
        calibration=metrics.calibration(metrics.adjacency_claims(shown + doubtful, true)),
        direction_calibration=metrics.calibration(metrics.direction_claims(shown, true)),
    )


def _model(spec: str | None, network: Network, seed: int) -> str | SimulatedExpert | None:
    if spec is None or spec.partition(":")[0] != "simulated":
        return spec
    try:
        accuracy, *false_arrows = map(float, spec.partition(":")[2].split(":", 1))
    except ValueError:
        raise InputError(f"{spec!r} needs an accuracy from 0 to 1, as in simulated:0.8.") from None
    share = {"false_arrows": false_arrows[0]} if false_arrows else {}
    return SimulatedExpert(network.edges, accuracy=accuracy, seed=seed, **share)
