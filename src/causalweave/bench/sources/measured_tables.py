"""A measured table in a folder, with its reference graph or tiers, its descriptions and any recorded answers."""

import json
import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from causalweave.errors import InputError, suggestion
from causalweave.graph.graph import Edge, Graph
from causalweave.graph.knowledge_files import load_knowledge
from causalweave.spelling import respellings
from causalweave.table.readers.files import read_records, read_table

DATA, EDGES, TIERS, VARIABLES = "data.csv", "edges.csv", "tiers.json", "variables.csv"
CONDITION = "condition"
"""A column that names each row's experiment, and is not a variable."""


@dataclass(frozen=True)
class MeasuredTable:
    """A table's folder and its reference. It holds no rows, so none are sent to a cluster."""

    name: str
    path: Path
    true: Graph | None
    """The reference. A pair that it lists both ways round is marked `---`."""
    tiers: tuple[tuple[str, ...], ...]

    def sample(self, rows: int | None, seed: int) -> pd.DataFrame:
        """All the rows, or at most `rows` random ones in their order."""
        table = _variables(self.path)
        if rows is None or rows >= len(table):
            return table
        kept = np.random.default_rng(seed).choice(len(table), rows, replace=False)
        return table.iloc[np.sort(kept)].reset_index(drop=True)

    def file(self, name: str) -> str | None:
        """The path of a file of its own, if it has one of that name."""
        return str(self.path / name) if os.path.isfile(self.path / name) else None  # noqa: PTH113


def open_folder(path: Path) -> MeasuredTable:
    """The reference is checked against the table's columns."""
    columns = list(_variables(path))
    true = _reference(path / EDGES, columns) if (path / EDGES).exists() else None
    return MeasuredTable(
        path.resolve().name, path, true, _tiers(path / TIERS, columns) if (path / TIERS).exists() else ()
    )


def _variables(folder: Path) -> pd.DataFrame:
    """The columns are sorted by name, since a published table often has them in causal order."""
    table = read_table(folder / DATA).frame
    return table[sorted(set(table) - {CONDITION, ""})]


def _reference(file: Path, columns: list[str]) -> Graph:
    """An edge from a column to itself, as the reference of a time series may have, is left out."""
    arrows = set()
    for place, record in read_records(file, ["cause", "effect"]):
        written = record["cause"], record["effect"]
        cause, effect = (respellings(written, columns).get(name, name) for name in written)
        for name in (cause, effect):
            if name not in columns:
                raise InputError(f"{place}: {name!r} is not a variable of {DATA}. {suggestion(name, columns)}")
        if cause != effect:
            arrows.add((cause, effect))
    one_way = [Edge(a, b) for a, b in sorted(arrows) if (b, a) not in arrows]
    both_ways = [Edge(a, b, "---") for a, b in sorted(arrows) if a < b and (b, a) in arrows]
    return Graph(tuple(columns), (*one_way, *both_ways))


def _tiers(file: Path, columns: list[str]) -> tuple[tuple[str, ...], ...]:
    try:
        tiers = json.loads(file.read_bytes())
    except (OSError, ValueError, RecursionError):
        tiers = None
    if not isinstance(tiers, list) or not tiers or not all(isinstance(tier, list) and tier for tier in tiers):
        raise InputError(f'{file} must be JSON: lists of columns with the earliest first, as in [["a", "b"], ["c"]].')
    try:
        return tuple(map(tuple, load_knowledge({"tiers": tiers}, columns).tiers))
    except InputError as error:
        raise InputError(f"{file}: {error}") from None
