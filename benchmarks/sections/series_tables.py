"""Simulated time series with a known summary graph."""

import numpy as np
import pandas as pd

KINDS = ("persistent", "lagged only", "near unit roots", "trends", "seasons", "gaps", "curved", "panel")
_BURN_IN = 200


def series(kind, seed, steps=600):
    """A frame with a column `date`, and `unit` for a panel, and its true (cause, effect) pairs over all lags."""
    rng = np.random.default_rng([seed, KINDS.index(kind)])
    count, units = int(rng.integers(10, 16)), 30 if kind == "panel" else 1
    steps = steps // 20 if kind == "panel" else steps
    weights = _stable_weights(kind, count, rng)
    bend = (lambda x: np.tanh(x) + 0.8 * np.exp(-x * x)) if kind == "curved" else (lambda x: x)
    noise = (
        rng.laplace(size=(steps + _BURN_IN, units, count))
        if seed % 2
        else rng.normal(size=(steps + _BURN_IN, units, count))
    )
    values = noise * rng.uniform(0.7, 1.3, count) + (rng.normal(size=(units, count)) if units > 1 else 0)
    time = np.arange(-_BURN_IN, steps)[:, None, None]
    if kind == "trends":
        values += (rng.normal(size=count) * time / steps + rng.normal(size=count) * (time / steps) ** 2) * 2
    if kind == "seasons":
        values += sum(
            rng.uniform(0, 1, count) * np.sin(2 * np.pi * time / x + rng.uniform(0, 6, count)) for x in (7, 50)
        )
    own = np.eye(count)
    for now in range(2, len(values)):
        values[now] += values[now - 1] @ (weights[1] * own)
        values[now] += sum(bend(values[now - lag]) @ (weights[lag] * (1 - own)) for lag in (1, 2))
        for child in range(count):
            values[now, :, child] += bend(values[now]) @ weights[0][:, child]
    names = [f"x{at}" for at in rng.permutation(count)]
    frame = pd.DataFrame(values[_BURN_IN:].transpose(1, 0, 2).reshape(-1, count), columns=names)[sorted(names)]
    frame.insert(0, "date", np.tile(pd.date_range("2020-01-01", periods=steps), units))
    if units > 1:
        frame.insert(0, "unit", np.repeat(np.arange(units), steps))
    if kind == "gaps":
        frame = frame.sample(frac=0.9, random_state=seed)
    return frame, {(names[a], names[b]) for a, b in np.argwhere(weights.any(axis=0) * (1 - own))}


def _stable_weights(kind, count, rng):
    """[lag, cause, effect], with about 1.3 links for each column, drawn until the system is stationary."""
    while True:
        weights = np.zeros((3, count, count))
        persistence = (0.95, 0.995) if kind == "near unit roots" else (0.3, 0.9)
        weights[1] = np.diag(rng.uniform(*persistence, count))
        pairs = np.argwhere(np.triu(np.ones((count, count)), 1))
        for a, b in rng.permutation(pairs)[: round(1.3 * count)]:
            lag = rng.integers(kind == "lagged only", 3)
            a, b = (b, a) if lag and kind != "near unit roots" and rng.random() < 0.3 else (a, b)
            size = rng.uniform(0.25, 0.6) * (2 if kind == "curved" else 1)
            weights[lag, a, b] = size * rng.choice([-1, 1]) * (0.3 if kind == "near unit roots" and lag else 1)
        reduced = weights[1:] @ np.linalg.inv(np.eye(count) - weights[0])
        companion = np.block([[reduced[0], np.eye(count)], [reduced[1], np.zeros((count, count))]])
        if kind == "curved" or np.abs(np.linalg.eigvals(companion)).max() < 0.998:
            return weights
