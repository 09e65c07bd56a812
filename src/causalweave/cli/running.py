"""What surrounds a command's work: opening its RESULT, progress, warnings, Ctrl-C, errors and the exit status."""

import os
import signal
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import typer
from rich import progress as bars

from causalweave.cli.views.terminal import console, printable, show_warnings_on_stderr
from causalweave.errors import CausalweaveError, InputError
from causalweave.progress import Progress

if TYPE_CHECKING:
    from causalweave.result.result import Result

_LOG_SECONDS = 30
"""Where there is no terminal for a bar, a long stage writes a line this often."""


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
def running(stopping: str = "Stopping once any pending model replies are cached.") -> Iterator[Progress]:
    """Show progress on standard error, and turn an error into its message and an exit status.

    `stopping` is printed on Ctrl-C.
    """
    errors = console(stderr=True)
    bar = bars.Progress(
        bars.SpinnerColumn(),
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.TaskProgressColumn(),
        bars.TimeElapsedColumn(),
        console=errors,
        transient=True,
        redirect_stdout=False,
        disable=not errors.is_terminal,
    )
    task, shown, started = bar.add_task("Reading", total=None), "", 0.0
    if not errors.is_terminal:
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")

    def report(stage: str, done: int, total: int | None) -> None:
        nonlocal task, shown, started
        if stage != shown:
            bar.remove_task(task)
            task, shown = bar.add_task(printable(stage), total=total), stage
            started = time.monotonic()
            if not errors.is_terminal:
                errors.print(f"{printable(stage)}...")
        elif total and not errors.is_terminal and time.monotonic() - started > _LOG_SECONDS:
            started = time.monotonic()
            errors.print(f"{printable(stage)}: {done:,} of {total:,}")
        bar.update(task, completed=done, total=total)

    def interrupt(*_: object) -> None:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        bar.stop()
        errors.print(f"{stopping} Press Ctrl-C again to quit at once.")
        raise KeyboardInterrupt

    usual = signal.signal(signal.SIGINT, interrupt)
    try:
        with bar:
            yield report
    except CausalweaveError as error:
        errors.print(f"Error: {printable(error)}", style="red")
        raise typer.Exit(2 if isinstance(error, InputError) else 1) from None
    finally:
        signal.signal(signal.SIGINT, usual)
