"""Ratings and counts with and without their order, and known networks whose categories are saved as integer codes.

Each kind of rating has ten tables of 400 rows. No types are declared, so the data chooses the order, and "unordered"
declares the same columns categorical. Ratings run from 1 to 5 unless the kind says otherwise. In "mixed", a third of
the columns stay measurements. Each network has two samples of 1,000 rows.

Neither is quite a blind test. The rule for counts was changed after a low figure here, and the rule that tells codes
from ratings was designed with these networks in view. It can err on a few hundred rows or fewer.
"""

import time

import numpy as np
import pandas as pd

import causalweave
from causalweave.bench.sources.networks import load_network
from sections.comparison import comparison

KINDS = ("even thresholds", "uneven thresholds", "skewed", "3 to 8 levels", "ratings cause ratings", "counts", "mixed")
NETWORKS = ("child", "alarm", "insurance")
ENTRANTS = {
    "weave": ("weave", True),
    "weave, unordered": ("weave", False),
    "our PC": ("pc", True),
    "our PC, unordered": ("pc", False),
}
_FIRST_SEED = 100
"""Lower seeds were used in development."""


def blocks(setting):
    seeds = range(_FIRST_SEED, _FIRST_SEED + setting.sized(10, 1))
    simulated = {kind: [rating_table(kind, seed) for seed in seeds] for kind in setting.sized(KINDS, KINDS[:1])}
    coded = {name: [_coded(name, seed) for seed in seeds[:2]] for name in setting.sized(NETWORKS, ["sachs"])}
    return {"ratings": _compared(simulated), "ratings and integer codes": _compared(coded)}


def rating_table(kind, seed, rows=400):
    """A linear system of 10 to 15 columns, seen through bins, and its edges."""
    rng = np.random.default_rng([seed, KINDS.index(kind)])
    count = int(rng.integers(10, 16))
    edges = np.triu(rng.random((count, count)) < rng.uniform(2, 3) / (count - 1), 1)
    weights = edges * rng.uniform(0.4, 1, edges.shape) * rng.choice([-1, 1], edges.shape)
    names, causes, columns = [f"q{at}" for at in rng.permutation(count)], np.zeros((rows, count)), {}
    for at, name in enumerate(names):
        mean = causes @ weights[:, at]
        latent = _standardised(mean + rng.normal(size=rows))
        cuts = np.linspace(-1.2, 1.2, rng.integers(2, 8) if kind == "3 to 8 levels" else 4)
        if kind in ("uneven thresholds", "3 to 8 levels"):
            cuts = np.sort(cuts + rng.normal(0, 0.3, len(cuts)))
        elif kind == "skewed":
            cuts = 0.8 * cuts + rng.choice([-0.9, 0.9])
        seen = rng.poisson(np.exp(0.6 + 0.45 * mean.clip(-3, 3))) if kind == "counts" else np.digitize(latent, cuts) + 1
        columns[name] = latent if kind == "mixed" and at % 3 == 0 else seen
        causes[:, at] = _standardised(seen) if kind in ("ratings cause ratings", "counts") else latent
    return pd.DataFrame(columns), {(names[a], names[b]) for a, b in np.argwhere(edges)}


def _standardised(values):
    return (values - values.mean()) / values.std()


def _coded(name, seed):
    network = load_network(name)
    return network.sample(1000, seed).apply(lambda column: column.cat.codes), set(network.edges)


def _compared(groups):
    for entrant in ENTRANTS.values():  # compiles the kernels
        _run(*next(iter(groups.values()))[0], *entrant)
    return comparison(
        {
            kind: {name: [_run(*x, *entrant) for x in tables] for name, entrant in ENTRANTS.items()}
            for kind, tables in groups.items()
        }
    )


def _run(frame, true, method, ordered):
    unordered = {name: {"type": "categorical"} for name in frame.select_dtypes("integer")}
    started = time.process_time()
    found = set(causalweave.discover(frame, method=method, variables=None if ordered else unordered).dag)
    return 2 * len(found & true) / (len(found) + len(true)), time.process_time() - started
