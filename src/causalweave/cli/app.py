"""The commands. Each imports what it needs when it runs, so that `--help` answers at once."""

import io
import json
import sys
from typing import Annotated, Any

import typer

from causalweave import __version__
from causalweave.cli.commands.bench import bench
from causalweave.cli.commands.export import export
from causalweave.cli.commands.finetune import finetune
from causalweave.cli.commands.queries import check, effect, what_if
from causalweave.cli.commands.results import report
from causalweave.cli.commands.review import review
from causalweave.cli.commands.study import history, undo, update
from causalweave.cli.flags import AsJson, DryRun, OutFolder, ResultPath, with_options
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


@app.callback(invoke_without_command=True)
def _root(version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False) -> None:
    if version:
        typer.echo(f"causalweave {__version__}")
        raise typer.Exit


@app.command()
@with_options(Options)
def discover(
    data: Annotated[
        str,
        typer.Argument(metavar="DATA", help="A CSV, TSV, Parquet or xlsx file, example:diabetes or example:asia."),
    ],
    *,
    out: OutFolder = None,
    as_json: AsJson = False,
    dry_run: DryRun = False,
    **options: Any,
) -> None:
    """Find a causal graph in one table."""
    from causalweave.cli.running import running
    from causalweave.cli.views import result as display
    from causalweave.cli.views.terminal import console
    from causalweave.methods import discovery
    from causalweave.methods import dry_run as planning
    from causalweave.output import writable_folder

    if dry_run:
        with running() as progress:
            plan = planning.dry_run(data, Options(**options), progress)
        return typer.echo(json.dumps(plan, indent=1)) if as_json else display.show_plan(console(), plan)
    with running() as progress:
        if out is not None:
            writable_folder(out)
        result = discovery.discover(data, progress=progress, **options)
        if out is not None:
            result.save(out)
    return display.present(result, out, as_json)


for _command in (update, history, undo, effect, what_if, report, check, export):
    app.command()(_command)


@app.command()
def explain(
    result: ResultPath,
    a: Annotated[str, typer.Argument(metavar="A", help="A column.")],
    b: Annotated[str, typer.Argument(metavar="B", help="Another column.")],
) -> None:
    """Say why two columns have an edge, or have none."""
    from causalweave.cli.running import open_result, running
    from causalweave.cli.views.terminal import console, printable

    with running():
        answer = open_result(result).explain(a, b)
    console().print(printable(answer))


@app.command()
def predict(
    result: ResultPath,
    data: Annotated[str, typer.Argument(metavar="DATA", help="New rows, with a column for each of the parents.")],
    keep: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="Copy this column, such as an ID; may be repeated.")
    ] = None,
) -> None:
    """Predict a result's target for new rows, as CSV."""
    from causalweave.cli.running import open_result, relaying_warnings, running
    from causalweave.output import frame_as_csv

    with relaying_warnings(), running():
        predicted = open_result(result).predict(data, keep=keep or ())
    typer.echo(frame_as_csv(predicted), nl=False)


app.command()(finetune)
app.add_typer(review, name="review")
app.command()(bench)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name that the terminal's encoding lacks must not lose a result
        sys.stdout.reconfigure(errors="backslashreplace")
    app(prog_name="causalweave")
