"""Prints the linear equations that NLPSCM fitted."""

from collections.abc import Iterator

from rich.console import Console

from causalweave.cli.views.terminal import new_table, show_labelled, show_table
from causalweave.estimation.latent_sem.equations import BASES, Equation, Equations, ParameterEstimate
from causalweave.formatting import counted

_MOST_ROWS = 24
_MOST_LINES = 8
"""The limit for each of the lists of latent variables, their products and the notes."""


def show_equations(out: Console, equations: Equations, brief: bool = False) -> None:
    """A table of coefficients and loadings, with the children of latent variables first, then the priors and notes."""
    if brief and equations.equations:
        out.print(
            f"\n--out and --json hold {counted(len(equations.equations), 'linear equation')} fitted to the graph."
        )
        return
    out.print(f"\nLinear equations, from {counted(equations.rows, 'row')}", style="bold")
    ordered = sorted(equations.equations, key=lambda equation: not equations.loadings(equation.child))
    rows = [row for equation in ordered for row in _rows(equation, equations)]
    if rows:
        table = new_table("effect", "cause", ">coefficient", "95% interval", "rests on")
        for row in rows[:_MOST_ROWS]:
            table.add_row(*row)
        show_table(out, table)
    for latent in equations.latents[:_MOST_LINES]:
        show_labelled(out, "Latent:", str(latent.prior))
    for product in equations.products[:_MOST_LINES]:
        show_labelled(out, "Shared:", str(product))
    for note in equations.notes[:_MOST_LINES]:
        show_labelled(out, "Note:", note)
    beyond = {
        "coefficient": len(rows) - _MOST_ROWS,
        "latent": len(equations.latents) - _MOST_LINES,
        "covariance": len(equations.products) - _MOST_LINES,
        "note": len(equations.notes) - _MOST_LINES,
    }
    rest = [counted(number, f"more {noun}") for noun, number in beyond.items() if number > 0]
    if equations.equations:
        out.print(f"--out and --json hold the rest: {', '.join([*rest, 'intercepts'])} and noise variances.")


def _rows(equation: Equation, equations: Equations) -> Iterator[tuple[str, ...]]:
    for term in equation.terms:
        yield equation.label, term.label, *_cells(term.coefficient, term.assumed)
    for name, loading in equations.loadings(equation.child).items():
        yield equation.label, f"{name} (hidden)", *_cells(loading)


def _cells(estimate: ParameterEstimate, assumed: bool = False) -> tuple[str, str, str]:
    return f"{estimate.value:.4g}", estimate.interval, BASES[estimate.basis] + ", arrow assumed" * assumed
