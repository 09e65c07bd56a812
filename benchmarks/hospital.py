"""LLM-CD on a generated table of the size and imbalance of its paper's hospital one, with a simulated expert.

python benchmarks/hospital.py [--csv] [--skip STEPS] [--seed N]
"""

import argparse
import resource
import time
from tempfile import TemporaryDirectory

import duckdb
import numpy as np
import pandas as pd

import causalweave
from causalweave.bench.metrics import arrow_overlap
from causalweave.bench.networks import random_network

ROWS, COLUMNS, RARITY, CAUSES = 200_000, 230, 148, 8
TARGET = "cancer"


def hospital(seed: int) -> tuple[pd.DataFrame, list[tuple[str, str]]]:
    """A sparse network in which a third of the columns are cut into two or three categories, and one rare outcome."""
    rng, network, columns = np.random.default_rng(seed), random_network(COLUMNS - 1, 3, seed), {}

    def scaled(name: str) -> np.ndarray:
        return (columns[name] - columns[name].mean()) / columns[name].std()

    for name, node in network.nodes.items():
        columns[name] = node.draw([scaled(parent) for parent in node.parents], ROWS, rng)
        if rng.random() < 1 / 3:
            cuts = np.quantile(columns[name], np.sort(rng.uniform(0.1, 0.9, rng.integers(1, 3))))
            columns[name] = np.digitize(columns[name], cuts).astype(np.int8)
    causes = rng.choice(sorted(columns), CAUSES, replace=False).tolist()
    risk = rng.logistic(size=ROWS) + 0.4 * sum(map(scaled, causes))
    columns[TARGET] = risk > np.quantile(risk, 1 - 1 / RARITY)
    return pd.DataFrame(columns, copy=False), [*network.edges, *((name, TARGET) for name in causes)]


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--csv", action="store_true", help="Read the table from a file, in the time measured.")
    parser.add_argument("--skip")
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    data, edges = hospital(given.seed)
    print(f"{data.shape[0]:,} rows, {data.shape[1]} columns, {data[TARGET].sum():,} positive")
    with TemporaryDirectory() as folder:
        if given.csv:
            duckdb.connect().from_df(data).write_csv(path := f"{folder}/hospital.csv")
            data = path
        expert, start = causalweave.SimulatedExpert(edges, accuracy=0.9, seed=given.seed), time.perf_counter()
        result = causalweave.discover(
            data, method="llm-cd", target=TARGET, model=expert, skip=given.skip, seed=given.seed
        )
        seconds, megabytes = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    parents = arrow_overlap(*([edge for edge in found if edge[1] == TARGET] for found in (result.dag, edges)))
    print(f"{seconds:.1f} s, peak {megabytes:.0f} MB; screening kept {COLUMNS - len(result.record.dropped)}")
    for one in result.record.rounds:
        print(f"round {one.number}: {one.rows:,} rows, {one.added} edges added, {len(one.parents)} parents")
    print(", ".join(f"{used.step}: {used.questions} questions" for used in result.record.usage))
    print(f"parents: precision {parents.precision:.2f}, recall {parents.recall:.2f}\n{result.prediction}")


if __name__ == "__main__":
    main()
