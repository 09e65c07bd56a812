"""What surrounds a command's work: opening its RESULT, progress, warnings, Ctrl-C, errors and the exit status."""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import typer

from causalweave.cli.interruption import interruptible
from causalweave.cli.progress_display import ProgressDisplay
from causalweave.cli.views.terminal import console, printable, show_warnings_on_stderr
from causalweave.errors import CausalweaveError, InputError, OutOfMemoryError
from causalweave.progress import Progress

if TYPE_CHECKING:
    from causalweave.result.result import Result


def open_result(path: str) -> "Result":
    """Open a result.json or its folder, or the latest result in a study's folder."""
    from causalweave.result.result import Result
    from causalweave.study.store import holds_study
    from causalweave.study.study import Study

    return Study(path).result() if holds_study(path) else Result.load(path)


def open_graph(path: str, data: str) -> "Result":
    """As `open_result`, or the user's own graph file over the columns of `data`."""
    from causalweave.queries.own_graph import as_result, is_graph_file

    return as_result(path, data) if is_graph_file(path) else open_result(path)


@contextmanager
def relaying_warnings() -> Iterator[None]:
    """Print each distinct warning on standard error once the work is done, without Python's file and line."""
    with warnings.catch_warnings(record=True, action="always", category=UserWarning) as caught:
        yield
    show_warnings_on_stderr(warning.message for warning in caught)


@contextmanager
def running(
    stopping: str = "Stopping. Any replies that a language model is still sending are cached first.",
) -> Iterator[Progress]:
    """Show progress on standard error, and turn an error into its message and an exit status.

    `stopping` is printed on Ctrl-C.
    """
    errors = console(stderr=True)
    display = ProgressDisplay(errors)
    if not errors.is_terminal:
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")

    def announce(at_once: bool) -> None:
        display.stop()
        errors.print("Stopped." if at_once else f"{stopping} Press Ctrl-C again to quit at once.")

    try:
        with interruptible(announce), display:
            yield display.report
    except CausalweaveError as error:
        errors.print(f"Error: {printable(error)}", style="red")
        raise typer.Exit(2 if isinstance(error, InputError) else 1) from None
    except MemoryError:
        errors.print(f"Error: {OutOfMemoryError()}", style="red")
        raise typer.Exit(1) from None
