"""The commands that find a graph: `discover` for one table, and `update`, `history` and `undo` for a study."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any

import typer

from causalweave.cli.flags import AsJson, DataPath, with_options
from causalweave.errors import InputError
from causalweave.options import Options, StudyOptions
from causalweave.output import writable_folder
from causalweave.progress import Progress

if TYPE_CHECKING:
    from causalweave.result.result import Result

_DryRun = Annotated[bool, typer.Option("--dry-run", help="Show the questions and their cost; send nothing.")]
_OutFolder = Annotated[
    str | None, typer.Option("--out", metavar="DIR", help="Write result.json, edges.csv and report.html here.")
]
_StudyFolder = Annotated[str, typer.Argument(metavar="STUDY", help="The study's folder.")]


@with_options(Options, repeatable=["model"])
def discover(
    data: DataPath,
    *,
    out: _OutFolder = None,
    as_json: AsJson = False,
    dry_run: _DryRun = False,
    **options: Any,
) -> None:
    """Find a causal graph in one table."""
    from causalweave.methods import discovery
    from causalweave.methods.dry_run import dry_run as list_questions

    if dry_run:
        _show_questions(lambda progress: list_questions(data, Options(**options), progress), as_json)
    else:
        _find_graph(lambda progress: discovery.discover(data, progress=progress, **options), out, as_json)


@with_options(StudyOptions, remembered=True, repeatable=["model"])
def update(
    study: _StudyFolder,
    batch: Annotated[str, typer.Argument(metavar="BATCH", help="A CSV, Excel, Parquet, Stata, SPSS or SAS file.")],
    *,
    unset: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME", help="Put a remembered setting, such as budget, back to its default; may be repeated."
        ),
    ] = None,
    force: Annotated[
        bool,
        typer.Option("--force", help="Add a batch even if it looks like a mistake, such as one with an extreme value."),
    ] = False,
    redo: Annotated[
        bool, typer.Option("--redo", help="Undo the last batch and add it again with these settings, in one step.")
    ] = False,
    out: _OutFolder = None,
    as_json: AsJson = False,
    dry_run: _DryRun = False,
    **options: Any,
) -> None:
    """Add a batch to a study, and show the graph so far.

    The folder is made on first use. It keeps summaries and no rows, and remembers the settings. To apply new
    settings with no new rows, give the last batch again with them and --redo.
    """
    from causalweave.cli.running import running
    from causalweave.study import updating
    from causalweave.study.settings import given_settings
    from causalweave.study.study import Study

    def list_questions(progress: Progress) -> dict[str, Any]:
        incoming = updating.IncomingBatch.of(batch, given_settings(options, unset), force)
        return updating.dry_run(study, incoming, progress)

    def add_batch(progress: Progress) -> "Result":
        return Study(study, unset=unset, **options).update(batch, force=force, redo=redo, progress=progress)

    if dry_run and redo:
        with running():
            raise InputError("--dry-run lists the questions for a new batch, so it does not go with --redo.")
    if dry_run:
        _show_questions(list_questions, as_json)
    else:
        _find_graph(add_batch, out, as_json)


def history(study: _StudyFolder, out: _OutFolder = None, as_json: AsJson = False) -> None:
    """Show each batch of a study, and what it changed."""
    from causalweave.cli.running import running
    from causalweave.cli.views.study import show_history
    from causalweave.cli.views.terminal import console, show_json
    from causalweave.study.study import Study

    with running():
        result = Study(study).result()
        if out is not None:
            result.save(out)
    if as_json:
        stored = result.to_dict()
        show_json({key: stored[key] for key in ("format", "method", "batches")})
    else:
        show_history(console(), result)


def undo(study: _StudyFolder) -> None:
    """Take back a study's last batch."""
    from causalweave.cli.running import running
    from causalweave.cli.views.terminal import show_line
    from causalweave.study.study import Study

    with running() as progress:
        batch = Study(study).undo(progress=progress)
    show_line(f"Took back batch {batch.number} ({batch.name}, {batch.rows:,} rows).")


def _find_graph(search: Callable[[Progress], "Result"], out: str | None, as_json: bool) -> None:
    """Run a search, then save and print its result. A bad `--out` is refused before any work is done.

    The result is printed even if it cannot be saved.
    """
    from causalweave.cli.running import relaying_warnings, running
    from causalweave.cli.views.result import show_result, show_saved_files
    from causalweave.cli.views.terminal import show_answer

    failure: InputError | None = None
    with running() as progress:
        if out is not None:
            writable_folder(out)
        try:
            result = search(progress)
        except InputError as error:
            if not hasattr(error, "result"):  # a study gives the result that it could not store
                raise
            result, failure = error.result, error
    with relaying_warnings():
        if out is not None and failure is None:
            with running() as progress:
                progress("Saving", 0, None)
                try:
                    result.save(out)
                except InputError as error:
                    failure = error
        show_answer(result, show_result, as_json)
    if failure is not None:
        with running():
            raise failure
    if out is not None and not as_json:
        show_saved_files(result, out)


def _show_questions(dry_run: Callable[[Progress], dict[str, Any]], as_json: bool) -> None:
    from causalweave.cli.running import running
    from causalweave.cli.views.expert import show_dry_run
    from causalweave.cli.views.terminal import console, show_json

    with running() as progress:
        questions = dry_run(progress)
    if as_json:
        show_json(questions)
    else:
        show_dry_run(console(), questions)
