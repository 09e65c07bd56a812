"""Feeds samples of a network to a study or a baseline batch by batch, and scores the graph after each."""

import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from statistics import fmean, pstdev

import pandas as pd

from causalweave.bench import metrics
from causalweave.bench.baselines.context import BaselineContext
from causalweave.bench.baselines.registry import BATCH_BASELINES
from causalweave.bench.runner import expert_for
from causalweave.bench.sequential.variants import POOLED, Run
from causalweave.bench.sid import sid_bounds, without_hidden_causes
from causalweave.bench.sources.networks import Network, choose_hidden, draw_batches, true_graph
from causalweave.errors import InputError
from causalweave.graph.graph import Graph
from causalweave.methods.discovery import discover
from causalweave.options import StudyOptions
from causalweave.progress import Progress, silent
from causalweave.study.study import Study


@dataclass(frozen=True)
class SamplingDesign:
    """How the batches of a sample are drawn."""

    batches: int
    rows: int
    """In each."""
    bias: float = 0.0
    hide: int = 0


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
    """Put during this batch. For weave they are pairs."""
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
    """This and the time are a sample's, over all of its batches."""
    seconds: float
    batches: list[BatchScore]


@dataclass(frozen=True)
class _Step:
    number: int
    graph: Graph
    questions: int
    dag: Sequence[tuple[str, str]] | None = None
    entropy: float | None = None


def score_run(
    network: Network, design: SamplingDesign, seeds: Sequence[int], run: Run, progress: Progress = silent
) -> SeriesScore:
    """One series of batches for each seed, the same for every run. The model may also be `simulated:ACCURACY`."""
    if design.batches < 1 or design.rows < 1 or not seeds:
        raise InputError("A benchmark needs at least one batch, one row and one seed.")
    spec, seconds, truths = run.options.model, 0.0, []
    stage = f"{network.name}, {design.rows:,} rows, {run.baseline or run.variant or spec or 'data alone'}"
    series: list[list[_Step]] = []
    for done, seed in enumerate(seeds):
        progress(stage, done * design.batches, len(seeds) * design.batches)
        hidden = choose_hidden(network, design.hide, seed)
        truths.append(true_graph(network, hidden))
        drawn = draw_batches(network, design.batches, design.rows, seed, design.bias)
        options = replace(run.options, model=expert_for(spec, truths[-1], seed), seed=seed)
        start = time.perf_counter()
        series.append([])
        for step in _steps(run, [batch.drop(columns=hidden) for batch in drawn], options):
            series[-1].append(step)
            progress(stage, done * design.batches + step.number, len(seeds) * design.batches)
        seconds += time.perf_counter() - start
    scores = [_score(steps, truths, sid=not design.hide) for steps in zip(*series, strict=True)]
    return SeriesScore(
        network=network.name,
        design=design,
        method=run.baseline or run.options.method,
        expert=spec,
        variant=run.variant,
        samples=len(seeds),
        questions=sum(score.questions for score in scores),
        seconds=seconds / len(seeds),
        batches=scores,
    )


def _steps(run: Run, batches: list[pd.DataFrame], options: StudyOptions) -> Iterator[_Step]:
    if run.baseline:
        return _baseline(run.baseline, batches, options)
    return (_pooled if run.variant == POOLED else _study)(batches, options)


def _study(batches: list[pd.DataFrame], options: StudyOptions) -> Iterator[_Step]:
    with tempfile.TemporaryDirectory(prefix="causalweave-") as folder:
        study, before = Study(folder, **vars(options)), 0
        for number, batch in enumerate(batches, start=1):
            result = study.update(batch)
            questions = sum(kept.questions for kept in result.batches)  # a study ignores rows that it has had before
            yield _Step(number, result.graph, questions - before, result.dag, result.batches[-1].entropy)
            before = questions


def _pooled(batches: list[pd.DataFrame], options: StudyOptions) -> Iterator[_Step]:
    """After the last batch only, with the budget of them all."""
    budget = None if options.budget is None else options.budget * len(batches)
    result = discover(pd.concat(batches, ignore_index=True), **vars(replace(options.shared(), budget=budget)))
    yield _Step(len(batches), result.graph, result.expert.pairs_asked if result.expert else 0, result.dag)


def _baseline(name: str, batches: list[pd.DataFrame], options: StudyOptions) -> Iterator[_Step]:
    trial, before = BaselineContext(batches, options.shared()), 0
    for number, graph in enumerate(BATCH_BASELINES[name](trial), start=1):
        yield _Step(number, graph, trial.questions - before)
        before = trial.questions


def _score(steps: Sequence[_Step], truths: Sequence[Graph], sid: bool) -> BatchScore:
    """One batch of every sample. A measure that any sample lacks is None."""
    cases = list(zip(steps, truths, strict=True))
    shown = [metrics.compare(step.graph, true) for step, true in cases]
    bounds = [pair for step, true in cases if sid and (pair := _sid(step.graph, true))]
    dags = [metrics.arrow_accuracy(step.dag, metrics.arrows(true)).f1 for step, true in cases if step.dag is not None]
    entropies = [step.entropy for step in steps if step.entropy is not None]
    return BatchScore(
        number=steps[0].number,
        f1=fmean(measures["arrow_f1"] for measures in shown),
        f1_sd=pstdev(measures["arrow_f1"] for measures in shown),
        dag_f1=fmean(dags) if len(dags) == len(steps) else None,
        graph={name: fmean(measures[name] for measures in shown) for name in shown[0]},
        sid=(fmean(low for low, _ in bounds), fmean(high for _, high in bounds)) if len(bounds) == len(steps) else None,
        questions=fmean(step.questions for step in steps),
        entropy=fmean(entropies) if len(entropies) == len(steps) else None,
    )


@lru_cache(maxsize=32)
def _sid(graph: Graph, true: Graph) -> tuple[int, int] | None:
    """Remembered, since many runs keep their graph from batch to batch."""
    return sid_bounds(without_hidden_causes(graph), true)
