"""The command that sets two graphs side by side."""

from typing import Annotated

import typer

from causalweave.cli.flags import AsJson

_EITHER = "A result's folder or JSON file, a study, or your own DAGitty or edge file."


def compare(
    first: Annotated[str, typer.Argument(metavar="FIRST", help=_EITHER)],
    second: Annotated[str, typer.Argument(metavar="SECOND", help=_EITHER)],
    *,
    out: Annotated[str | None, typer.Option(metavar="FILE", help="Also write an HTML page to share.")] = None,
    as_json: AsJson = False,
) -> None:
    """Show what differs between two graphs."""
    from causalweave import compare_facade
    from causalweave.cli.running import running
    from causalweave.cli.views.queries import show_comparison
    from causalweave.cli.views.terminal import show_answer, show_line
    from causalweave.output import page_file

    with running("Stopping."):
        page = None if out is None else page_file(out)
        found = compare_facade.compare(first, second)
        if page is not None:
            found.save_report(page)
    show_answer(found, show_comparison, as_json)
    if page is not None:
        show_line(f"Wrote {page}.", stderr=True)
