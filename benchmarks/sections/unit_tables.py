"""Simulated tables whose rows come in units, and tables of unrelated columns whose rows depend on each other."""

import numpy as np
import pandas as pd

DESIGNS = {
    "independent levels": {"shared": 0.0},
    "correlated levels": {},
    "large, skewed levels": {"level": 3.0, "skewed": True},
    "1 to 9 rows a unit": {"unbalanced": True},
    "3 unit-level columns": {"constant": 3},
    "heavy-tailed noise, dense": {"heavy": True, "degree": 3.0},
    "a third binary": {"binary": 1 / 3},
    "10% missing": {"missing": 0.1},
    "AR(1) noise at 0.5": {"memory": 0.5},
}


def unit_table(seed, units=300, **design):
    """A linear system of 10 to 15 columns, in which each unit adds a level to every equation. Also its edges."""
    rng, has = np.random.default_rng(seed), design.get
    count, constant = int(rng.integers(10, 16)), has("constant", 0)
    unit = np.repeat(np.arange(units), rng.integers(1, 10, units) if has("unbalanced") else 5)
    linked = np.triu(rng.random((count, count)) < has("degree", rng.uniform(1.8, 2.6)) / (count - 1), 1)
    slopes = linked * rng.uniform(0.4, 1.0, linked.shape) * rng.choice([-1, 1], linked.shape)
    levels = rng.normal(size=(units, count))
    levels[:, constant:] += has("shared", 0.7) * rng.normal(size=(units, 2)) @ rng.normal(size=(2, count - constant))
    levels = has("level", 1.0) * (np.exp(levels / levels.std(axis=0) * 0.7) if has("skewed") else levels)
    noise = rng.standard_t(5, (len(unit), count)) if has("heavy") else rng.normal(size=(len(unit), count))
    for row in range(1, len(unit)):
        noise[row] += has("memory", 0) * noise[row - 1] * (unit[row] == unit[row - 1])
    values = levels[unit] + noise * rng.uniform(0.6, 1.2, count) * (np.arange(count) >= constant)
    for at in range(count):
        values[:, at] += values @ slopes[:, at]
        if rng.random() < has("binary", 0):
            values[:, at] = 2.0 * (values[:, at] > np.median(values[:, at]))
    values[rng.random(values.shape) < has("missing", 0)] = np.nan
    names = [f"v{number}" for number in rng.permutation(count)]
    table = pd.DataFrame(values, columns=names).assign(unit_id=unit)
    return table, {(names[a], names[b]) for a, b in np.argwhere(linked)}
