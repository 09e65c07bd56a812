"""weave on wide, short and dense Gaussian tables, beside andrey's BOSS and flopsearch's plain climb.

weave's time includes its checks and its probabilities, and the peers give one graph. F1 is over the true equivalence
class. Behind a dense table stand hidden factors, with loadings of N(0, 0.5²) and noise of 1, so every edge is false.
"""

from functools import cache, partial

import numpy as np
import pandas as pd

from sections.markdown import table
from sections.racing import machine, race
from sections.setting import require
from sections.speed import cell, entry

LIMIT_SECONDS = 75
SPARSE = [(100, 1_000), (100, 10_000), (120, 60), (120, 1_000), (300, 1_000), (1_000, 1_000), (1_000, 10_000)]
DENSE = [(100, 5), (120, 4)]
"""Columns and factors."""
DENSE_ROWS = 1_000
CONTESTANTS = {"causalweave": "score", "andrey": "score", "flopsearch": "climb"}


def blocks(setting):
    require("peers", "andrey", "flopsearch")
    rows = []
    for columns, size in setting.sized(SPARSE, [(20, 500)]):
        cells = (_sparse_cell(setting, x, task, columns, size) for x, task in CONTESTANTS.items())
        rows.append([f"{columns:,} by {size:,}", *cells])
    for columns, factors in setting.sized(DENSE, [(20, 2)]):
        cells = (_dense_cell(setting, x, task, columns, factors) for x, task in CONTESTANTS.items())
        rows.append([f"{columns} by {DENSE_ROWS:,}, {factors} factors", *cells])
    return {"wide": table(["columns by rows", "weave", "andrey BOSS", "flopsearch"], rows)}


def _sparse_cell(setting, contestant, task, columns, rows):
    if contestant == "flopsearch" and rows < columns:
        return "needs more rows"
    return cell(entry(setting, contestant, task, f"random-{columns}", rows, LIMIT_SECONDS), LIMIT_SECONDS)


def _dense_cell(setting, contestant, task, columns, factors):
    key = f"speed of {task} on {columns} columns with {factors} factors: {contestant}, {machine()}"
    found = setting.notebook.recall(key, partial(_measure, contestant, task, columns, factors))
    return f"over {LIMIT_SECONDS} s" if found is None else "**{:.2g}**, {:.0f}, {} false".format(*found)


def _measure(contestant, task, columns, factors):
    outcome = race(contestant, task, _dense(columns, factors), LIMIT_SECONDS)
    return outcome and (*outcome[:2], int(np.triu(outcome[2] > 0).sum()))


@cache
def _dense(columns, factors):
    rng = np.random.default_rng(0)
    common = rng.normal(size=(DENSE_ROWS, factors)) @ rng.normal(0, 0.5, (factors, columns))
    return pd.DataFrame(common + rng.normal(size=common.shape)).add_prefix("item")
