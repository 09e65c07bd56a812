"""Simulated tables in which each column is a sum of curves of its causes, plus noise."""

import numpy as np
import pandas as pd


def _gaussian_process(x, rng):
    """A draw with a length scale of one standard deviation, by random Fourier features."""
    return np.cos(np.outer(x, rng.normal(size=50)) + rng.uniform(0, 2 * np.pi, 50)) @ rng.normal(size=50)


SHAPES = {
    "sine": lambda x, rng: np.sin(rng.uniform(1.2, 2.5) * x + rng.uniform(0, 2 * np.pi)),
    "square": lambda x, rng: np.square(x + rng.uniform(-0.5, 0.5)),
    "tanh": lambda x, rng: np.tanh(rng.uniform(1.5, 3) * x),
    "abs": lambda x, rng: np.abs(x + rng.uniform(-0.5, 0.5)),
    "exp": lambda x, rng: np.exp(rng.uniform(0.6, 1) * x.clip(-4, 4)),
    "Gaussian process": _gaussian_process,
    "straight": lambda x, rng: x,
}
NOISES = {
    "normal": lambda rng, rows: rng.normal(size=rows),
    "uniform": lambda rng, rows: rng.uniform(size=rows),
    "Laplace": lambda rng, rows: rng.laplace(size=rows),
    "skewed": lambda rng, rows: rng.exponential(size=rows),
    "t": lambda rng, rows: rng.standard_t(4, rows),
}
_CURVES = [name for name in SHAPES if name != "straight"]
GENERATORS = {
    **{name: ([name], ["normal"]) for name in _CURVES},
    "all curves": (_CURVES, ["normal"]),
    "half straight": (_CURVES + ["straight"] * len(_CURVES), ["normal"]),
    "all curves, other noise": (_CURVES, list(NOISES)[1:]),
    "half straight, other noise": (_CURVES + ["straight"] * len(_CURVES), list(NOISES)[1:]),
    "straight, other noise": (["straight"], list(NOISES)[1:]),
}
"""The shapes that each link is drawn from, and the kinds of noise that each column is."""


def curved_table(shapes, noises, seed, rows=1000, width=None):
    """A table of 10 to 15 columns with 1 to 1.6 edges for each, and those edges. Names and units tell nothing."""
    rng = np.random.default_rng(seed)
    width = width or int(rng.integers(10, 16))
    pairs = np.transpose(np.triu_indices(width, 1))
    edges = pairs[rng.choice(len(pairs), round(width * rng.uniform(1, 1.6)), replace=False)]
    names, values = [f"x{number:02}" for number in rng.permutation(width)], []
    for child in range(width):
        total = rng.uniform(0.3, 0.8) * _standard(NOISES[rng.choice(noises)](rng, rows))
        for parent in edges[edges[:, 1] == child, 0]:
            shape = _standard(SHAPES[rng.choice(shapes)](values[parent], rng))
            total += rng.choice([-1, 1]) * rng.uniform(0.5, 1.2) * shape
        values.append(_standard(total))
    table = pd.DataFrame({name: rng.lognormal() * (x + rng.normal()) for name, x in zip(names, values, strict=True)})
    return table[sorted(names)], {(names[a], names[b]) for a, b in edges}


def _standard(values):
    return (values - values.mean()) / values.std()
