"""Endpoint marks found with common causes hidden, beside the peers' FCI.

Each sample hides its own random choice of the variables with two children or more. A mark is right if the true
maximal ancestral graph (MAG) has it, and wrong if it is a tail or arrowhead that the MAG lacks. A circle is neither,
but it counts in the last column where the true PAG has one too.
"""

import contextlib
import io
from functools import partial

import contestants
import numpy as np

from causalweave.bench.runner import expert_for
from causalweave.bench.sources.networks import choose_hidden, load_network, true_graph
from causalweave.graph.knowledge import Constraints
from causalweave.graph.marks import CIRCLE, directed, marks_of
from causalweave.search.constraint.conditioning import IndependenceTester
from causalweave.search.constraint.fci import fci
from causalweave.stats.independence.choice import Oracle
from sections.markdown import table
from sections.setting import require

FCIS = {"andrey's FCI": "andrey", "causal-learn's FCI": "causal_learn", "`--method fci`": "causalweave"}
MODELS = {
    "`--hidden`, data alone": None,
    "`--hidden --model simulated:0.85`": "simulated:0.85",
    "`--hidden --model simulated:0.5:1`, a coin": "simulated:0.5:1",
}


def _true_pag(network, names):
    every = sorted(network.nodes)
    oracle = Oracle(directed(marks_of(true_graph(network), every)), [every.index(name) for name in names])
    return fci(IndependenceTester(oracle, depth=len(names)), Constraints.none(len(names)), "sepset").orientation.marks


def _contest(name, rows, hide, seed):
    """For each contestant: the marks that are right, wrong and as in the true PAG."""
    hidden = choose_hidden(network := load_network(name), hide, seed)
    frame, true = contestants.as_codes(network.sample(rows, seed).drop(columns=hidden)), true_graph(network, hidden)
    mag, pag = marks_of(true, list(frame)), _true_pag(network, list(frame))
    found = {"The true PAG": pag}
    with contextlib.redirect_stdout(io.StringIO()):
        for title, library in FCIS.items():
            found[title] = getattr(contestants, library)("fci", frame)
    for title, model in MODELS.items():
        options = {"hidden": True, "model": expert_for(model, true, seed)}
        found[title] = contestants.causalweave("weave", frame, **options)
    return {
        title: [
            int(x.sum())
            for x in ((marks == mag)[marks > 0], (marks != mag)[marks % CIRCLE > 0], (marks == pag)[pag > 0])
        ]
        for title, marks in found.items()
    }


def blocks(setting):
    require("peers", "andrey", "causallearn")
    name, rows, hide, samples = setting.sized(("alarm", 5_000, 4, 10), ("asia", 500, 1, 1))
    runs = [
        setting.notebook.recall(
            f"{name}, {rows:,}, {hide} hidden, seed {seed}", partial(_contest, name, rows, hide, seed)
        )
        for seed in range(samples)
    ]
    means = [[title, *(f"{x:.1f}" for x in np.mean([run[title] for run in runs], axis=0))] for title in runs[0]]
    return {"hidden-causes": table(["", "right", "wrong", "as in the true PAG"], means)}
