"""A study's size, update time and accuracy over many batches."""

import statistics
import tempfile
import time
from functools import partial
from pathlib import Path

from causalweave import Study
from causalweave.bench.metrics import arrow_accuracy, arrows
from causalweave.bench.runner import expert_for
from causalweave.bench.sources.networks import draw_batches, load_network, true_graph
from sections.markdown import table
from sections.racing import machine
from sections.setting import SIMULATED

NETWORK, ROWS = "child", 500
RECENT = 10
"""The time shown is the median of this many updates."""


def blocks(setting):
    shown, rows = setting.sized([10, 100], [1, 2]), []
    for method in ("weave", "nlpscm"):
        key = f"{method} on {shown[-1]} batches of {NETWORK}, {machine()}"
        sizes, seconds, scores = zip(*setting.notebook.recall(key, partial(_updates, method, shown[-1])), strict=True)
        rows += [
            [method, "MB", *(f"{sizes[number - 1]:.2f}" for number in shown)],
            ["", "seconds", *(f"{statistics.median(seconds[:number][-RECENT:]):.2f}" for number in shown)],
            ["", "F1", *(f"{scores[number - 1]:.2f}" for number in shown)],
        ]
    note = f"Seconds are the median of the last {RECENT} updates, on {machine()}."
    return {"long-study": f"{table(['after batch', '', *shown], rows)}\n\n{note}"}


def _updates(method, batches):
    network, steps = load_network(NETWORK), []
    with tempfile.TemporaryDirectory() as folder:
        study = Study(folder, method=method, model=expert_for(SIMULATED.spec, true_graph(network), 0))
        for batch in draw_batches(network, batches, ROWS, seed=0):
            start = time.perf_counter()
            result = study.update(batch)
            seconds, size = time.perf_counter() - start, sum(file.stat().st_size for file in Path(folder).iterdir())
            steps.append((size / 1e6, seconds, arrow_accuracy(arrows(result.graph), network.edges).f1))
    return steps
