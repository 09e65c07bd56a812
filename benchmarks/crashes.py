"""Kills `causalweave update` at random moments, and checks the study after each. Needs: pip install ".[bench]"

    python benchmarks/crashes.py [NETWORK] [--method NAME] [--kills N]

The model is the tests' mock endpoint, which counts the requests. Every other kill is aimed at the moment of saving.
"""

import argparse
import random
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from causalweave import Study
from causalweave.bench.networks import load_network
from causalweave.bench.sequential.batches import draw_batches

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from loopback import sampled, serving

SAVING_SECONDS = 0.05


def kill(study, batch, seconds, saving):
    """Counted from the first sign of work or, if `saving`, from when the update begins to write."""
    command = [sys.executable, "-m", "causalweave", "update", study, batch, "--cache", study]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if not saving or line.startswith("Saving"))
        time.sleep(seconds)
        process.kill()


def outcome(result):
    return result.graph, result.beliefs, result.expert.answers, result.rows


def trials(folder, server, given):
    """For each kill: how the study opened, whether the rerun matched, and the requests beyond an unbroken run's."""
    first, second = draw_batches(load_network(given.network), 2, 500, seed=0)
    second.to_csv(batch := folder / "second.csv", index=False)
    options = {"method": given.method, "model": "server:m", "base_url": server.url, "concurrency": 1, "budget": 10}
    before, rng = Study(folder / "start", cache=folder / "start", **options).update(first), random.Random(0)

    def copy(name):
        server.requests.clear()
        return Study(shutil.copytree(folder / "start", folder / name), cache=folder / name)

    start, after = time.monotonic(), copy("whole").update(batch)
    span, needed = time.monotonic() - start, len(server.requests)
    for number in range(given.kills):
        study, saving = copy(str(number)), number % 2 == 1
        kill(study.folder, batch, rng.uniform(0, SAVING_SECONDS if saving else 2 * span), saving)
        paid, opened = len(server.requests), outcome(study.result())
        state = "as before" if opened == outcome(before) else "as after" if opened == outcome(after) else "BROKEN"
        same = outcome(study.update(batch)) == outcome(after)
        yield state, "no" if not paid else "all" if paid == needed else "some", same, len(server.requests) - needed


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("network", nargs="?", default="child")
    for flag, default in (("--method", "weave"), ("--kills", 50)):
        parser.add_argument(flag, type=type(default), default=default)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, serving(sampled(load_network(given.network).edges)) as server:
        counts = Counter(trials(Path(folder), server, given))
    print("| opened | requests sent by then | rerun matches | requests repeated | kills |\n|---|---|---|---|---|")
    for row, count in sorted(counts.items()):
        print(f"| {' | '.join(map(str, row))} | {count} |")


if __name__ == "__main__":
    main()
