"""Time, peak memory and accuracy beside the peers. Needs Linux, and: pip install ".[peers]"

    python benchmarks/speed.py [pc fci climb order score] [--limit SECONDS] [--only NAME ...]

Each contestant has a process of its own, in which it warms up on a corner of the table first. The time is the median
of as many whole calls as start within four seconds (25 at most), and the memory is that process's peak. F1 is over the
edges of the true equivalence class, marks and all; for FCI it is over adjacencies.
"""

import argparse
import multiprocessing
import os
import re
import statistics
import sys
import time
import warnings
from pathlib import Path

import contestants
import numpy as np

TABLES = [("child", 10_000), ("alarm", 10_000), ("win95pts", 10_000), ("andes", 10_000), ("alarm", 200_000)]
OURS = ["causalweave", "causalweave_sepset"]
TASKS = {
    "pc": ([*TABLES, ("random-1000", 5_000)], [*OURS, "andrey", "causal_learn", "pgmpy"]),
    "fci": (TABLES, [*OURS, "andrey", "causal_learn"]),
    "climb": ([("random-200", 1_000), ("random-200", 5_000)], ["causalweave", "flopsearch"]),
    "order": ([("random-200", 1_000), ("random-200", 5_000)], ["causalweave", "flopsearch"]),
    "score": ([("alarm", 10_000), ("win95pts", 10_000), ("alarm", 200_000)], ["causalweave", "andrey"]),
}


def sample(name, rows):
    """A frame of codes or floats without constant columns, which some peers refuse, and the true class's marks."""
    from causalweave.bench.hiding import true_graph
    from causalweave.bench.networks import load_network, random_network
    from causalweave.graph.equivalence import compelled_arrows
    from causalweave.graph.marks import directed, marks_of

    network = random_network(int(name[7:]), 4, seed=0) if name.startswith("random-") else load_network(name)
    frame = contestants.as_codes(network.sample(rows, seed=0))
    arrows, varies = directed(marks_of(true_graph(network), list(frame))), (frame.nunique() > 1).to_numpy()
    return frame.loc[:, varies], np.where(compelled_arrows(arrows), 2, arrows | arrows.T)[np.ix_(varies, varies)]


def measure(contestant, task, frame, pipe):
    warnings.simplefilter("ignore")
    sys.stdout = sys.stderr = Path(os.devnull).open("w")  # noqa: SIM115
    call, times = getattr(contestants, contestant), []
    call(task, frame.iloc[:5000, :12])
    pipe.send("warm")
    while len(times) < 25 and sum(times) < 4:
        start = time.perf_counter()
        marks = call(task, frame)
        times.append(time.perf_counter() - start)
    peak = int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024
    pipe.send((statistics.median(times), peak, marks))


def race(contestant, task, frame, limit):
    """What `measure` found, or None if it ran past the limit."""
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=measure, args=(contestant, task, frame, theirs))
    process.start()
    theirs.close()
    ours.recv()
    outcome = ours.recv() if ours.poll(limit) else None
    process.kill()
    process.join()
    return outcome


def f1(marks, true, adjacencies):
    right = (marks > 0) & (true > 0) & (adjacencies | ((marks == true) & (marks == true).T))
    return 2 * right.sum() / ((marks > 0).sum() + (true > 0).sum())


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tasks", nargs="*", default=list(TASKS))
    parser.add_argument("--limit", type=float, default=300, help="seconds after which a contestant is stopped")
    parser.add_argument("--only", nargs="+", help="the contestants to run")
    arguments = parser.parse_args()
    for task in arguments.tasks:
        tables, names = TASKS[task]
        names = [name for name in names if name in (arguments.only or names)]
        print(f"\n| {task}: seconds, MB, F1 | {' | '.join(names)} |\n{'|---' * (len(names) + 1)}|", flush=True)
        for table, rows in tables:
            (frame, true), cells = sample(table, rows), []
            for name in names:
                if outcome := race(name, task, frame, arguments.limit):
                    seconds, peak, marks = outcome
                    cells.append(f"{seconds:.3g}, {peak:.0f}, {f1(marks, true, task == 'fci'):.3f}")
                else:
                    cells.append(f"over {arguments.limit:g}")
            print(f"| {table}, {rows:,} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
