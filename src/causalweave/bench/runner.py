"""Runs a method or a baseline on samples, batch by batch, and scores it. A table is a sample of one batch."""

import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from causalweave.bench.baselines.context import BaselineContext
from causalweave.bench.baselines.in_batches import BATCH_BASELINES
from causalweave.bench.baselines.one_table import run_baseline
from causalweave.bench.metrics import true_arrows
from causalweave.bench.runs import Run
from causalweave.bench.scores import RunOutcome, SeriesScore, TableScore, series_score, table_score
from causalweave.bench.sources.measured_tables import VARIABLES, MeasuredTable
from causalweave.bench.sources.samples import BenchmarkSample, SamplingDesign, Source, draw_sample, model_in
from causalweave.errors import InputError
from causalweave.expert.simulated import SimulatedExpert
from causalweave.graph.graph import Graph
from causalweave.methods.discovery import discover
from causalweave.options import QUESTIONS_PER_VARIABLE, StudyOptions
from causalweave.progress import Progress, silent
from causalweave.study.study import Study

_BUDGET_BATCHES = 6
"""A study that gets a whole table as one batch has the questions of this many, unless a budget is given."""


def score_run(
    source: Source, design: SamplingDesign, seeds: Sequence[int], run: Run, progress: Progress = silent
) -> TableScore | SeriesScore:
    """Score a run on one sample for each seed. Every run gets the same samples from the same seeds."""
    if not seeds or any(count is not None and count < 1 for count in (design.batches, design.rows)):
        raise InputError("A benchmark needs at least one batch, one row and one seed.")
    options, spec, batches = run.options, run.options.get("model"), design.batches or 1
    if isinstance(source, MeasuredTable) and options.get("variables") is None:
        options = options | {"variables": source.file(VARIABLES)}
    series, seconds = list[list[RunOutcome]](), 0.0
    for done, seed in enumerate(seeds):
        sample = draw_sample(source, design, seed)
        rows = len(sample.batches[0])
        stage = f"{source.name}, {rows:,} rows, {run.baseline or run.variant or spec or 'data alone'}"
        progress(stage, done * batches, len(seeds) * batches)
        seeded = options | {"model": expert_for(model_in(source, spec), sample.true, seed), "seed": seed}
        series.append([])
        start = time.perf_counter()
        for outcome in run_on(sample, replace(run, options=seeded), batched=bool(design.batches)):
            series[-1].append(outcome)
            progress(stage, done * batches + outcome.number, len(seeds) * batches)
        seconds += time.perf_counter() - start
    about: dict[str, Any] = {"network": source.name, "method": run.traits.name, "expert": spec, "variant": run.variant}
    about |= {"samples": len(seeds), "seconds": seconds / len(seeds)}
    if design.batches:
        return series_score(series, replace(design, rows=rows), **about)
    return table_score([outcome for (outcome,) in series], sample.tiers, with_sid=not design.hide, rows=rows, **about)


def run_on(sample: BenchmarkSample, run: Run, batched: bool = False) -> Iterator[RunOutcome]:
    """What a run finds after each batch of a sample. `discover` takes all rows at once, with all batches' budget."""
    last, options = len(sample.batches), run.options
    if run.baseline in BATCH_BASELINES:
        context, before = BaselineContext(sample.batches, StudyOptions(**run.study_options(run.baseline)).shared()), 0
        for number, graph in enumerate(BATCH_BASELINES[run.baseline](context), start=1):
            yield RunOutcome(number, graph, sample.true, context.questions - before)
            before = context.questions
    elif run.baseline:
        result, asked = run_baseline(run.baseline, sample.table, **options)
        yield RunOutcome(last, result.graph, sample.true, asked, result)
    elif run.needs_study(batched):
        options = run.study_options(run.traits.name)
        if not batched and options.get("budget") is None:
            options["budget"] = _BUDGET_BATCHES * QUESTIONS_PER_VARIABLE * sample.table.shape[1]
        yield from _run_study(sample, options)
    else:
        if options.get("budget"):
            run = replace(run, options=options | {"budget": options["budget"] * last})
        result = discover(sample.table, **run.table_options(sample.outcome))
        yield RunOutcome(last, result.graph, sample.true, result.expert.pairs_asked if result.expert else 0, result)


def _run_study(sample: BenchmarkSample, options: dict[str, Any]) -> Iterator[RunOutcome]:
    with tempfile.TemporaryDirectory(prefix="causalweave-") as folder:
        study, before = Study(folder, **options), 0
        for number, batch in enumerate(sample.batches, start=1):
            result = study.update(batch)
            questions = sum(kept.questions for kept in result.batches)  # a study ignores a duplicate batch
            yield RunOutcome(number, result.graph, sample.true, questions - before, result)
            before = questions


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
    return SimulatedExpert(true_arrows(true), confounded=confounded, seed=seed, **rates)
