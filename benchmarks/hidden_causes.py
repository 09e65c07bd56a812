"""Endpoint marks found with common causes hidden, beside the peers' FCI. Needs: pip install ".[peers]"

    python benchmarks/hidden_causes.py [NETWORK] [--rows N] [--hide N] [--samples N]

Each sample hides its own random choice of the variables with two children or more. A mark is right if the true
maximal ancestral graph (MAG) has it, and wrong if it is a tail or arrowhead that the MAG lacks. A circle is neither,
but it counts in the last column where the true PAG has one too.
"""

import argparse
import contextlib
import io

import contestants
import numpy as np

from causalweave.bench.hiding import choose_hidden, true_graph
from causalweave.bench.networks import load_network
from causalweave.bench.runner import expert_for
from causalweave.graph.knowledge import Constraints
from causalweave.graph.marks import CIRCLE, directed, marks_of
from causalweave.search.conditioning import Tester
from causalweave.search.fci import fci
from causalweave.stats.independence import Oracle


def true_pag(network, names):
    every = sorted(network.nodes)
    oracle = Oracle(directed(marks_of(true_graph(network), every)), [every.index(name) for name in names])
    return fci(Tester(oracle, depth=len(names)), Constraints.none(len(names)), "sepset").orientation.marks


def contest(network, rows, hide, seed):
    """For each contestant: the marks that are right, wrong and as in the true PAG."""
    hidden = choose_hidden(network, hide, seed)
    frame, true = contestants.as_codes(network.sample(rows, seed).drop(columns=hidden)), true_graph(network, hidden)
    mag, pag = marks_of(true, list(frame)), true_pag(network, list(frame))
    found = {"the true PAG": pag}
    with contextlib.redirect_stdout(io.StringIO()):
        for name in ("andrey", "causal_learn", "causalweave"):
            found[f"{name} fci"] = getattr(contestants, name)("fci", frame)
    for model in (None, "simulated:0.85", "simulated:0.5:1"):
        options = {"hidden": True, "model": expert_for(model, true, seed)}
        found[f"weave --hidden, {model or 'data alone'}"] = contestants.causalweave("score", frame, **options)
    return {
        name: [(marks == mag)[marks > 0].sum(), (marks != mag)[marks % CIRCLE > 0].sum(), (marks == pag)[pag > 0].sum()]
        for name, marks in found.items()
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("network", nargs="?", default="alarm")
    for flag, default in (("--rows", 5000), ("--hide", 4), ("--samples", 10)):
        parser.add_argument(flag, type=int, default=default)
    given = parser.parse_args()
    runs = [contest(load_network(given.network), given.rows, given.hide, seed) for seed in range(given.samples)]
    print("| | right | wrong | as in the true PAG |\n|---|---|---|---|")
    for name in runs[0]:
        print(f"| {name} | {' | '.join(f'{mean:.1f}' for mean in np.mean([run[name] for run in runs], axis=0))} |")


if __name__ == "__main__":
    main()
