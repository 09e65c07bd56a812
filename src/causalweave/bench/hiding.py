"""A network with some common causes unmeasured, and the true graph over the rest."""

from collections import Counter
from collections.abc import Collection
from itertools import combinations

import numpy as np

from causalweave.bench.networks import Network
from causalweave.errors import InputError
from causalweave.graph.graph import Edge, Graph
from causalweave.graph.marks import directed, marks_of
from causalweave.graph.separation import d_separated, reachable


def choose_hidden(network: Network, count: int, seed: int) -> list[str]:
    """A random few of the variables with two children or more."""
    common = sorted(name for name, children in Counter(a for a, _ in network.edges).items() if children > 1)
    if count > len(common):
        raise InputError(f"{network.name} has only {len(common)} common causes to hide, not {count}.")
    return np.random.default_rng(seed).permutation(common)[:count].tolist()


def true_graph(network: Network, hidden: Collection[str] = ()) -> Graph:
    """The maximal ancestral graph (Richardson and Spirtes, 2002); with nothing hidden, the DAG.

    Two variables are adjacent unless their measured ancestors separate them, and a tail marks an ancestor.
    """
    names = sorted(network.nodes)
    dag = Graph(tuple(names), tuple(Edge(a, b) for a, b in network.edges))
    if not hidden:
        return dag
    arrows = directed(marks_of(dag, names))
    leads, observed = reachable(arrows), [at for at, name in enumerate(names) if name not in hidden]
    edges = []
    for a, b in combinations(observed, 2):
        given = [other for other in observed if other not in (a, b) and (leads[other, a] or leads[other, b])]
        if not d_separated(arrows, np.array([[a, b, *given]]))[0]:
            first, second = (b, a) if leads[b, a] else (a, b)
            edges.append(Edge(names[first], names[second], "-->" if leads[first, second] else "<->"))
    return Graph(tuple(names[at] for at in observed), tuple(edges))
