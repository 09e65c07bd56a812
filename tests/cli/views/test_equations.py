import io

from rich.console import Console

from causalweave.cli.views.equations import show_equations
from causalweave.estimation.latent_sem.equations import (
    Equation,
    Equations,
    EquationTerm,
    FittedLatent,
    Latent,
    LatentCovariance,
    ParameterEstimate,
)

KNOWN, BELIEVED = ParameterEstimate(1.5, 1.0, 2.0, "data"), ParameterEstimate(0.25, None, None, "prior")


def shown(equations):
    out = Console(file=io.StringIO(), width=100, markup=False)
    show_equations(out, equations)
    return out.file.getvalue()


def fitted(children, latent="age"):
    pair = tuple(children[-2:])
    return Equations(
        500,
        tuple(
            Equation(child, None, KNOWN, (EquationTerm("dose", None, KNOWN, assumed=True),), KNOWN)
            for child in children
        ),
        (FittedLatent(Latent(latent, pair), (BELIEVED, BELIEVED)),),
        (LatentCovariance(pair, (latent,), KNOWN),),
        (f"About {latent}.",),
    )


def test_each_coefficient_is_shown_with_its_interval_and_basis():
    lines = [" ".join(line.split()) for line in shown(fitted(["a", "b"])).splitlines()]
    assert "a dose 1.5 1 to 2 data, arrow assumed" in lines
    assert "b age (hidden) 0.25 prior" in lines
    assert "Shared: Covariance of a and b through age: 1.5 (1 to 2; data)" in lines


def test_a_big_graph_is_cut_short_and_keeps_the_latents_children():
    text = shown(fitted([f"x{index}" for index in range(100)]))
    assert len(text.splitlines()) < 40
    assert text.count("age (hidden)") == 2
    assert "--out and --json hold the rest: 78 more coefficients" in text


def test_names_cannot_drive_the_terminal():
    assert "\x1b" not in shown(fitted(["a\x1b[2J", "b"], latent="u\x1b[2J"))


def test_with_nothing_fitted_the_note_says_why():
    assert shown(Equations(0, notes=("Too few rows.",))).endswith("Note: Too few rows.\n")
