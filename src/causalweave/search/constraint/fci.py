"""FCI (Spirtes, Glymour and Scheines, 2000) with the complete rules of Zhang (2008)."""

from dataclasses import replace

import numpy as np

from causalweave.arrays import Bools, Ints
from causalweave.graph.knowledge import Constraints
from causalweave.graph.marks import pairs_in
from causalweave.graph.orientation.pag import orient_pag
from causalweave.graph.orientation.triples import Triples, arrowheads
from causalweave.parallel import kernel
from causalweave.search.constraint.colliders import by_separating_set, decide_triples
from causalweave.search.constraint.conditioning import CandidatePools, IndependenceTester
from causalweave.search.constraint.pc import SearchOutcome
from causalweave.search.constraint.skeleton import AdjacencySearch, Skeleton, drop_forbidden, find_skeleton
from causalweave.stats.protocols import UNDECIDABLE

POSSIBLE_D_SEP_DEPTH = 4
"""The largest set that the possible-d-sep stage tries, unless the caller sets a depth."""


def fci(
    tester: IndependenceTester,
    constraints: Constraints,
    colliders: str = "majority",
    barred: Bools | None = None,
    joined: Bools | None = None,
) -> SearchOutcome:
    """The PAG, allowing for hidden causes and selection bias. Under knowledge it is sound, and may not be complete.

    The `joined` pairs keep an edge of some kind, whatever the tests say.
    """
    skeleton = find_skeleton(tester, constraints, barred, joined=joined)
    separate_by_possible_d_sep(skeleton, tester, constraints, skeleton.unseparated_pairs())
    dropped = drop_forbidden(skeleton, constraints)
    return orient_skeleton(skeleton, decide_triples(skeleton, tester, constraints, colliders), constraints, dropped)


def orient_skeleton(
    skeleton: Skeleton, triples: Triples, constraints: Constraints, dropped: Ints, selection: bool = True
) -> SearchOutcome:
    """Orient the PAG, both with the knowledge and without it."""
    found = skeleton.adjacent, triples, skeleton.separating_set
    oriented = orient_pag(*found, constraints, selection)
    unaided = orient_pag(*found, constraints.unconstrained(), selection) if constraints else oriented
    return SearchOutcome(skeleton, triples, oriented, unaided.marks, dropped)


def separate_by_possible_d_sep(
    skeleton: Skeleton, tester: IndependenceTester, constraints: Constraints, pairs: Ints
) -> None:
    """Separate the pairs for which no set of neighbours is enough.

    If any set separates x and y, then so does D-SEP(x, y) or D-SEP(y, x): the pair's ancestors that are joined to that
    end by a path of colliders which are such ancestors too. So it is enough to try the subsets of Possible-D-SEP that
    are connected to the end, and whose members lie on a path from x to y and depend on x or y. A separating set is
    missed only if a limit is hit.
    """
    triples, pools = by_separating_set(skeleton), skeleton.pools(constraints)
    heads = arrowheads(np.concatenate([triples.colliders, triples.ambiguous]), len(skeleton.adjacent))
    related = skeleton.adjacent | (skeleton.marginal <= np.log(tester.alpha)) | (skeleton.marginal == UNDECIDABLE)
    usable = _in_same_block(skeleton.adjacent, pairs) & (related[pairs[:, 0]] | related[pairs[:, 1]])
    walks = pools._replace(walkable=possible_d_sep_steps(pools, skeleton.adjacent, heads), usable=usable)
    limited = replace(tester, depth=POSSIBLE_D_SEP_DEPTH) if tester.depth is None else tester
    AdjacencySearch(skeleton, limited, constraints).separate_by_growing_sets(pairs, walks)


def _in_same_block(adjacent: Bools, pairs: Ints) -> Bools:
    """[pair, variable] says whether the variable is in the edge's biconnected block (Colombo et al., 2012)."""
    import networkx as nx

    blocks = list(nx.biconnected_components(nx.Graph(pairs_in(adjacent).tolist())))
    members = np.zeros((len(adjacent), len(blocks)), np.bool_)
    for block, variables in enumerate(blocks):
        members[list(variables), block] = True
    return members.T[np.nonzero(members[pairs[:, 0]] & members[pairs[:, 1]])[1]]


@kernel
def possible_d_sep_steps(pools: CandidatePools, adjacent: Bools, heads: Bools) -> Bools:
    """[x, step] says whether a walk from x can take the step, passing only colliders and the middles of triangles.

    Possible-D-SEP(x) is where those steps lead. The walk's state is a step and not a variable, because a variable that
    is a dead end from one side may be passed from another.
    """
    starts, targets = pools.starts, pools.targets
    walkable, stack = np.zeros((len(adjacent), len(targets)), np.bool_), np.empty((len(targets) + 1, 2), np.int64)
    for x in range(len(adjacent)):
        stack[0, 0], stack[0, 1], waiting = -1, x, 1
        while waiting:
            waiting -= 1
            a, b = stack[waiting, 0], stack[waiting, 1]
            for step in range(starts[b], starts[b + 1]):
                c = targets[step]
                passable = a < 0 or (c != a and c != x and (adjacent[a, c] or (heads[a, b] and heads[c, b])))
                if passable and not walkable[x, step]:
                    stack[waiting, 0], stack[waiting, 1], walkable[x, step] = b, c, True
                    waiting += 1
    return walkable
