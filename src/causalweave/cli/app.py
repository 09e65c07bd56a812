"""The `causalweave` program: its commands, in the order in which `--help` lists them."""

import gc
import io
import os
import sys
from typing import Annotated

import typer

from causalweave import __version__
from causalweave.cli.commands.bench import bench
from causalweave.cli.commands.compare import compare
from causalweave.cli.commands.discovery import discover, history, undo, update
from causalweave.cli.commands.export import export
from causalweave.cli.commands.finetune import finetune
from causalweave.cli.commands.queries import check, effect, what_if
from causalweave.cli.commands.questions import knowledge, questions, variables
from causalweave.cli.commands.results import explain, predict, report
from causalweave.cli.commands.review import review
from causalweave.cli.interruption import INTERRUPTED

_OBJECTS_PER_COLLECTION = 500_000
"""Imports make many objects and little garbage. At Python's usual rate, collecting takes a fifth of a short run."""

app = typer.Typer(
    help="Causal discovery from a table plus a language model's knowledge.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    # A rich traceback would show local variables, which may hold a key.
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for _command in (
    discover,
    questions,
    variables,
    knowledge,
    update,
    history,
    undo,
    effect,
    what_if,
    report,
    compare,
    check,
    export,
    explain,
    predict,
):
    app.command()(_command)
app.command()(finetune)
app.command()(bench)
app.add_typer(review, name="review")


@app.callback(invoke_without_command=True)
def _root(version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False) -> None:
    if version:
        typer.echo(f"causalweave {__version__}")
        raise typer.Exit


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name that the terminal's encoding lacks must not lose a result
        sys.stdout.reconfigure(errors="backslashreplace")
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    try:
        app(prog_name="causalweave")
    except SystemExit as stop:
        if stop.code == INTERRUPTED:  # Python would wait for the kernels that other threads still run
            sys.stdout.flush()
            os._exit(INTERRUPTED)
        gc.freeze()  # spares the collections at exit
        raise
