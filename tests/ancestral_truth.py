"""True PAGs found with no orientation rule: list every ancestral graph on the skeleton that has the same separations.

A graph is a matrix whose [a, b] is the mark at b's end.
"""

from itertools import chain, combinations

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
    for a, b in combinations(range(observed), 2):
        others = [other for other in range(observed) if other not in (a, b)]
        if not any(nx.is_d_separator(dag, a, b, {*given, *selected}) for given in subsets(others)):
            for start, end in ((a, b), (b, a)):
                marks[end, start] = TAIL if any(nx.has_path(dag, start, goal) for goal in (end, *selected)) else ARROW
    return marks


def is_ancestral(marks):
    """No arrowhead meets an undirected edge, or points at an ancestor of its edge's other end."""
    leads = (marks == ARROW) & (marks.T == TAIL)
    for via in range(len(marks)):
        leads |= np.outer(leads[:, via], leads[via])
    undirected = ((marks == TAIL) & (marks.T == TAIL)).any(axis=0)
    return not ((marks == ARROW) & (leads.T | undirected)).any()


def _connected(marks, x, y, given):
    """m-connection, as a walk on which exactly the colliders are given."""
    walk = [(x, b) for b, mark in enumerate(marks[x]) if mark]
    for a, b in walk:
        if b == y:
            return True
        for c, mark in enumerate(marks[b]):
            if mark and (marks[a][b] == marks[c][b] == ARROW) == (b in given) and (b, c) not in walk:
                walk.append((b, c))
    return False


def _separations(marks):
    nodes, rows = range(len(marks)), marks.tolist()
    for x, y in combinations(nodes, 2):
        if not marks[x, y]:
            yield from (_connected(rows, x, y, given) for given in subsets([z for z in nodes if z not in (x, y)]))


def equivalent_mags(mag, selection=True):
    """Marks are chosen an edge at a time. A choice is dropped early if it changes an unshielded collider."""
    edges, truth = np.argwhere(np.triu(mag)), list(_separations(mag))
    kinds = [(TAIL, ARROW), (ARROW, TAIL), (ARROW, ARROW), (TAIL, TAIL)][: 3 + selection]

    def colliders_agree(marks, a, b):
        return all(
            (marks[a, b] == marks[c, b] == ARROW) == (mag[a, b] == mag[c, b] == ARROW)
            for c in np.flatnonzero(marks[b])
            if c != a and not mag[a, c]
        )

    def extend(marks, done):
        if done == len(edges):
            if all(ours == theirs for ours, theirs in zip(_separations(marks), truth, strict=True)):
                yield marks
            return
        a, b = edges[done]
        for kind in kinds:
            more = marks.copy()
            more[b, a], more[a, b] = kind
            if colliders_agree(more, a, b) and colliders_agree(more, b, a) and is_ancestral(more):
                yield from extend(more, done + 1)

    return np.array(list(extend(np.zeros_like(mag), 0)))


def shared_marks(mags):
    return np.where((mags == mags[0]).all(axis=0), mags[0], CIRCLE)


def random_latent_dag(observed, edges, latents, selectors, rng):
    """Each latent has two children, and each selection variable two parents. Returns the DAG and the selected."""
    from truth import random_dag

    arrows = np.pad(random_dag(observed, edges, rng), (0, latents + selectors))
    for extra in range(observed, len(arrows)):
        (arrows if extra < observed + latents else arrows.T)[extra, rng.choice(observed, 2, replace=False)] = True
    return arrows, list(range(observed + latents, len(arrows)))
