"""The command `bench`."""

import json
from collections.abc import Callable, Iterator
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
    from causalweave.bench.networks import Network
    from causalweave.bench.runner import Score
    from causalweave.bench.sequential.runner import RunScore


@with_options(
    Options,
    model="The expert, as for discover, or simulated:ACCURACY. Data alone is run beside it.",
    method="The method: weave, llm-cd, pc or fci; with --batches, weave or nlpscm.",
    seed="The first sample's seed.",
)
def bench(
    networks: Annotated[
        list[str],
        typer.Argument(metavar="NETWORK", help="Such as asia, child, alarm, insurance or ecoli70."),
    ],
    *,
    rows: Annotated[
        list[int] | None,
        typer.Option(metavar="N", min=5, help="Rows per sample, or per batch; may be repeated. Default: 1000."),
    ] = None,
    seeds: Annotated[int, typer.Option(metavar="N", min=1, help="The number of samples.")] = 5,
    hide: Annotated[int, typer.Option(metavar="N", min=0, help="Drop this many common causes from each sample.")] = 0,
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
            help="Also run pairwise, llm-bfs, llm-greedy, chatpc or all; with --batches, fci-cumulative, fci-vanilla, "
            "fci-iterative, fci-heuristics, pairwise-voting, triplet-voting, pag-pairwise, llm-first, ils-csl, "
            "bfs-correlations or all. May be repeated.",
        ),
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Spread the runs over the Dask cluster of this scheduler.")
    ] = None,
    as_json: AsJson = False,
    **options: Any,
) -> None:
    """Measure F1, SHD and calibration on known networks."""
    from causalweave.bench.cluster import run_all
    from causalweave.cli.batch_scores import show_batch_scores
    from causalweave.cli.scores import show_scores
    from causalweave.cli.terminal import console, running

    request = _Request(networks, rows or [1000], seeds, hide, ablations, sweep or [], baseline or [], options)
    with running() as progress:
        runs: list[Any] = _on_batches(request, batches, bias or 0.0) if batches else _at_once(request, bias)
        scores = run_all(runs, scheduler, progress)
    if as_json:
        key = "runs" if batches else "scores"
        typer.echo(json.dumps({"format": 1, key: [asdict(score) for score in scores]}, indent=1))
    else:
        (show_batch_scores if batches else show_scores)(console(), scores)
        if baseline and options["model"] and options["budget"] is not None:
            console().print("\n--budget caps the baselines too. A pair that they could not ask about has no answer.")


@dataclass(frozen=True)
class _Request:
    networks: list[str]
    rows: list[int]
    seeds: int
    hide: int
    ablations: bool
    sweeps: list[str]
    baselines: list[str]
    options: dict[str, Any]

    def cases(self) -> Iterator[tuple["Network", int, range]]:
        """Each network and number of rows, with the seeds."""
        from causalweave.bench.networks import load_network

        first = self.options["seed"]
        return product([load_network(name) for name in self.networks], self.rows, [range(first, first + self.seeds)])


def _at_once(request: _Request, bias: float | None) -> list[Callable[[Progress], "Score"]]:
    from causalweave.bench.runner import score_method
    from causalweave.bench.sequential.baselines import BATCH_BASELINES
    from causalweave.bench.variants import variants

    options = dict(request.options)
    needing = [f"--baseline {name}" for name in request.baselines if name in BATCH_BASELINES]
    needing += ["--method nlpscm"] * (options["method"] == "nlpscm") + ["--bias"] * (bias is not None)
    if needing:
        raise InputError(f"{needing[0]} is for a benchmark on batches. Add --batches, as in --batches 5.")
    Options(**options)
    del options["seed"]
    runs = variants(options, request.ablations, request.sweeps, request.baselines)
    return [partial(score_method, *case, hide=request.hide, **run) for case in request.cases() for run in runs]


def _on_batches(request: _Request, batches: int, bias: float) -> list[Callable[[Progress], "RunScore"]]:
    from causalweave.bench.sequential.runner import Design, score_run
    from causalweave.bench.sequential.variants import batch_variants

    runs = batch_variants(request.options, request.ablations, request.sweeps, request.baselines)
    return [
        partial(score_run, network, Design(batches, rows, bias, request.hide), seeds, run)
        for network, rows, seeds in request.cases()
        for run in runs
    ]
