"""True PAGs found with no orientation rule: list every ancestral graph on the skeleton that has the same separations.

A graph is a matrix whose [a, b] is the mark at b's end.
"""

from collections import defaultdict
from functools import reduce
from itertools import chain, combinations
from operator import or_

import networkx as nx
import numpy as np

from causalweave.graph.marks import ARROW, CIRCLE, TAIL


def subsets(members):
    return chain.from_iterable(combinations(members, size) for size in range(len(members) + 1))


def dag_of(text, observed):
    """ "ab bc" as a matrix. Letters beyond the first `observed` are latent or selection variables."""
    edges = [[ord(letter) - ord("a") for letter in edge] for edge in text.split()]
    arrows = np.zeros((max(observed, np.max(edges) + 1),) * 2, bool)
    arrows[tuple(np.transpose(edges))] = True
    return arrows


def project(arrows, observed, selected=()):
    """The MAG by its definition: an edge where no set separates, and a tail at an ancestor of the other end or of S."""
    dag, marks = nx.DiGraph(arrows), np.zeros((observed, observed), np.int8)
    neighbours = [list(nx.all_neighbors(dag, node)) for node in range(len(arrows))]
    heads = {(a, b): -int(arrows[a, b]) for a in dag for b in neighbours[a]}
    for a, b in combinations(range(observed), 2):
        others = [other for other in range(observed) if other not in (a, b)]
        if all(_connected(neighbours, heads, a, b, {*given, *selected}) for given in subsets(others)):
            for start, end in ((a, b), (b, a)):
                marks[end, start] = TAIL if any(nx.has_path(dag, start, goal) for goal in (end, *selected)) else ARROW
    return marks


def is_ancestral(marks):
    """No arrowhead meets an undirected edge, or points at an ancestor of its edge's other end. Takes a stack too."""
    leads = (marks == ARROW) & (marks.mT == TAIL)
    for via in range(marks.shape[-1]):
        leads |= leads[..., :, via, None] & leads[..., None, via, :]
    undirected = ((marks == TAIL) & (marks.mT == TAIL)).any(axis=-2, keepdims=True)
    return ~((marks == ARROW) & (leads.mT | undirected)).any(axis=(-2, -1))


def _connected(neighbours, heads, x, y, given):
    """m-connection, as a walk on which exactly the colliders are given.

    It is found in many graphs on one skeleton at once. A set of graphs is an integer with a bit for each; -1 is all.
    """
    reached = defaultdict(int, {(x, b): -1 for b in neighbours[x]})
    walk = list(reached)
    for a, b in walk:
        for c in neighbours[b]:
            colliding = heads[a, b] & heads[c, b]
            if more := reached[a, b] & (colliding if b in given else ~colliding) & ~reached[b, c]:
                reached[b, c] |= more
                walk.append((b, c))
    return reduce(or_, (reached[a, y] for a in neighbours[y]), 0)


def _same_separations(graphs, mag):
    """Whether each of a stack of graphs on the MAG's skeleton has its separations."""
    nodes, neighbours = range(len(mag)), [np.flatnonzero(row).tolist() for row in mag]
    packed = np.packbits(np.array([mag, *graphs]) == ARROW, axis=0, bitorder="little")
    heads = {(a, b): int.from_bytes(packed[:, a, b].tobytes(), "little") for a in nodes for b in neighbours[a]}
    same = -1
    for x, y in combinations(nodes, 2):
        for given in () if mag[x, y] else subsets([z for z in nodes if z not in (x, y)]):
            connected = _connected(neighbours, heads, x, y, given)
            same &= connected if connected & 1 else ~connected
    return [bool(same >> bit & 1) for bit in range(1, len(graphs) + 1)]


def equivalent_mags(mag, selection=True):
    """Marks are chosen an edge at a time. A choice is dropped early if it changes an unshielded collider."""
    kinds = [(TAIL, ARROW), (ARROW, TAIL), (ARROW, ARROW), (TAIL, TAIL)][: 3 + selection]

    def colliders_agree(graphs, a, b):
        others = [c for c in np.flatnonzero(graphs[0, b]) if c != a and not mag[a, c]]
        ours, true = ((marks[..., [a], b] == ARROW) & (marks[..., others, b] == ARROW) for marks in (graphs, mag))
        return (ours == true).all(axis=1)

    graphs = np.zeros_like(mag)[None]
    for a, b in np.argwhere(np.triu(mag)):
        graphs = graphs.repeat(len(kinds), axis=0)
        graphs[:, [b, a], [a, b]] = np.resize(kinds, (len(graphs), 2))
        graphs = graphs[colliders_agree(graphs, a, b) & colliders_agree(graphs, b, a)]
        graphs = graphs[is_ancestral(graphs)]
    return graphs[_same_separations(graphs, mag)]


def shared_marks(mags):
    return np.where((mags == mags[0]).all(axis=0), mags[0], CIRCLE)


def random_latent_dag(observed, edges, latents, selectors, rng):
    """Each latent has two children, and each selection variable two parents. Returns the DAG and the selected."""
    from truth import random_dag

    arrows = np.pad(random_dag(observed, edges, rng), (0, latents + selectors))
    for extra in range(observed, len(arrows)):
        (arrows if extra < observed + latents else arrows.T)[extra, rng.choice(observed, 2, replace=False)] = True
    return arrows, list(range(observed + latents, len(arrows)))
