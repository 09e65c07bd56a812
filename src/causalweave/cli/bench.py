"""The command `bench`."""

import json
from typing import Annotated, Any

import typer

from causalweave.cli.flags import AsJson, with_options
from causalweave.options import Options


@with_options(
    Options,
    model="The expert, as for discover, or simulated:ACCURACY. Data alone is always run beside it.",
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
        typer.Option(metavar="N", min=5, help="Rows per sample; may be repeated. Default: 1000."),
    ] = None,
    seeds: Annotated[int, typer.Option(metavar="N", min=1, help="The number of samples.")] = 5,
    hide: Annotated[int, typer.Option(metavar="N", min=0, help="Drop this many common causes from each sample.")] = 0,
    ablations: Annotated[bool, typer.Option("--ablations", help="Also run LLM-CD's five ablations.")] = False,
    sweep: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=A,B",
            help="Also run these values of alpha, sigma, omega, temperature or verb; may be repeated.",
        ),
    ] = None,
    baseline: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Also run pairwise, llm-bfs, llm-greedy, chatpc or all; may be repeated."),
    ] = None,
    as_json: AsJson = False,
    **options: Any,
) -> None:
    """Measure F1, SHD and calibration on known networks."""
    from dataclasses import asdict

    from causalweave.bench.networks import load_network
    from causalweave.bench.runner import score_method
    from causalweave.bench.variants import variants
    from causalweave.cli.scores import show_scores
    from causalweave.cli.terminal import console, running

    with running() as progress:
        first = Options(**options).seed
        del options["seed"]
        runs = variants(options, ablations, sweep or (), baseline or ())
        scores = [
            score_method(network, size, range(first, first + seeds), progress, hide, **run)
            for network in [load_network(name) for name in networks]
            for size in rows or [1000]
            for run in runs
        ]
    if as_json:
        typer.echo(json.dumps({"format": 1, "scores": [asdict(score) for score in scores]}, indent=1))
    else:
        show_scores(console(), scores)
        if baseline and options["budget"] is not None:
            console().print("\n--budget caps the baselines too. A pair that they could not ask about has no answer.")
