"""Simulated tables with a known graph, each of which breaks the score's assumptions in a way that measured tables do.

The graph depends on the seed alone, so two flaws can be compared on the same graph.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from causalweave.arrays import Floats, Ints

WEAK_SHARE = 0.2
"""Of the edges. A weak edge is at or below what a test can see in a thousand rows."""


@dataclass(frozen=True)
class _Flaws:
    hidden_causes: bool = False
    measurement_noise: bool = False
    curves: bool = False
    pooled_groups: bool = False
    dependent_rows: bool = False
    categorical: bool = False
    binned: bool = False


_BY_NAME: Mapping[str, _Flaws] = {
    "clean": _Flaws(),
    "hidden-causes": _Flaws(hidden_causes=True),
    "measurement-noise": _Flaws(measurement_noise=True),
    "curves": _Flaws(curves=True),
    "pooled-groups": _Flaws(pooled_groups=True),
    "dependent-rows": _Flaws(dependent_rows=True),
    "all-flaws": _Flaws(True, True, True, True, True),
    "categorical-clean": _Flaws(categorical=True),
    "categorical-hidden-causes": _Flaws(categorical=True, hidden_causes=True),
    "categorical-pooled-groups": _Flaws(categorical=True, pooled_groups=True),
    "binned": _Flaws(binned=True),
}
FLAWS = tuple(_BY_NAME)

_CURVES: tuple[Callable[[Floats], Floats], ...] = (
    lambda x: x,
    lambda x: np.tanh(1.5 * x),
    lambda x: np.logaddexp(0, 3 * x),
    lambda x: np.exp(0.7 * np.clip(x, -4, 4)),
    lambda x: np.square(np.clip(x, -4, 4) + 0.3),
    lambda x: 1 / (1 + np.logaddexp(0, 2 * x + 2)),
)
"""A line, a saturation, a threshold, growth, a U and a reciprocal."""


def simulated_table(flaw: str, rows: int, seed: int) -> tuple[pd.DataFrame, list[tuple[str, str]]]:
    """A table of 6 to 20 columns, and the direct (cause, effect) edges among them.

    Neither the columns' names, their order nor their scales follow the graph.
    """
    flaws, (of_graph, rng) = _BY_NAME[flaw], np.random.default_rng(seed).spawn(2)
    slopes = _random_slopes(of_graph)
    names = [f"x{number + 1:02}" for number in of_graph.permutation(len(slopes))]
    outside = _outside_causes(flaws, len(slopes), rows, rng)
    if flaws.categorical:
        columns = [_labelled(codes, rng) for codes in _draw_categories(slopes, outside, rng)]
    else:
        columns = [_measured(values, flaws, rng) for values in _draw_numbers(slopes, outside, flaws, rng)]
    table = pd.DataFrame(dict(zip(names, columns, strict=True)))
    return table[sorted(names)], sorted((names[a], names[b]) for a, b in np.argwhere(slopes))


def _random_slopes(rng: np.random.Generator) -> Floats:
    """`[cause, effect]` in causal order: 1 to 2 edges per column, some columns being hubs, and most slopes positive."""
    width = int(rng.integers(6, 21))
    causes, effects = np.triu_indices(width, 1)
    count = min(round(width * rng.uniform(1, 2)), round(0.6 * len(causes)))
    appeal = rng.lognormal(0, 0.8, width)[causes] * rng.lognormal(0, 0.5, width)[effects]
    chosen = rng.choice(len(causes), count, replace=False, p=appeal / appeal.sum())
    sizes = np.where(rng.random(count) < WEAK_SHARE, rng.uniform(0.02, 0.1, count), rng.uniform(0.25, 1, count))
    slopes = np.zeros((width, width))
    slopes[causes[chosen], effects[chosen]] = sizes * rng.choice([-1, 1], count, p=[0.3, 0.7])
    return slopes


def _outside_causes(flaws: _Flaws, width: int, rows: int, rng: np.random.Generator) -> Floats:
    """What reaches each column from outside the table, `[column, row]`: hidden causes, and the row's group."""
    outside = np.zeros((width, rows))
    if flaws.hidden_causes:
        for _ in range(int(rng.integers(1, 2 + width // 4))):
            children = rng.choice(width, int(rng.integers(2, 2 + width // 2)), replace=False)
            loadings = rng.uniform(0.4, 1, len(children)) * rng.choice([-1, 1], len(children), p=[0.3, 0.7])
            outside[children] += np.outer(loadings, _in_time(rng.normal(size=rows), flaws, rng))
    if flaws.pooled_groups:
        groups = int(rng.integers(2, 9))
        shifts = rng.normal(0, rng.uniform(0.6, 1.5), (width, groups)) * (rng.random((width, 1)) < 0.7)
        membership = rng.choice(groups, rows, p=rng.dirichlet(np.full(groups, 5.0)))
        # Groups are stacked one after another in some tables, and mixed in others.
        outside += shifts[:, np.sort(membership) if rng.random() < 0.5 else membership]
    return outside


def _draw_numbers(slopes: Floats, outside: Floats, flaws: _Flaws, rng: np.random.Generator) -> Floats:
    """The true values, `[column, row]`, each standardised. In half of the flawed tables some noise is skewed."""
    values, skewed = np.zeros_like(outside), flaws != _Flaws() and rng.random() < 0.5
    for at in range(len(slopes)):
        parents, signal = np.flatnonzero(slopes[:, at]), np.zeros(outside.shape[1])
        for parent in parents:
            curve = _CURVES[rng.integers(len(_CURVES)) if flaws.curves else 0]
            signal += slopes[parent, at] * _standard(curve(values[parent]))
        noise = _in_time(rng.normal(size=len(signal)), flaws, rng)
        if skewed and rng.random() < 0.5:
            noise = _standard(np.exp(rng.uniform(0.3, 0.9) * noise))
        if flaws.curves and rng.random() < 0.4:
            noise *= np.exp(0.4 * np.clip(_standard(signal), -3, 3))
        values[at] = _standard(signal + outside[at] + noise * (rng.uniform(0.4, 1) if len(parents) else 1))
    return values


def _in_time(shocks: Floats, flaws: _Flaws, rng: np.random.Generator) -> Floats:
    """With dependent rows, an autoregression that remembers from 3 to 300 rows, with the shocks' variance."""
    if not flaws.dependent_rows:
        return shocks
    kept, series = 1 - 10 ** -rng.uniform(0.5, 2.5), shocks.copy()
    for row in range(1, len(series)):
        series[row] = kept * series[row - 1] + np.sqrt(1 - kept**2) * shocks[row]
    return series


def _measured(values: Floats, flaws: _Flaws, rng: np.random.Generator) -> "Floats | pd.Categorical":
    """A column as it is written down: through an instrument's error, on a skewed scale, or in bins."""
    if flaws.measurement_noise:
        values = _standard(values + rng.normal(0, rng.uniform(0.2, 0.9), len(values)))
    if flaws.binned:
        shares = rng.dirichlet(np.full(int(rng.integers(2, 5)), 6.0))
        return _labelled(np.digitize(values, np.quantile(values, shares.cumsum()[:-1])), rng)
    if flaws.curves and rng.random() < 0.3:
        values = _standard(np.exp(rng.uniform(0.3, 0.8) * np.clip(values, -5, 5)))
    return (values + rng.uniform(0, 5)) * rng.lognormal(0, 1)


def _draw_categories(slopes: Floats, outside: Floats, rng: np.random.Generator) -> list[Ints]:
    """Each column has 2 to 4 unordered categories, drawn by a multinomial logit of its causes."""
    levels = rng.integers(2, 5, len(slopes))
    codes: list[Ints] = []
    for at, count in enumerate(levels):
        logits = rng.normal(0, 0.4, count) + np.outer(outside[at], _standard(rng.normal(size=count)))
        for parent in np.flatnonzero(slopes[:, at]):
            effects = rng.normal(size=(levels[parent], count))
            effects -= effects.mean(axis=0)
            effects -= effects.mean(axis=1, keepdims=True)
            logits += 1.2 * slopes[parent, at] * _standard(effects)[codes[parent]]
        codes.append((logits + rng.gumbel(size=logits.shape)).argmax(axis=1))
    return codes


def _labelled(codes: Ints, rng: np.random.Generator) -> pd.Categorical:
    return pd.Categorical(rng.permutation(list("abcd"))[codes])


def _standard(values: Floats) -> Floats:
    return (values - values.mean()) / (values.std() or 1.0)
