"""The commands on a study: `update`, `history` and `undo`."""

import json
from typing import Annotated, Any

import typer

from causalweave.cli.flags import AsJson, DryRun, OutFolder, with_options
from causalweave.options import StudyOptions

_Folder = Annotated[str, typer.Argument(metavar="STUDY", help="The study's folder.")]


@with_options(StudyOptions, remembered=True)
def update(
    study: _Folder,
    batch: Annotated[str, typer.Argument(metavar="BATCH", help="A CSV, TSV, Parquet or xlsx file.")],
    *,
    unset: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME", help="Put a remembered setting, such as budget, back to its default; may be repeated."
        ),
    ] = None,
    force: Annotated[
        bool,
        typer.Option("--force", help="Add a batch that looks like a slip, such as one with a wild value."),
    ] = False,
    out: OutFolder = None,
    as_json: AsJson = False,
    dry_run: DryRun = False,
    **options: Any,
) -> None:
    """Add a batch to a study, and show the graph so far.

    The folder is made on first use. It keeps summaries and no rows, and remembers the settings. To apply new
    settings with no new rows, undo the last batch and add it again with them.
    """
    from causalweave.cli.running import running
    from causalweave.cli.views.result import present, show_plan
    from causalweave.cli.views.terminal import console
    from causalweave.output import writable_folder
    from causalweave.study import updating
    from causalweave.study.settings import given_settings
    from causalweave.study.study import Study
    from causalweave.study.updating import IncomingBatch

    if dry_run:
        with running() as progress:
            given = given_settings(options, unset)
            plan = updating.dry_run(study, IncomingBatch.of(batch, given, force), progress)
        return typer.echo(json.dumps(plan, indent=1)) if as_json else show_plan(console(), plan)
    with running() as progress:
        if out is not None:
            writable_folder(out)
        result = Study(study, unset=unset, **options).update(batch, force=force, progress=progress)
        if out is not None:
            result.save(out)
    return present(result, out, as_json)


def history(study: _Folder, out: OutFolder = None, as_json: AsJson = False) -> None:
    """Show each batch of a study, and what it changed."""
    from causalweave.cli.running import running
    from causalweave.cli.views.study import show_history
    from causalweave.cli.views.terminal import console
    from causalweave.study.study import Study

    with running():
        result = Study(study).result()
        if out is not None:
            result.save(out)
    if as_json:
        typer.echo(json.dumps({key: result.to_dict()[key] for key in ("format", "method", "batches")}, indent=1))
    else:
        show_history(console(), result)


def undo(study: _Folder) -> None:
    """Take back a study's last batch."""
    from causalweave.cli.running import running
    from causalweave.cli.views.terminal import console, printable
    from causalweave.study.study import Study

    with running() as progress:
        batch = Study(study).undo(progress=progress)
    console().print(printable(f"Took back batch {batch.number} ({batch.name}, {batch.rows:,} rows)."))
