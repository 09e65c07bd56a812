"""The commands. Each imports what it needs when it runs, so that `--help` answers at once."""

import io
import json
import sys
from typing import Annotated, Any

import typer

from causalweave import __version__
from causalweave.cli.flags import with_options
from causalweave.options import Options

app = typer.Typer(
    help="Causal discovery from a table plus a language model's knowledge.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    # A rich traceback would show local variables, which may hold a key.
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, and nothing else, on standard output.")]


@app.callback(invoke_without_command=True)
def _root(version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False) -> None:
    if version:
        typer.echo(f"causalweave {__version__}")
        raise typer.Exit


@app.command()
@with_options()
def discover(
    data: Annotated[
        str,
        typer.Argument(metavar="DATA", help="A CSV, TSV, Parquet or xlsx file, example:diabetes or example:asia."),
    ],
    *,
    out: Annotated[str | None, typer.Option(metavar="DIR", help="Write result.json and edges.csv here.")] = None,
    as_json: AsJson = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show the questions and their number; send nothing.")
    ] = False,
    **options: Any,
) -> None:
    """Find a causal graph in one table."""
    from causalweave.cli import display
    from causalweave.cli.terminal import console, printable, running
    from causalweave.methods import discovery
    from causalweave.methods.result import writable_folder

    if dry_run:
        with running() as progress:
            plan = discovery.dry_run(data, Options(**options), progress)
        return typer.echo(json.dumps(plan, indent=1)) if as_json else display.show_plan(console(), plan)
    with running() as progress:
        if out is not None:
            writable_folder(out)
        result = discovery.discover(data, progress=progress, **options)
        if out is not None:
            result.save(out)
    if as_json:
        return typer.echo(json.dumps(result.to_dict(), indent=1))
    display.show_result(console(), result)
    if out is not None:
        console().print(printable(f"Wrote result.json and edges.csv to {out}."))
    return None


@app.command()
def explain(
    result: Annotated[str, typer.Argument(metavar="RESULT", help="A result.json, or the folder that holds one.")],
    a: Annotated[str, typer.Argument(metavar="A", help="A column.")],
    b: Annotated[str, typer.Argument(metavar="B", help="Another column.")],
) -> None:
    """Say why two columns have an edge, or have none."""
    from causalweave.cli.terminal import console, printable, running
    from causalweave.methods.result import Result

    with running():
        answer = Result.load(result).explain(a, b)
    console().print(printable(answer))


@app.command()
@with_options(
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
    as_json: AsJson = False,
    **options: Any,
) -> None:
    """Measure F1, SHD and calibration on known networks."""
    from dataclasses import asdict

    from causalweave.bench.networks import load_network
    from causalweave.bench.runner import score_method
    from causalweave.cli.scores import show_scores
    from causalweave.cli.terminal import console, running

    with running() as progress:
        first = Options(**options).seed
        del options["seed"]
        runs = [options, options | {"model": None, "base_url": None}] if options["model"] else [options]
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


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name that the terminal's encoding lacks must not lose a result
        sys.stdout.reconfigure(errors="backslashreplace")
    app(prog_name="causalweave")
