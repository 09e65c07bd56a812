"""The commands `review sheet` and `review scores`."""

from functools import partial
from typing import Annotated

import typer

from causalweave.cli.flags import AsJson, ResultPath

review = typer.Typer(help="Have people score or correct a graph's edges.", no_args_is_help=True, rich_markup_mode=None)


@review.command()
def sheet(
    result: ResultPath, out: Annotated[str, typer.Option(metavar="FILE", help="The CSV or xlsx to write.")]
) -> None:
    """Write a sheet of edges for raters to score from 1 to 10, or to correct."""
    from causalweave.cli.running import open_result, running
    from causalweave.cli.views.terminal import show_line
    from causalweave.review.sheet import write_review_sheet

    with running():
        write_review_sheet(open_result(result), out)
    show_line(f"Wrote {out}. Under score, write 1 to 10, confirm, reverse, remove, or X causes Y.")
    show_line("For a missing edge, add a row with its cause under a, its effect under b, and add under score.")
    show_line("Give each rater a copy, then run causalweave review scores.")


@review.command()
def scores(
    result: ResultPath,
    sheets: Annotated[list[str], typer.Argument(metavar="SHEET", help="The raters' sheets, as CSV or xlsx.")],
    *,
    out: Annotated[str | None, typer.Option(metavar="FILE", help="Write the verdicts as a knowledge file.")] = None,
    as_json: AsJson = False,
) -> None:
    """Pool the raters' scores and corrections into knowledge."""
    from causalweave.cli.running import open_result, running
    from causalweave.cli.views.review import show_review
    from causalweave.cli.views.terminal import show_answer
    from causalweave.review.verdicts import read_review

    with running():
        pooled = read_review(open_result(result), *sheets)
        if out is not None:
            pooled.save_knowledge(out)
    show_answer(pooled, partial(show_review, knowledge_file=out), as_json)
