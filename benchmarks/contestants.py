"""Each library's whole call for each task, on the same frame and, but for `pgmpy_default`, with the same test.

A call returns a matrix whose [a, b] is the mark at b's end: 0 for no edge, 1 a tail, 2 an arrowhead, 3 a circle.
A frame holds either whole numbers, which are categories, or floats.
"""

import numpy as np

ALPHA = 0.05
RESTARTS = {"climb": 0, "order": 20}


def as_codes(frame):
    return frame.apply(lambda column: column if column.dtype == float else _codes(column))


def _codes(column):
    return column.cat.remove_unused_categories().cat.codes.astype(int)


def _categorical(frame):
    return frame.dtypes.iloc[0].kind == "i"


def _from_arrows(arrows):
    """An undirected edge is an arrow each way."""
    return np.where(arrows & ~arrows.T, 2, arrows | arrows.T)


def causalweave(task, frame, **options):
    from causalweave import discover
    from causalweave.graph.marks import marks_of

    if task in RESTARTS:
        return _order_search(frame, thorough=task == "order")
    if task == "score":
        # weave's own graph also directs edges by their posterior, so it is not a class.
        arrows = set(discover(frame).dag)
        return class_of(np.array([[(a, b) in arrows for b in frame] for a in frame]))
    if task != "weave":
        options["alpha"] = ALPHA
    return marks_of(discover(frame, method=task, **options).graph, list(frame))


def causalweave_sepset(task, frame):
    """With the peers' rule for colliders, which needs no further tests."""
    return causalweave(task, frame, colliders="sepset")


def _order_search(frame, thorough):
    """From the frame to the best graph's class: weave without its sampling, or only its first, quick search."""
    from causalweave.methods.weave.scoring import best_graphs, score_table
    from causalweave.progress import silent
    from causalweave.stats.memory.statistics import MemoryStatistics
    from causalweave.table.load import load_table

    rng = np.random.default_rng(0)
    evidence = score_table(MemoryStatistics(load_table(frame).columns), rng, silent)
    return class_of((best_graphs(evidence, None, rng, silent)[1] if thorough else evidence.quick_modes)[0].arrows)


def class_of(arrows):
    from causalweave.graph.orientation.cpdag import compelled_arrows

    return _from_arrows(arrows | (arrows & ~compelled_arrows(arrows)).T)


def andrey(task, frame):
    import andrey

    search, _, bic = task.partition("-")
    score = ("local_score_BIC_categorical" if bic else "local_score_BDeu") if _categorical(frame) else "local_score_BIC"
    if search == "score":
        found = andrey.boss(frame, score_func=score, seed=0)
    elif search == "ges":
        found = andrey.ges(frame, score_func=score)
    else:
        found = getattr(andrey, task)(frame, alpha=ALPHA, indep_test="gsq" if _categorical(frame) else "fisherz")
    return found.structure.to_numpy().T


def causal_learn(task, frame):
    from causallearn.search.ConstraintBased.FCI import fci
    from causallearn.search.ConstraintBased.PC import pc

    test = "gsq" if _categorical(frame) else "fisherz"
    if task == "pc":
        graph = pc(frame.to_numpy(), ALPHA, test, show_progress=False).G
    else:
        graph = fci(frame.to_numpy(), test, ALPHA, show_progress=False)[0]
    return np.array([1, 0, 2, 3])[graph.graph.T + 1]


def pgmpy(task, frame):
    from pgmpy.causal_discovery import PC

    test = "g_sq" if _categorical(frame) else "fisher_z"
    search = PC("stable", test, significance_level=ALPHA, max_cond_vars=frame.shape[1], show_progress=False)
    return _fitted(search, frame)


def pgmpy_default(task, frame):
    """With the test and level that it picks for the columns' type."""
    from pgmpy.causal_discovery import PC

    search = PC("stable", show_progress=False)
    return _fitted(search, frame.astype("category") if _categorical(frame) else frame)


def _fitted(search, frame):
    import networkx as nx

    graph = nx.DiGraph(list(search.fit(frame).causal_graph_.edges))
    graph.add_nodes_from(frame)
    return _from_arrows(nx.to_numpy_array(graph, list(frame)) > 0)


def flopsearch(task, frame):
    import flopsearch

    scaled = ((frame - frame.mean()) / frame.std()).to_numpy()
    return _from_arrows(flopsearch.flop(scaled, 2.0, restarts=RESTARTS[task]) > 0)
