"""Fits the weights with which weave reads a table that failed its checks: log-odds that a pair is linked.

They are fitted on the five measured systems, and on simulated tables with other seeds than the page scores.
"""

from contextlib import contextmanager
from functools import partial
from unittest.mock import patch

import numpy as np
from scipy.optimize import minimize

from causalweave.bench.sources.measured_tables import DATA, open_folder
from causalweave.bench.sources.simulated_tables import FLAWS, simulated_table
from causalweave.methods.problem import load_problem
from causalweave.methods.weave import recalibration
from causalweave.methods.weave.data_posterior import assess_data
from causalweave.methods.weave.scoring import score_table
from causalweave.options import Options
from causalweave.progress import silent
from sections.markdown import table

SYSTEMS = {
    "Auto MPG": ("auto_mpg",),
    "light tunnel": ("light_tunnel",),
    "Sachs": ("sachs_baseline", "sachs_conditions"),
    "web server": ("web_server",),
    "message queue": ("message_queue_1", "message_queue_2"),
}
"""The measured tables whose references are complete."""
SIMULATED = {100: 300, 101: 1000, 102: 1000, 103: 3000}
"""The rows for each seed. The page scores other seeds."""
SIMULATED_WEIGHT = 5
"""In systems: the simulated tables weigh as much as the measured ones."""
FEATURES = ["no link", "a clear link", "its triangles", "a strong link in none, in independent rows"]


def blocks(setting):
    fits = {"as shipped": recalibration.LINK_WEIGHTS, "refitted": fitted(setting, None)}
    rows = [[name, *(f"{x:.1f}" for x in weights)] for name, weights in fits.items()]
    return {"fitted": table(["log-odds", *FEATURES], rows)}


@contextmanager
def left_out(setting, name):
    """Meanwhile weave runs on weights to which this table's system gave nothing."""
    system = next((system for system, names in SYSTEMS.items() if name in names), None)
    with patch.object(recalibration, "LINK_WEIGHTS", fitted(setting, system)):
        yield


def fitted(setting, without):
    """Logistic regression. Each system weighs the same, and within one a table weighs as the root of its pairs."""
    groups = [
        ([_recall(setting, name, partial(_measured, setting, name)) for name in names], 1)
        for system, names in _systems(setting).items()
        if system != without
    ]
    draws = setting.sized([(x, rows, seed) for x in FLAWS for seed, rows in SIMULATED.items()], [("all-flaws", 200, 0)])
    groups.append(([_recall(setting, x, partial(simulated_table, *x)) for x in draws], SIMULATED_WEIGHT))
    parts = [
        (np.array(pairs), np.full(len(pairs), weight / len(pairs) ** 0.5 / sum(map(bool, tables))))
        for tables, weight in groups
        for pairs in tables
        if pairs
    ]
    pairs, weights = map(np.concatenate, zip(*parts, strict=True))
    sign, prior, features = 1 - 2 * pairs[:, 0], pairs[:, 1], pairs[:, 2:]

    def loss(x):
        return weights @ np.logaddexp(0, sign * (prior + features @ x)) + 0.01 * x @ x

    return minimize(loss, np.zeros(len(FEATURES))).x.round(1)


def _systems(setting):
    return setting.sized(SYSTEMS, dict(list(SYSTEMS.items())[:1]))


def _measured(setting, name):
    folder = open_folder(setting.file(f"real/{name}/{DATA}").parent)
    return folder.sample(None, 0), [(edge.a, edge.b) for edge in folder.true.edges]


def _recall(setting, name, source):
    return setting.notebook.recall(f"{name}: weave's reading", lambda: _pairs(*source()))


def _pairs(frame, edges):
    """For each pair: whether it is linked, its prior, and its features. None of a table that passes its checks."""
    problem, rng, linked = load_problem(frame, Options()), np.random.default_rng(0), set(map(frozenset, edges))
    data = assess_data(problem, score_table(problem.statistics, rng, silent), None, rng, silent)
    if (reading := data.known.link_evidence) is None:
        return []
    names, prior, features = problem.names, reading.prior(), reading.features(data.dependence)
    pairs = zip(*np.triu_indices(len(names), 1), strict=True)
    return [[float({names[a], names[b]} in linked), prior[a, b], *features[a, b]] for a, b in pairs]
