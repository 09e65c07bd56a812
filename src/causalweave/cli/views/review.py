"""Prints the raters' verdicts on a graph's edges."""

from rich.console import Console

from causalweave.cli.views.terminal import new_table, printable, show_table, show_warnings
from causalweave.formatting import counted, two_decimals
from causalweave.review.verdicts import Review


def show_review(out: Console, review: Review, knowledge_file: str | None) -> None:
    table = new_table("a", "", "b", ">scores", ">mean", "verdict")
    for edge in review.edges:
        table.add_row(edge.a, edge.mark, edge.b, len(edge.scores), two_decimals(edge.mean), edge.verdict)
    if review.edges:
        show_table(out, table)
    shares = ", ".join(f"{share:.0%} {verdict}" for verdict, share in review.shares.items())
    out.print(f"\n{counted(review.raters, 'rater')} scored {counted(len(review.edges), 'edge')}: {shares}.")
    for correction in review.corrections:
        out.print(printable(f"Corrected: {correction}."))
    show_warnings(out, review.warnings)
    if knowledge_file is not None:
        out.print(printable(f"Wrote {knowledge_file}. Run discover again with --knowledge {knowledge_file}"))
    else:
        out.print("To use this in the next run, add --out knowledge.toml.", style="dim")
