"""Confounded models whose effect of x on y is known, and how well it is estimated from their samples.

In each, z is a common cause, m a mediator, w another cause of y, and c a common effect. A model takes a value to which
x is set, or None to leave x to its causes.
"""

from collections.abc import Callable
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


def _step(z):
    return (z > 0.3).astype(float)


def _s_shape(z):
    return expit(4 * z)


def _confounded(shape, binary):
    """z bears on both along one shape, and w on y alone. The effect is 0.4."""

    def draw(rng, rows):
        z, w, *noise = rng.normal(size=(4, rows))
        bent = shape(z)
        x = (
            rng.random(rows) < expit(2 * bent.clip(max=2) / min(bent.max(), 2) - 1)
            if binary
            else 2 * bent + 0.3 * noise[0]
        )
        return {"z": z, "w": w, "x": x, "y": 0.4 * x - 3 * bent + 0.5 * w + 0.3 * noise[1]}

    return draw


def _corner(rng, rows):
    z, w, *noise = rng.normal(size=(4, rows))
    inside = (z > 0) & (w > -0.3)
    x = 2 * inside + 0.5 * noise[0]
    return {"z": z, "w": w, "x": x, "y": 0.4 * x - 3 * inside + 0.5 * noise[1]}


def _waves(rng, rows):
    z, w, *noise = rng.normal(size=(4, rows))
    x = rng.random(rows) < expit(1.5 * np.sin(2 * z + w))
    return {"z": z, "w": w, "x": x, "y": 0.4 * x + np.sin(2 * z + w) + noise[1]}


def _growth(rng, rows):
    z, w, *noise = rng.normal(size=(4, rows))
    x = 0.7 * z + 0.7 * noise[0]
    return {"z": z, "w": w, "x": x, "y": np.exp(0.4 * x + 0.6 * z + 0.3 * noise[1] - 0.045)}


def _count(rng, rows):
    z, w = rng.normal(size=(2, rows))
    x = rng.random(rows) < expit(z)
    return {"z": z, "w": w, "x": x, "y": rng.poisson(np.exp(-0.3 + 0.4 * z + 0.5 * x))}


def _missing(rng, rows):
    z, w, noise = rng.normal(size=(3, rows))
    x = rng.random(rows) < expit(0.5 * z)
    return {"z": z, "w": w, "x": x, "y": np.where(rng.random(rows) < expit(z - 0.5), np.nan, x * (1 + z) + z + noise)}


def _uneven(rng, rows):
    z, w, noise = rng.uniform(-1, 1, size=(3, rows))
    x = rng.random(rows) < 0.5 + 0.4 * z
    return {"z": z, "w": w, "x": x, "y": x * (1 + 3 * z) + z + noise}


def _clusters(rng, rows):
    """The cause is given by subject, and each has 20 rows."""
    subject = np.arange(rows) // 20
    (z, level), (w, noise) = rng.normal(size=(2, rows // 20))[:, subject], rng.normal(size=(2, rows))
    x = rng.random(rows // 20)[subject] < expit(0.7 * z)
    return {"subject_id": subject, "z": z, "w": w, "x": x, "y": 0.4 * x + z + level + w + noise}


def _panel(rng, rows):
    subject = np.arange(rows) // 20
    (level, slope), (z, w, *noise) = rng.normal(size=(2, rows // 20))[:, subject], rng.normal(size=(4, rows))
    x = level + z + noise[0]
    return {"subject_id": subject, "z": z, "w": w, "x": x, "y": (0.4 + 0.2 * slope) * x + 2 * level + z + noise[1]}


def _instrument(strength):
    def draw(rng, rows):
        z, w, hidden, *noise = rng.normal(size=(5, rows))
        x = strength * z + w + hidden + noise[0]
        return {"z": z + w, "w": w, "x": x, "y": 0.4 * x + w + 2 * hidden + noise[1] * (0.5 + abs(z))}

    return draw


def _front_door(rng, rows):
    hidden, *noise = rng.normal(size=(4, rows))
    m = 0.8 * (x := hidden + noise[0]) + noise[1]
    return {"x": x, "m": m, "y": 0.5 * m + 2 * hidden + noise[2]}


def _binary_front_door(rng, rows):
    hidden, luck = rng.random(rows) < 0.5, rng.random((3, rows))
    m = luck[1] < 0.2 + 0.6 * (x := luck[0] < 0.25 + 0.5 * hidden)
    return {"x": x, "m": m, "y": luck[2] < 0.1 + 0.2 * m + 0.4 * hidden + 0.2 * m * hidden}


class Design(NamedTuple):
    """A model that a plain regression gets wrong, with its graph and the arguments of the question."""

    draw: Callable
    truth: float
    edges: str = "z-->x z-->y w-->x w-->y x-->y"
    confounded: tuple = ()
    arguments: tuple = ()

    def ask(self, rng, rows):
        frame = pd.DataFrame(self.draw(rng, rows))
        fields = {"knowledge": causalweave.Knowledge(confounded=self.confounded), "set_aside": ("subject_id",)}
        result = result_of(self.edges, frame, **fields)
        return causalweave.effect(result, frame, cause="x", outcome="y", **dict(self.arguments))


_HIDDEN, _GROUPED = {"confounded": (("x", "y"),)}, {"arguments": (("group", "subject_id"),)}
DESIGNS = {
    "step": Design(_confounded(_step, False), 0.4),
    "step, binary cause": Design(_confounded(_step, True), 0.4),
    "S-shape": Design(_confounded(_s_shape, False), 0.4),
    "S-shape, binary cause": Design(_confounded(_s_shape, True), 0.4),
    "exponential": Design(_confounded(np.exp, False), 0.4),
    "exponential, binary cause": Design(_confounded(np.exp, True), 0.4),
    "step in two columns": Design(_corner, 0.4),
    "waves in two columns, binary cause": Design(_waves, 0.4),
    "outcome that grows exponentially": Design(_growth, 0.4 * np.exp((0.88**2 + 0.28**2) / 2)),
    "count outcome": Design(_count, np.exp(-0.3 + 0.08) * (np.exp(0.5) - 1)),
    "missing outcomes": Design(_missing, 1.0),
    "over the treated": Design(_uneven, 1.8, arguments=(("over", "treated"),)),
    "over the overlap": Design(_uneven, 1.0, arguments=(("over", "overlap"),)),
    "cause given by subject": Design(_clusters, 0.4, **_GROUPED),
    "cause given by subject, no flag": Design(_clusters, 0.4),
    "cause changes within subjects": Design(_panel, 0.4, **_GROUPED),
    "instrument": Design(_instrument(0.7), 0.4, "w-->z z-->x w-->x w-->y x-->y", **_HIDDEN),
    "weak instrument": Design(_instrument(0.2), 0.4, "w-->z z-->x w-->x w-->y x-->y", **_HIDDEN),
    "front door": Design(_front_door, 0.4, "x-->m m-->y", **_HIDDEN),
    "front door, binary": Design(_binary_front_door, 0.18, "x-->m m-->y", **_HIDDEN),
}
