"""Bias and coverage of `effect` and `what-if`, given the right graph, on the simulated models that the tests use.

PYTHONPATH=tests python benchmarks/effects.py [RUNS]
"""

import sys

from known_effects import MODELS, by_effect, by_what_if, measure


def main(runs: int = 200) -> None:
    print("| command | model | truth | bias (its standard error) | coverage |\n|---|---|---|---|---|")
    for command, method in (("effect", by_effect), ("what-if", by_what_if)):
        for model in MODELS:
            found, name = measure(model, method, runs), model.__name__.replace("_", " ")
            bias = f"{found.bias:+.4f} ({found.error:.4f})"
            print(f"| `{command}` | {name} | {found.truth:.3f} | {bias} | {found.coverage:.1%} |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
