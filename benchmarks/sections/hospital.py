"""LLM-CD on a generated table of the size and imbalance of its paper's hospital one, with a simulated expert."""

import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from statistics import median
from tempfile import TemporaryDirectory

import duckdb
import numpy as np
import pandas as pd

import causalweave
from sections.cases import random_network
from sections.markdown import figure, table
from sections.racing import machine, peak_megabytes

ROWS, COLUMNS, RARITY, CAUSES = 200_000, 230, 148, 8
TARGET = "cancer"
_SCORES = ("accuracy", "majority", "recall", "precision", "auc")


def _hospital(rows, seed):
    """A sparse network in which a third of the columns are cut into two or three categories, and one rare outcome."""
    rng, network, columns = np.random.default_rng(seed), random_network(COLUMNS - 1, 3, seed), {}

    def scaled(name):
        return (columns[name] - columns[name].mean()) / columns[name].std()

    for name, node in network.nodes.items():
        columns[name] = node.draw([scaled(parent) for parent in node.parents], rows, rng)
        if rng.random() < 1 / 3:
            cuts = np.quantile(columns[name], np.sort(rng.uniform(0.1, 0.9, rng.integers(1, 3))))
            columns[name] = np.digitize(columns[name], cuts).astype(np.int8)
    causes = rng.choice(sorted(columns), CAUSES, replace=False).tolist()
    risk = rng.logistic(size=rows) + 0.4 * sum(map(scaled, causes))
    columns[TARGET] = risk > np.quantile(risk, 1 - 1 / RARITY)
    return pd.DataFrame(columns, copy=False), [*network.edges, *((name, TARGET) for name in causes)]


def _run(rows, from_file):
    data, edges = _hospital(rows, seed=0)
    with TemporaryDirectory() as folder:
        if from_file:
            duckdb.connect().from_df(data).write_csv(path := f"{folder}/hospital.csv")
            data = path
        expert, start = causalweave.SimulatedExpert(edges, accuracy=0.9), time.perf_counter()
        result = causalweave.discover(data, method="llm-cd", target=TARGET, model=expert)
        seconds, peak = time.perf_counter() - start, peak_megabytes()
    found, true = ({a for a, b in arrows if b == TARGET} for arrows in (result.dag, edges))
    counts = [COLUMNS - len(result.record.dropped), f"{len(found & true)} of {CAUSES}", len(found - true)]
    scores = [figure(result.prediction.scores[name]) for name in _SCORES]
    return {"seconds": seconds, "peak": peak, "outcome": [*counts, *scores]}


def _in_its_own_process(*given):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(_run, *given).result()


def blocks(setting):
    (rows, repeats), times = setting.sized((ROWS, 3), (5_000, 1)), []
    for title, from_file in (("A data frame", False), ("A CSV file", True)):
        measure = partial(_in_its_own_process, rows, from_file)
        runs = [
            setting.notebook.recall(f"hospital, {rows:,}: {title}, {machine()}, {n}", measure) for n in range(repeats)
        ]
        seconds = [run["seconds"] for run in runs]
        spread = f"{median(seconds):.0f} ({min(seconds):.0f} to {max(seconds):.0f})"
        times.append([title, spread, f"{max(run['peak'] for run in runs):,.0f}"])
    header = ["columns kept", "true parents", "false", *_SCORES[:-1], "AUC"]
    timing = table(["input", f"seconds: median and range of {repeats} runs", "highest peak MB"], times)
    return {"hospital": f"{table(header, [runs[0]['outcome']])}\n\n{timing}\n\nThese ran on {machine()}."}
