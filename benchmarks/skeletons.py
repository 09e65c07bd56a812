"""Every edge on which PC's skeleton differs from causal-learn's, and why. Needs: pip install ".[peers]"

    python benchmarks/skeletons.py [ROWS]

Both use G² at 0.05 on five samples of each network. For a differing edge it prints the test that removed it on one
side, with that test's p-value on both.
"""

import math
import sys
from itertools import combinations

import contestants
import numpy as np
from causallearn.search.ConstraintBased.PC import pc

from causalweave import discover
from causalweave.bench.sources.networks import load_network
from causalweave.stats.independence.choice import choose_test
from causalweave.stats.memory.statistics import MemoryStatistics
from causalweave.table.load import load_table


def differences(frame):
    names, result = list(frame), discover(frame, method="pc", test="g2", alpha=contestants.ALPHA)
    theirs = pc(frame.to_numpy(), contestants.ALPHA, "gsq", show_progress=False)
    test = choose_test(MemoryStatistics(load_table(frame).columns), "g2").test
    for x, y in np.argwhere(np.triu(np.ones_like(theirs.G.graph), 1)).tolist():
        if (kept := bool(result.graph.edge(names[x], names[y]))) == bool(theirs.G.graph[x, y]):
            continue
        if kept:
            sets = [given for given in stored_sets(theirs, x, y) if theirs.test(x, y, given) > contestants.ALPHA]
            given = sets[0]
        else:
            given = [names.index(name) for name in result.tests.pairs[names[x], names[y]].given]
        log_p = test.log_p(np.array([[x, y, *given]], np.int16))[0]
        ours = "undecidable" if log_p > 0 else f"{math.exp(log_p):.3g}"
        yield (
            f"{'only we' if kept else 'only they'} keep {names[x]} - {names[y]}; given {[names[z] for z in given]}, "
            f"their p is {theirs.test(x, y, given):.3g} and ours {ours}"
        )


def stored_sets(found, x, y):
    """causal-learn stores the union of a pair's separating sets, so these are its subsets."""
    union = sorted({int(z) for given in found.sepset[x, y] for z in given})
    return (given for size in range(len(union) + 1) for given in combinations(union, size))


def main():
    for name in ("asia", "child", "alarm"):
        for seed in range(5):
            frame = contestants.as_codes(load_network(name).sample(int(sys.argv[1]) if sys.argv[1:] else 10_000, seed))
            print(f"{name}, sample {seed}:", *(list(differences(frame)) or ["equal"]), sep="\n  ")


if __name__ == "__main__":
    main()
