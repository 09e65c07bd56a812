"""Confounded models whose effect of x on y is known, and how well it is estimated from their samples.

In each, z is a common cause, m a mediator, w another cause of y, and c a common effect. A model takes a value to which
x is set, or None to leave x to its causes.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd
from by_hand import result_of
from scipy.special import expit

import causalweave

EDGES = "z-->x z-->y x-->m m-->y x-->y w-->y x-->c y-->c"


def linear(rng, rows, x=None):
    z, w, *noise = rng.normal(size=(6, rows))
    x = z + noise[0] if x is None else x + 0 * z
    m = 0.5 * x + noise[1]
    y = 0.7 * x + m + 2 * z + w + noise[2] * (0.5 + abs(z))
    return {"z": z, "w": w, "x": x, "m": m, "y": y, "c": x + y + noise[3]}


def categorical(rng, rows, x=None):
    z, w, luck = rng.integers(3, size=rows), rng.random(rows) < 0.5, rng.random((4, rows))
    x = luck[0] < 0.2 + 0.3 * z if x is None else np.full(rows, x)
    m = luck[1] < 0.3 + 0.4 * x
    y = luck[2] < 0.05 + 0.2 * z + 0.1 * w + 0.2 * m + 0.15 * x * (z == 1)
    return {"z": z, "w": w, "x": x, "m": m, "y": y, "c": luck[3] < 0.1 + 0.4 * x + 0.4 * y}


def categorical_cause(rng, rows, x=None):
    z, w, *noise = rng.normal(size=(5, rows))
    chosen = rng.random(rows) < expit(z - 0.5)
    x = chosen if x is None else np.full(rows, x)
    m = x + noise[0]
    y = x * (1 + z) + m + 2 * z + w + noise[1]
    return {"z": z, "w": w, "x": x, "m": m, "y": y, "c": x + y + noise[2]}


def categorical_outcome(rng, rows, x=None):
    z, w, *noise = rng.normal(size=(5, rows))
    x = z + noise[0] if x is None else x + 0 * z
    m = 0.5 * x + noise[1]
    y = rng.random(rows) < expit(0.3 * x + 0.5 * m + z + 0.5 * w - 0.5)
    return {"z": z, "w": w, "x": x, "m": m, "y": y, "c": x + y + noise[2]}


MODELS = {
    linear: (0.0, 1.0),
    categorical: (False, True),
    categorical_cause: (False, True),
    categorical_outcome: (0, 1.0),
}


class Record(NamedTuple):
    truth: float
    bias: float
    error: float
    """The standard error of the bias."""
    coverage: float
    margin: float
    """The mean half-width of the intervals."""


@cache
def mean_under(model, x):
    """Of y, by intervening on the simulation. The noise is the same for every x."""
    return float(model(np.random.default_rng(0), 500_000, x)["y"].mean())


def by_effect(model, result, frame):
    before, after = MODELS[model]
    found = causalweave.effect(result, frame, cause="x", outcome="y", baseline=before, treatment=after)
    return found.estimate, found.interval, mean_under(model, after) - mean_under(model, before)


def by_what_if(model, result, frame):
    found = causalweave.what_if(result, frame, set={"x": (after := MODELS[model][1])}, outcome="y")
    return found.change, found.interval, mean_under(model, after) - mean_under(model, None)


def measure(model, method, runs, rows=500):
    frames = (pd.DataFrame(model(np.random.default_rng([1, run]), rows)) for run in range(runs))
    result = result_of(EDGES, pd.DataFrame(model(np.random.default_rng(0), rows)))
    estimates, intervals, (truth, *_) = zip(*(method(model, result, frame) for frame in frames), strict=True)
    covered = np.mean([low <= truth <= high for low, high in intervals])
    margin = np.ptp(intervals, axis=1).mean() / 2
    return Record(truth, np.mean(estimates) - truth, np.std(estimates) / np.sqrt(runs), covered, margin)
