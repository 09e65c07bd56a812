"""The command `bench`."""

import json
from dataclasses import asdict
from functools import partial
from itertools import product
from typing import TYPE_CHECKING, Annotated, Any

import typer

from causalweave.cli.flags import AsJson, with_options
from causalweave.errors import InputError
from causalweave.options import Options

if TYPE_CHECKING:
    from causalweave.bench.sources.samples import Source

SEEDS = 5


@with_options(
    Options,
    model="The expert, as for discover, or simulated:ACCURACY[:FALSE_ARROWS[:MISSES]]. "
    "table:FILE is looked for in each table's folder first. Data alone is run beside it.",
    method="The method: weave, llm-cd, nlpscm, pc or fci; with --batches, weave or nlpscm.",
    seed="The first sample's seed.",
)
def bench(
    names: Annotated[
        list[str],
        typer.Argument(
            metavar="SOURCE",
            help="A network such as asia, child, alarm or ecoli70; simulated:FLAW, or simulated for every flaw; "
            "or a measured table's folder, or a folder of those.",
        ),
    ],
    *,
    rows: Annotated[
        list[int] | None,
        typer.Option(
            metavar="N",
            min=5,
            help="Rows per sample, or per batch; may be repeated. Default: 1000, or all of a folder's.",
        ),
    ] = None,
    seeds: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            min=1,
            help=f"The number of samples. Default: {SEEDS}, or 1 for all of a folder's rows with no simulated expert.",
        ),
    ] = None,
    hide: Annotated[int, typer.Option(metavar="N", min=0, help="Drop this many of a network's common causes.")] = 0,
    batches: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Feed each sample to a study in this many batches.")
    ] = None,
    bias: Annotated[
        float | None,
        typer.Option(metavar="B", min=0, help="With --batches: the strength of each one's selection bias."),
    ] = None,
    ablations: Annotated[bool, typer.Option("--ablations", help="Also run LLM-CD's or NLPSCM's ablations.")] = False,
    sweep: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=A,B",
            help="Also run these values of alpha, sigma, omega, temperature or verb; with --batches, of alpha, budget, "
            "selection, threshold, min-count, balance, weights (as 1:1:1) or confounder-budget. May be repeated.",
        ),
    ] = None,
    baseline: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="Also run model-arrows, pairwise, pc-then-obey, llm-bfs, llm-greedy, chatpc or all; with --batches, "
            "fci-cumulative, fci-vanilla, fci-iterative, fci-heuristics, pairwise-voting, triplet-voting, "
            "pag-pairwise, llm-first, ils-csl, bfs-correlations or all. May be repeated.",
        ),
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Spread the runs over the Dask cluster of this scheduler.")
    ] = None,
    as_json: AsJson = False,
    **options: Any,
) -> None:
    """Measure F1, SHD and calibration where the true graph is known."""
    from causalweave.bench.cluster import run_all
    from causalweave.bench.runner import score_run
    from causalweave.bench.runs import batch_runs, table_runs
    from causalweave.bench.scores import mean_score
    from causalweave.bench.sources.samples import SamplingDesign, open_sources
    from causalweave.cli.running import running
    from causalweave.cli.views.bench import show_batch_scores, show_scores
    from causalweave.cli.views.terminal import console, printable

    with running() as progress:
        sources, left_out = open_sources(names, options["model"])
        if bias is not None and not batches:
            raise InputError("--bias is for a benchmark on batches. Add --batches, as in --batches 5.")
        runs = (batch_runs if batches else table_runs)(options, ablations, sweep or (), baseline or ())
        if batches or hide:
            _require_networks(sources, "--batches" if batches else "--hide")
        sizes: list[int | None] = [*rows] if rows else [None]
        cases = list(product((SamplingDesign(batches, size, bias or 0.0, hide) for size in sizes), runs))
        tasks = [
            partial(score_run, source, design, _seeds(source, design.rows, seeds, options), run)
            for source, (design, run) in product(sources, cases)
        ]
        scores: list[Any] = run_all(tasks, scheduler, progress)
    by_case = () if batches else (mean_score(scores[at :: len(cases)], x.rows) for at, (x, _) in enumerate(cases))
    means = [mean for mean in by_case if mean]
    if as_json:
        found = {"runs": scores} if batches else {"scores": scores, "means": means, "left_out": left_out}
        typer.echo(json.dumps({"format": 1, **found}, indent=1, default=asdict))
        return
    if batches:
        show_batch_scores(console(), scores)
    else:
        show_scores(console(), scores, means)
    if baseline and options["model"] and options["budget"] is not None:
        console().print("\n--budget caps the baselines too. A pair that they could not ask about has no answer.")
    if left_out:
        console().print("\nLeft out", style="bold")
        console().print("\n".join(map(printable, left_out)))


def _seeds(source: "Source", rows: int | None, count: int | None, options: dict[str, Any]) -> range:
    """By default there is one sample where every seed would have the same rows and the same answers."""
    from causalweave.bench.sources.measured_tables import MeasuredTable

    same = isinstance(source, MeasuredTable) and rows is None and not (options["model"] or "").startswith("simulated")
    return range(options["seed"], options["seed"] + (count or (1 if same else SEEDS)))


def _require_networks(sources: list["Source"], flag: str) -> None:
    from causalweave.bench.sources.networks import Network

    if tables := [source.name for source in sources if not isinstance(source, Network)]:
        raise InputError(f"{flag} needs a network to sample, and {tables[0]} is a table. Leave out {flag}.")
