"""The command `bench`."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import partial
from itertools import product
from typing import TYPE_CHECKING, Annotated, Any

import typer

from causalweave.cli.flags import AsJson, with_options
from causalweave.errors import InputError
from causalweave.options import Options
from causalweave.progress import Progress

if TYPE_CHECKING:
    from causalweave.bench.runner import TableScore
    from causalweave.bench.scores import AverageScore
    from causalweave.bench.sequential.runner import SeriesScore
    from causalweave.bench.sources.networks import Network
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
    from causalweave.bench.sources.samples import open_sources
    from causalweave.cli.running import running
    from causalweave.cli.views.bench import show_batch_scores, show_scores
    from causalweave.cli.views.terminal import console, printable

    with running() as progress:
        sources, left_out = open_sources(names, options["model"])
        request = _Request(
            sources, [*rows] if rows else [None], seeds, hide, ablations, sweep or [], baseline or [], options
        )
        runs: list[Any] = _on_batches(request, batches, bias or 0.0) if batches else _at_once(request, bias)
        scores = run_all(runs, scheduler, progress)
    means = [] if batches else _means(request, scores)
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


@dataclass(frozen=True)
class _Request:
    sources: list["Source"]
    rows: list[int | None]
    seeds: int | None
    hide: int
    ablations: bool
    sweeps: list[str]
    baselines: list[str]
    options: dict[str, Any]

    def seeds_for(self, source: "Source", rows: int | None) -> range:
        """One is enough where every seed would have the same rows and the same answers."""
        from causalweave.bench.sources.measured_tables import MeasuredTable

        same = (
            isinstance(source, MeasuredTable)
            and rows is None
            and not (self.options["model"] or "").startswith("simulated")
        )
        return range(self.options["seed"], self.options["seed"] + (self.seeds or (1 if same else SEEDS)))

    def networks(self, flag: str) -> list["Network"]:
        """The sources, for a flag that applies only to networks."""
        from causalweave.bench.sources.networks import Network

        if others := [source.name for source in self.sources if not isinstance(source, Network)]:
            raise InputError(f"{flag} needs a network to sample, and {others[0]} is a table. Leave out {flag}.")
        return [source for source in self.sources if isinstance(source, Network)]


def _at_once(request: _Request, bias: float | None) -> list[Callable[[Progress], "TableScore"]]:
    from causalweave.bench.baselines.registry import BATCH_BASELINES
    from causalweave.bench.runner import score_method
    from causalweave.bench.variants import variants

    needing = [f"--baseline {name}" for name in request.baselines if name in BATCH_BASELINES]
    if needing := needing + ["--bias"] * (bias is not None):
        raise InputError(f"{needing[0]} is for a benchmark on batches. Add --batches, as in --batches 5.")
    runs = variants(request.options, request.ablations, request.sweeps, request.baselines)
    unseeded = [{name: value for name, value in run.items() if name != "seed"} for run in runs]
    return [
        partial(score_method, source, rows, request.seeds_for(source, rows), hide=request.hide, **run)
        for source in (request.networks("--hide") if request.hide else request.sources)
        for rows, run in product(request.rows, unseeded)
    ]


def _means(request: _Request, scores: list["TableScore"]) -> list["AverageScore"]:
    """The scores come source by source, and each source has the same runs for each number of rows."""
    from causalweave.bench.scores import mean_score

    each = len(scores) // len(request.sources)
    means = (mean_score(scores[at::each], request.rows[at * len(request.rows) // each]) for at in range(each))
    return [mean for mean in means if mean]


def _on_batches(request: _Request, batches: int, bias: float) -> list[Callable[[Progress], "SeriesScore"]]:
    from causalweave.bench.sequential.runner import SamplingDesign, score_run
    from causalweave.bench.sequential.variants import batch_variants
    from causalweave.bench.sources.samples import ROWS

    runs = batch_variants(request.options, request.ablations, request.sweeps, request.baselines)
    return [
        partial(
            score_run,
            network,
            SamplingDesign(batches, rows or ROWS, bias, request.hide),
            request.seeds_for(network, rows),
            run,
        )
        for network, rows, run in product(request.networks("--batches"), request.rows, runs)
    ]
