"""How often `check` faults a true graph, and one that lacks an edge. Needs: pip install ".[bench]"

    python benchmarks/checking.py [NETWORK ...] [--rows N ...] [--samples N]

Each sample is checked against the true graph, and against that graph less one edge drawn at random.
"""

import argparse

import numpy as np

from causalweave import Edge, Graph, Knowledge, Result
from causalweave.bench.sources.networks import choose_hidden, load_network, true_graph
from causalweave.graph.marks import ARROW, TAIL, directed, marked_edges, marks_of
from causalweave.graph.orientation.cpdag import compelled_arrows
from causalweave.queries.check import check
from causalweave.search.constraint.conditioning import IndependenceTester
from causalweave.search.constraint.fci import fci
from causalweave.stats.independence.choice import Oracle
from causalweave.table.load import load_table

HIDDEN = 2
"""Common causes left out of a PAG."""


def true_graphs(network):
    """The DAG, its equivalence class, and the PAG that FCI finds with an oracle for a test."""
    names, dag = sorted(network.nodes), true_graph(network)
    arrows, hidden = directed(marks_of(dag, names)), choose_hidden(network, HIDDEN, seed=0)
    seen = [name for name in names if name not in hidden]
    pag = fci(IndependenceTester(Oracle(arrows, [names.index(name) for name in seen])), Knowledge().constraints(seen))
    open_ = np.where(compelled_arrows(arrows), ARROW, (arrows | arrows.T) * TAIL)
    return {"DAG": dag, "open": graph_of(open_, names), "PAG": graph_of(pag.orientation.marks, seen)}


def graph_of(marks, names):
    return Graph(names, [Edge(names[a], names[b], mark) for a, b, mark in marked_edges(marks)])


def checked(graph, network, variables, frame, pag):
    result = Result(
        method="fci" if pag else "pc",
        variables=tuple(variables[name] for name in graph.nodes),
        rows=len(frame),
        graph=graph,
        data_only=graph,
        dag=None if pag else tuple((a, b) for a, b in network.edges if graph.edge(a, b)),
        warnings=(),
        set_aside=(),
        knowledge=Knowledge(),
        options={},
    )
    return check(result, frame)


def outcomes(network, graphs, rows, seed):
    """For each kind of graph: a false alarm, a fault without the edge, and that pair as the worst violation."""
    frame, rng = network.sample(rows, seed), np.random.default_rng(seed)
    variables = {column.variable.name: column.variable for column in load_table(frame).columns}
    for kind, graph in graphs.items():
        lost = graph.edges[rng.integers(len(graph.edges))]
        lacking = Graph(graph.nodes, [edge for edge in graph.edges if edge != lost])
        whole, less = (checked(x, network, variables, frame, kind == "PAG").violations for x in (graph, lacking))
        yield bool(whole), bool(less), bool(less) and {less[0].a, less[0].b} == {lost.a, lost.b}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("networks", nargs="*", default=["asia", "child", "alarm", "ecoli70"])
    parser.add_argument("--rows", nargs="+", type=int, default=[500, 5000])
    parser.add_argument("--samples", type=int, default=100)
    given = parser.parse_args()
    print("| network | rows | false alarms | faulted without an edge | that pair comes first |\n|---|---|---|---|---|")
    for network in map(load_network, given.networks):
        graphs = true_graphs(network)
        for rows in given.rows:
            shares = np.mean([list(outcomes(network, graphs, rows, seed)) for seed in range(given.samples)], axis=0)
            cells = (" / ".join(f"{share:.2f}" for share in by_kind) for by_kind in shares.T)
            print(f"| {network.name} | {rows:,} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
