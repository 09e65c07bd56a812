"""The commands `review sheet` and `review scores`."""

import json
from typing import Annotated

import typer

from causalweave.cli.flags import AsJson, ResultPath

review = typer.Typer(help="Have people score a graph's edges.", no_args_is_help=True, rich_markup_mode=None)


@review.command()
def sheet(result: ResultPath, out: Annotated[str, typer.Option(metavar="FILE", help="The CSV to write.")]) -> None:
    """Write a sheet of edges for raters to score from 1 to 10."""
    from causalweave.cli.running import open_result, running
    from causalweave.cli.views.terminal import console, printable
    from causalweave.review.sheet import write_review_sheet

    with running():
        write_review_sheet(open_result(result), out)
    console().print(printable(f"Wrote {out}. Give each rater a copy, then run causalweave review scores."))


@review.command()
def scores(
    result: ResultPath,
    sheets: Annotated[list[str], typer.Argument(metavar="SHEET", help="The raters' sheets, as CSV or xlsx.")],
    *,
    out: Annotated[str | None, typer.Option(metavar="FILE", help="Write the verdicts as a knowledge file.")] = None,
    as_json: AsJson = False,
) -> None:
    """Pool the raters' scores into verdicts."""
    from causalweave.cli.running import open_result, running
    from causalweave.cli.views.terminal import console, new_table, printable, show_labelled, show_table
    from causalweave.formatting import counted, two_decimals
    from causalweave.review.verdicts import read_review

    with running():
        pooled = read_review(open_result(result), *sheets)
        if out is not None:
            pooled.save_knowledge(out)
    if as_json:
        return typer.echo(json.dumps(pooled.to_dict(), indent=1))
    screen, table = console(), new_table("a", "", "b", ">scores", ">mean", "verdict")
    for edge in pooled.edges:
        table.add_row(
            *map(printable, (edge.a, edge.mark, edge.b, len(edge.scores), two_decimals(edge.mean), edge.verdict))
        )
    show_table(screen, table)
    shares = ", ".join(f"{share:.0%} {verdict}" for verdict, share in pooled.shares.items())
    screen.print(f"\n{counted(pooled.raters, 'rater')} scored {counted(len(pooled.edges), 'edge')}: {shares}.")
    for warning in pooled.warnings:
        show_labelled(screen, "Warning:", warning, style="yellow")
    return None if out is None else screen.print(printable(f"Wrote {out}. Use it with --knowledge."))
