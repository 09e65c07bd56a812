"""Time and peak memory on a large Parquet file, and on one ten times as long. Needs: pip install ".[bench]" pyarrow

    python benchmarks/scale.py [NETWORK] [--method NAME] [--rows N]

Each run is `causalweave discover` in a process of its own, start-up included, with its kernels already compiled.
The files go to the temporary folder and are deleted. Runs on Linux and macOS.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

BLOCK = 500_000


def write_sample(name, rows, path):
    """Returns the true edges. It runs in another process, since a child's peak memory starts from its parent's."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    from causalweave.bench.sources.networks import load_network
    from causalweave.parallel import thread_map

    network = load_network(name)

    def block(start):
        return pa.Table.from_pandas(network.sample(min(BLOCK, rows - start), seed=start), preserve_index=False)

    with pq.ParquetWriter(path, pa.Schema.from_pandas(network.sample(1, 0), preserve_index=False)) as writer:
        for table in thread_map(block, range(0, rows, BLOCK)):
            writer.write_table(table)
    return network.edges


def measure(path, method):
    """The result, the wall and processor seconds, and the peak resident bytes."""
    command = [sys.executable, "-m", "causalweave", "discover", path, "--method", method, "--json"]
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE) as run:
        printed = run.stdout.read()
        _, status, used = os.wait4(run.pid, 0)
    if status:
        sys.exit(f"causalweave failed on {path}.")
    peak = used.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return json.loads(printed), time.perf_counter() - start, used.ru_utime + used.ru_stime, peak


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("network", nargs="?", default="alarm")
    parser.add_argument("--method", default="weave", choices=["weave", "pc", "fci"])
    parser.add_argument("--rows", type=int, default=2_000_000, help="of the shorter file")
    given = parser.parse_args()
    print("| rows | file MB | seconds | CPU seconds | peak MB | true links found | false links |")
    print("|---|---|---|---|---|---|---|", flush=True)
    for rows, runs in ((given.rows, 2), (10 * given.rows, 1)):  # the very first run compiles
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "sample.parquet"
            with ProcessPoolExecutor(1, get_context("spawn")) as other:
                true = set(map(frozenset, other.submit(write_sample, given.network, rows, path).result()))
            *_, (result, seconds, busy, peak) = (measure(path, given.method) for _ in range(runs))
            found = {frozenset((edge["a"], edge["b"])) for edge in result["edges"]}
            print(
                f"| {rows:,} | {path.stat().st_size / 1e6:.0f} | {seconds:.1f} | {busy:.1f} | {peak / 1e6:.0f} "
                f"| {len(found & true)} of {len(true)} | {len(found - true)} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
