from itertools import combinations

import networkx as nx
import numpy as np
import pytest

from causalweave.bench.runner import score_run
from causalweave.bench.runs import Run
from causalweave.bench.sources.samples import SamplingDesign, open_sources
from causalweave.bench.sources.simulated_tables import FLAWS, simulated_table


@pytest.mark.parametrize("flaw", FLAWS)
def test_a_seed_gives_one_table_and_the_same_acyclic_graph_under_every_flaw(flaw):
    table, edges = simulated_table(flaw, 60, 3)
    assert table.equals(simulated_table(flaw, 60, 3)[0])
    assert edges == simulated_table("clean", 10, 3)[1]
    assert nx.is_directed_acyclic_graph(nx.DiGraph(edges))
    assert (len(table), table.isna().sum().sum()) == (60, 0)
    assert (table.dtypes == "category").all() == ("categorical" in flaw or flaw == "binned")


def test_sizes_vary_and_neither_names_nor_scales_follow_the_graph():
    tables = [simulated_table("clean", 50, seed) for seed in range(60)]
    assert {table.shape[1] for table, _ in tables} <= set(range(6, 21))
    assert all(1 <= len(edges) / table.shape[1] <= 2 for table, edges in tables)
    clues = [(a < b, table[a].std() < table[b].std()) for table, edges in tables for a, b in edges]
    assert np.mean(clues, axis=0) == pytest.approx([0.5, 0.5], abs=0.07)


def false_links(flaw, seed):
    """Pairs that the graph separates given all other columns, but whose partial correlation is plain."""
    table, edges = simulated_table(flaw, 4000, seed)
    precision, moral = np.linalg.inv(table.corr()), nx.moral_graph(nx.DiGraph(edges))
    partial = precision / np.sqrt(np.outer(precision.diagonal(), precision.diagonal()))
    pairs = combinations(enumerate(table), 2)
    return sum(abs(partial[i, j]) > 0.07 and not moral.has_edge(a, b) for (i, a), (j, b) in pairs)


@pytest.mark.parametrize("flaw", ["hidden-causes", "measurement-noise", "curves", "pooled-groups", "dependent-rows"])
def test_each_flaw_misleads_a_linear_test_and_the_clean_table_does_not(flaw):
    assert sum(false_links(flaw, seed) for seed in range(3)) > 0 == sum(false_links("clean", s) for s in range(3))


def test_each_seed_is_scored_against_its_own_graph_and_an_expert_may_miss_edges():
    (source,), _ = open_sources(["simulated:curves"])
    perfect, forgetful = (
        score_run(source, SamplingDesign(rows=30), range(4), Run({"model": model}, baseline="model-arrows"))
        for model in ("simulated:1:0", "simulated:1:0:0.5")
    )
    assert (perfect.network, perfect.f1, forgetful.graph["arrow_precision"]) == ("simulated:curves", 1, 1)
    assert forgetful.graph["arrow_recall"] == pytest.approx(0.5, abs=0.15)
    assert len(open_sources(["simulated"])[0]) == len(FLAWS)
