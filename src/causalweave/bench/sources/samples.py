"""What a benchmark draws its samples from: a known network, a kind of simulated table, or a measured table's folder."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from causalweave.bench import metrics
from causalweave.bench.sources import networks
from causalweave.bench.sources.measured_tables import DATA, EDGES, TIERS, MeasuredTable, open_folder
from causalweave.bench.sources.networks import Network, choose_hidden, draw_batches, true_graph
from causalweave.bench.sources.simulated_tables import FLAWS, simulated_table
from causalweave.errors import InputError, suggestion
from causalweave.graph.graph import Edge, Graph

ROWS = 1000
"""The rows of a generated table or batch, unless a number is given."""


@dataclass(frozen=True)
class SimulatedTables:
    """Each seed is a table with a graph of its own."""

    flaw: str

    @property
    def name(self) -> str:
        return f"simulated:{self.flaw}"


Source: TypeAlias = Network | SimulatedTables | MeasuredTable


@dataclass(frozen=True)
class SamplingDesign:
    """How a sample is drawn. Only a network can give batches, a selection bias or hidden common causes."""

    batches: int | None = None
    """None for a benchmark on one table."""
    rows: int | None = None
    """In each batch. None is `ROWS`, or all the rows of a measured table."""
    bias: float = 0.0
    hide: int = 0


@dataclass(frozen=True)
class BenchmarkSample:
    batches: Sequence[pd.DataFrame]
    true: Graph | None
    """None where the reference has only tiers."""
    tiers: tuple[tuple[str, ...], ...] = ()

    @property
    def table(self) -> pd.DataFrame:
        return self.batches[0] if len(self.batches) == 1 else pd.concat(self.batches, ignore_index=True)

    @property
    def outcome(self) -> str:
        """The first by name of the variables with the most parents, or else of the last tier."""
        parents = Counter(sorted(b for _, b in metrics.true_arrows(self.true))) if self.true else None
        return parents.most_common(1)[0][0] if parents else min(self.tiers[-1] if self.tiers else self.table)


def draw_sample(source: Source, design: SamplingDesign, seed: int) -> BenchmarkSample:
    if isinstance(source, MeasuredTable):
        return BenchmarkSample([source.sample(design.rows, seed)], source.true, source.tiers)
    rows = design.rows or ROWS
    if isinstance(source, SimulatedTables):
        table, edges = simulated_table(source.flaw, rows, seed)
        return BenchmarkSample([table], Graph(tuple(table), tuple(Edge(a, b) for a, b in edges)))
    hidden, count = choose_hidden(source, design.hide, seed), design.batches
    batches = draw_batches(source, count, rows, seed, design.bias) if count else [source.sample(rows, seed)]
    return BenchmarkSample([batch.drop(columns=hidden) for batch in batches], true_graph(source, hidden))


def open_sources(names: Sequence[str], model: str | None = None) -> tuple[list[Source], list[str]]:
    """The sources, and a sentence on each table that was left out of a folder of folders.

    A table that is named itself and cannot be scored with this model is an error.
    """
    sources: list[Source] = []
    left_out: list[str] = []
    for name in names:
        if (generated := _generated(name)) is not None:
            sources += generated
            continue
        folders = _folders(name)
        faults = {folder: fault for folder in folders if (fault := _why_unscored(folder, model))}
        if len(faults) == len(folders):
            raise InputError(faults[folders[0]])
        sources += [folder for folder in folders if folder not in faults]
        left_out += faults.values()
    shared = Counter(source.name for source in sources)
    return [
        replace(source, name=str(source.path))
        if isinstance(source, MeasuredTable) and shared[source.name] > 1
        else source
        for source in sources
    ], left_out


def model_in(source: Source, model: str | None) -> str | None:
    """`table:FILE` names a folder's own file, where it has one."""
    kind, _, name = (model or "").partition(":")
    own = source.file(name) if kind == "table" and isinstance(source, MeasuredTable) else None
    return f"table:{own}" if own else model


def _generated(name: str) -> Sequence[Source] | None:
    """None for a folder. A network's name wins over a folder's, so such a folder is written ./NAME."""
    kind, colon, flaw = name.partition(":")
    if kind == "simulated":
        if colon and flaw not in FLAWS:
            raise InputError(f"There is no simulated table {flaw!r}. {suggestion(flaw, FLAWS)}")
        return [SimulatedTables(each) for each in ([flaw] if colon else FLAWS)]
    if Path(name).name != name or Path(name).suffix:
        return None
    try:
        return [networks.load_network(name)]
    except InputError:
        if os.path.isdir(name):  # noqa: PTH112, since pathlib's raises on an impossible name
            return None
        raise


def _folders(name: str) -> list[MeasuredTable]:
    """The table in a folder, or else those in the folders just inside it."""
    path, layout = os.path.expanduser(name), f"A table's folder holds {DATA}, and {EDGES} or {TIERS}."  # noqa: PTH111
    if not os.path.isdir(path):  # noqa: PTH112
        raise InputError(f"{name} is not a folder. {layout}")
    own = Path(path, DATA)
    if not (found := [own.parent] if own.is_file() else sorted(x.parent for x in Path(path).glob(f"*/{DATA}"))):
        raise InputError(f"There is no {DATA} in {name} or in the folders just inside it. {layout}")
    return [open_folder(each) for each in found]


def _why_unscored(folder: MeasuredTable, model: str | None) -> str | None:
    kind, _, name = (model_in(folder, model) or "").partition(":")
    if folder.true is None and not folder.tiers:
        return f"{folder.path} has no {EDGES} or {TIERS}, so there is nothing to score a graph against."
    if kind == "simulated" and folder.true is None:
        return f"{folder.path} has no {EDGES}, from which a simulated expert takes its answers."
    if kind == "table" and name and not os.path.isfile(os.path.expanduser(name)):  # noqa: PTH111, PTH113
        return f"{folder.path} has no {name}, and there is no file at that path either."
    return None
