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


def _autoregressive(memory):
    def draw(rng, rows, count):
        values = rng.normal(size=(rows, count))
        for row in range(1, rows):
            values[row] += memory * values[row - 1]
        return values, None

    return draw


def _trends(rng, rows, count):
    slopes = rng.uniform(1, 6, count) * rng.choice([-1, 1], count)
    return rng.normal(size=(rows, count)) + np.outer(np.linspace(0, 1, rows), slopes), None


def _seasons(rng, rows, count):
    angles = 2 * np.pi * np.arange(rows)[:, None] / rng.choice([4, 7, 12, 52]) + rng.uniform(0, 7, count)
    return rng.normal(size=(rows, count)) + rng.uniform(1, 3, count) * np.sin(angles), None


def _clusters(size, shuffled=False):
    def draw(rng, rows, count):
        unit = np.arange(rows) // size
        unit = rng.permutation(unit) if shuffled else unit
        values = rng.normal(size=(rows, count))[unit] + rng.uniform(0.4, 1.5) * rng.normal(size=(rows, count))
        return values, unit if shuffled else None

    return draw


def _duplicates(shuffled):
    def draw(rng, rows, count):
        source = np.repeat(np.arange(rows // 5), 5)
        return rng.normal(size=(rows, count))[rng.permutation(source) if shuffled else source], None

    return draw


DEPENDENCE = {
    "random walks": _autoregressive(1.0),
    **{f"AR(1) at {memory}": _autoregressive(memory) for memory in (0.5, 0.9, 0.99)},
    "trends": _trends,
    "seasons": _seasons,
    **{f"stacked units of {size}": _clusters(size) for size in (3, 15, 100)},
    "shuffled units of 10, with an ID": _clusters(10, shuffled=True),
    "each row 5 times": _duplicates(shuffled=False),
    "each row 5 times, shuffled": _duplicates(shuffled=True),
}


def unrelated_table(kind, seed, categorical=False):
    """Five to eight unrelated columns, in 400 to 1,200 rows with this kind of dependence."""
    rng = np.random.default_rng(seed)
    values, unit = DEPENDENCE[kind](rng, int(rng.integers(400, 1200)), int(rng.integers(5, 9)))
    table = pd.DataFrame(values).add_prefix("v")
    if categorical:
        table = table.apply(lambda x: pd.qcut(x, rng.integers(2, 5), labels=False).map("abcd".__getitem__))
    return table if unit is None else table.assign(subject_id=unit)
