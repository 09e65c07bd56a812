"""Tables from several experiments on one random linear or curved system."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

KINDS = ("perfect", "constant", "soft", "off-target", "no control", "site effects", "curved", "mixed", "missing")
_NOISES = (
    lambda rng, rows: rng.normal(size=rows),
    lambda rng, rows: rng.uniform(-(3**0.5), 3**0.5, rows),
    lambda rng, rows: rng.laplace(0, 0.5**0.5, rows),
)
_CURVES = (np.tanh, lambda x: np.sin(x) + 0.3 * x, lambda x: np.abs(x) - 0.8, lambda x: x)


@dataclass(frozen=True)
class Experiments:
    table: pd.DataFrame
    """Its column `condition` names each row's experiment."""
    targets: dict[str, list[str]]
    arrows: set[tuple[str, str]]
    changed: set[str]
    """The variables whose mechanism differs in some condition."""


def simulate(kind, seed, conditions=7, rows=200):
    """10 to 15 columns, with 2 to 3.5 neighbours each. Every condition but the first aims at one or two of them."""
    rng = np.random.default_rng([seed, KINDS.index(kind)])
    count = int(rng.integers(10, 16))
    names = [f"x{at:02}" for at in rng.permutation(count)]
    linked = np.triu(rng.random((count, count)) < rng.uniform(2, 3.5) / (count - 1), 1)
    slopes = linked * rng.uniform(0.4, 1.0, linked.shape) * rng.choice([-1, 1], linked.shape)
    spreads, noise = rng.uniform(0.7, 1.3, count), _NOISES[seed % len(_NOISES)]
    curves = rng.integers(len(_CURVES), size=linked.shape) if kind == "curved" else np.full(linked.shape, -1)
    binary = (rng.random(count) < 1 / 3) & (kind == "mixed")
    order, each = rng.permutation(count), 1 + seed % 2
    frames, targets, changed = [], {}, set()
    for at in range(conditions):
        aimed = [] if at == 0 and kind != "no control" else np.roll(order, -at * each)[:each].tolist()
        stray = [int(rng.integers(count))] if kind == "off-target" and aimed else []
        values = np.zeros((rows, count))
        for child in range(count):
            gain = 2 if kind == "curved" or binary[child] else 1
            parents = np.flatnonzero(linked[:, child])
            caused = gain * sum(slopes[x, child] * _CURVES[curves[x, child]](values[:, x]) for x in parents)
            own, level = spreads[child] * noise(rng, rows), rng.choice([-1, 1]) * rng.uniform(1, 3)
            if kind == "site effects":
                own = own * rng.uniform(0.8, 1.25) + rng.normal()
            if child in aimed and kind == "soft":
                value = rng.choice([1, 0.4]) * caused + own * rng.choice([1, 1.5]) + level
            elif child in aimed:
                value = (0 if binary[child] else level) + own * (kind != "constant")
            else:
                value = caused + own + level * (child in stray)
            values[:, child] = np.where(value > 0, 1.0, -1.0) if binary[child] else value
        if kind == "missing":
            values[rng.random(values.shape) < 0.1] = np.nan
        frames.append(pd.DataFrame(values, columns=names).assign(condition=f"c{at}"))
        targets[f"c{at}"] = [names[x] for x in aimed]
        changed |= set(names) if kind == "site effects" else {names[x] for x in (*aimed, *stray)}
    table = pd.concat(frames, ignore_index=True)
    return Experiments(table[sorted(table)], targets, {(names[a], names[b]) for a, b in np.argwhere(linked)}, changed)
