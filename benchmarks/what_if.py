"""Bias and coverage of `what-if`, given the right graph, on simulated tables.

PYTHONPATH=tests python benchmarks/what_if.py [RUNS]
"""

import sys

import numpy as np
import pandas as pd
from by_hand import result_of
from known_effects import MODELS, by_what_if, measure

import causalweave

SHAPES = {
    "S-shaped confounder": lambda z: np.tanh(4 * z),
    "step confounder": lambda z: 2.0 * (z > 0.3),
    "exponential confounder": np.exp,
}
SLOPE = 0.4


def shifted(shape, run):
    """The change, and whether its interval covers the truth, for a shift of 1 in a cause with a linear effect."""
    z, *noise = np.random.default_rng([2, run]).normal(size=(3, 500))
    x = shape(z) + noise[0]
    frame = pd.DataFrame({"z": z, "x": x, "y": SLOPE * x - 2 * shape(z) + noise[1]})
    found = causalweave.what_if(result_of("z-->x z-->y x-->y", frame), frame, shift={"x": 1}, outcome="y")
    return found.change, found.interval[0] <= SLOPE <= found.interval[1]


def show(name, truth, bias, error, coverage):
    print(f"| {name} | {truth:.3f} | {bias:+.4f} ({error:.4f}) | {coverage:.1%} |", flush=True)


def main(runs: int = 200) -> None:
    print("| model | truth | bias (its standard error) | coverage |\n|---|---|---|---|")
    for model in MODELS:
        show(model.__name__.replace("_", " "), *measure(model, by_what_if, runs)[:4])
    for name, shape in SHAPES.items():
        changes, covered = np.transpose([shifted(shape, run) for run in range(runs)])
        show(name, SLOPE, changes.mean() - SLOPE, changes.std() / runs**0.5, covered.mean())


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
