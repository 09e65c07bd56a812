"""Right answers found the slow way, by listing every graph, and tables drawn from known graphs."""

from functools import cache
from itertools import combinations, product

import networkx as nx
import numpy as np
import pandas as pd

from causalweave.stats.memory.statistics import MemoryStatistics
from causalweave.stats.scores.choice import choose_score
from causalweave.stats.transforms import near_normal
from causalweave.table.load import load_table


@cache
def all_dags(count):
    """[graph, a, b] says whether a → b."""
    pairs, dags = list(combinations(range(count), 2)), []
    for states in product(range(3), repeat=len(pairs)):
        arrows = np.zeros((count, count), bool)
        for (a, b), state in zip(pairs, states, strict=True):
            arrows[a, b], arrows[b, a] = state == 1, state == 2
        if nx.is_directed_acyclic_graph(nx.DiGraph(arrows)):
            dags.append(arrows)
    return np.array(dags)


def pattern(arrows):
    """The skeleton and the unshielded colliders, which equivalent DAGs share (Verma and Pearl, 1990)."""
    adjacent = arrows | arrows.T
    colliders = frozenset(
        (a, c, b)
        for c in range(len(arrows))
        for a, b in combinations(np.flatnonzero(arrows[:, c]), 2)
        if not adjacent[a, b]
    )
    return adjacent.tobytes(), colliders


@cache
def equivalence_classes(count):
    classes = {}
    for arrows in all_dags(count):
        classes.setdefault(pattern(arrows), []).append(arrows)
    return [np.array(members) for members in classes.values()]


def graph_score(score, arrows):
    return np.trace(score.extend(np.arange(len(arrows)), np.ascontiguousarray(arrows.T)))


def all_log_weights(score, log_prior):
    """The unnormalised log posterior of each of `all_dags`."""
    count = len(log_prior)
    dags = all_dags(count)
    parents = np.ascontiguousarray(dags.transpose(0, 2, 1)).reshape(-1, count)
    children = np.tile(np.arange(count), len(dags))
    families = score.extend(children, parents)[np.arange(len(children)), children]
    return families.reshape(-1, count).sum(axis=1) + (dags * log_prior).sum(axis=(1, 2))


def arrow_probabilities(log_weights, count):
    weights = np.exp(log_weights - log_weights.max())
    return np.tensordot(weights / weights.sum(), all_dags(count), 1)


def random_dag(count, edges, rng):
    """Variables are numbered in no causal order."""
    pairs, order = list(combinations(range(count), 2)), rng.permutation(count)
    arrows = np.zeros((count, count), bool)
    for pair in rng.choice(len(pairs), min(edges, len(pairs)), replace=False):
        arrows[order[pairs[pair][0]], order[pairs[pair][1]]] = True
    return arrows


def linear_table(edges, rows, seed=0, slope=0.8, alone=""):
    """Linear-Gaussian rows. `edges` is text such as "ab bc", for a → b → c, or a list of pairs."""
    rng, graph = np.random.default_rng(seed), nx.DiGraph([tuple(edge) for edge in _pairs(edges)])
    graph.add_nodes_from(alone)
    drawn = {}
    for name in nx.lexicographical_topological_sort(graph):
        drawn[name] = rng.normal(size=rows) + sum(slope * drawn[parent] for parent in graph.predecessors(name))
    return pd.DataFrame(dict(sorted(drawn.items())))


def categorical_table(edges, rows, seed=0, noise=0.3, levels=3, alone=""):
    """Each cell copies one of its parents at random, except for the share `noise` that is drawn afresh."""
    rng, graph = np.random.default_rng(seed), nx.DiGraph([tuple(edge) for edge in _pairs(edges)])
    graph.add_nodes_from(alone)
    drawn = {}
    for name in nx.lexicographical_topological_sort(graph):
        drawn[name] = rng.integers(levels, size=rows)
        if parents := [drawn[parent] for parent in graph.predecessors(name)]:
            copied = np.array(parents)[rng.integers(len(parents), size=rows), np.arange(rows)]
            drawn[name] = np.where(rng.random(rows) < noise, drawn[name], copied)
    return pd.DataFrame({name: [f"level {code}" for code in codes] for name, codes in sorted(drawn.items())})


def named_edges(arrows):
    return [(f"v{a:02}", f"v{b:02}") for a, b in np.argwhere(arrows)]


def statistics_of(frame, variables=None):
    return MemoryStatistics(load_table(frame, variables).columns)


def score_of(statistics):
    return choose_score(statistics).of(statistics)


def columns_of(frame):
    return near_normal(load_table(frame).columns)[0]


def _pairs(edges):
    return edges.split() if isinstance(edges, str) else edges
