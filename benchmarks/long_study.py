"""A study's size, update time and accuracy over many batches. Needs: pip install ".[bench]"

    python benchmarks/long_study.py [NETWORK] [--method NAME] [--batches N] [--rows N]

The expert is simulated, and right about 80% of directions. The time is the median of the last ten updates.
"""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

from causalweave import Study
from causalweave.bench.hiding import true_graph
from causalweave.bench.metrics import arrow_overlap
from causalweave.bench.networks import load_network
from causalweave.bench.runner import expert_for
from causalweave.bench.sequential.batches import draw_batches


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("network", nargs="?", default="child")
    for flag, default in (("--method", "weave"), ("--batches", 100), ("--rows", 500)):
        parser.add_argument(flag, type=type(default), default=default)
    given = parser.parse_args()
    network, seconds = load_network(given.network), []
    true = true_graph(network)
    print("| batch | MB | seconds | F1 |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        study = Study(folder, method=given.method, model=expert_for("simulated:0.8", true, 0))
        for number, batch in enumerate(draw_batches(network, given.batches, given.rows, seed=0), start=1):
            start = time.perf_counter()
            result = study.update(batch)
            seconds.append(time.perf_counter() - start)
            if number % 10 == 0:
                size = sum(file.stat().st_size for file in Path(folder).iterdir()) / 1e6
                found = arrow_overlap([(x.a, x.b) for x in result.edges if x.mark == "-->"], network.edges)
                print(
                    f"| {number} | {size:.2f} | {statistics.median(seconds[-10:]):.2f} | {found.f1:.2f} |", flush=True
                )


if __name__ == "__main__":
    main()
