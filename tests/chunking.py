"""Small tables that are made to pass for large ones."""

import numpy as np
import pytest
from truth import categorical_table, linear_table

from causalweave.table.chunked import chunks, load, sources

EDGES = "ac bc cd de bf"


def treat_as_large(monkeypatch, cells=2**14):
    monkeypatch.setattr(sources, "LARGE_CELLS", 0)
    monkeypatch.setattr(load, "LOADABLE_CELLS", 0)
    monkeypatch.setattr(chunks, "CHUNK_CELLS", cells)


def saved(frame, path):
    frame.to_parquet(path) if path.suffix == ".parquet" else frame.to_csv(path, index=False)
    return path


def table_of(kind, rows=5000):
    """Sorted by a column, so that no chunk looks like the whole."""
    frame = categorical_table(EDGES, rows) if kind == "categorical" else linear_table(EDGES, rows)
    if kind == "skewed":
        frame = frame.assign(c=np.exp(frame["c"]), e=frame["e"] ** 3)
    if kind == "mixed":
        frame = frame.assign(e=np.where(frame["e"] > 0.5, "yes", "no"), f=np.digitize(frame["f"], [-1, 0, 1]))
    return frame.sort_values("a", ignore_index=True)


def with_gaps(frame):
    return frame.mask(np.random.default_rng(0).random(frame.shape) < 0.03)


def assert_same_graph(found, expected):
    def marked(result):
        return {(edge.a, edge.b, edge.mark, edge.source) for edge in result.edges}

    assert len(expected.edges) >= 4
    assert marked(found) == marked(expected)
    assert (found.dag, found.rows, found.variables) == (expected.dag, expected.rows, expected.variables)
    for edge in expected.edges:
        assert found.graph.edge(edge.a, edge.b).probability == pytest.approx(edge.probability, abs=0.02)
