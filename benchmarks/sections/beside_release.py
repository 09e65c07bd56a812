"""This checkout's speed beside an earlier one's, whose `src` folder `--release` names. Each runs in its own process.

The command's time is the median of runs that alternate between the two, after one each that fills the caches.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from sections.local_speed import seconds_per_pair
from sections.markdown import table
from sections.racing import machine
from sections.setting import UnavailableError, require
from sections.speed import sample

OWN = Path(__file__).resolve().parents[2] / "src"
_STORING = """
import json, sys, time
import pandas as pd
from causalweave import discover

frame = pd.read_pickle(sys.argv[1])
discover(frame.iloc[:, :12], method="pc").to_dict()
start = time.perf_counter()
result = discover(frame, method="pc")
found = time.perf_counter()
result.to_dict()
print(json.dumps([found - start, time.perf_counter() - found]))
"""


def blocks(setting):
    if setting.release is None:
        raise UnavailableError("it needs --release")
    require("local", "torch", "transformers")
    sources, columns = (OWN, setting.release.resolve()), setting.sized(1_000, 20)

    def recall(what, measure):
        return setting.notebook.recall(f"{what} beside the release, {machine()}", measure)

    searching, storing = zip(*recall("PC", lambda: [_storing(x, columns) for x in sources]), strict=True)
    rows = {
        "`discover example:diabetes`, whole command": recall(
            "diabetes", partial(_commands, sources, setting.sized(9, 1))
        ),
        f"PC on {columns:,} Gaussian columns": searching,
        "`to_dict()` of that result": storing,
        "SmolLM2-135M, one pair": recall("a local model", lambda: list(map(seconds_per_pair, sources))),
    }
    cells = [[what, *(f"{seconds:.2f}" for seconds in both)] for what, both in rows.items()]
    return {"beside-release": table(["seconds", "now", "first release"], cells)}


def _run(source, *arguments):
    environment = os.environ | {"PYTHONPATH": str(source), "PYTHONDONTWRITEBYTECODE": ""}
    return subprocess.run([sys.executable, *arguments], env=environment, capture_output=True, check=True).stdout


def _commands(sources, repeats):
    def timed(source):
        start = time.perf_counter()
        _run(source, "-m", "causalweave", "discover", "example:diabetes")
        return time.perf_counter() - start

    _, *runs = ([timed(source) for source in sources] for _ in range(1 + repeats))
    return list(map(statistics.median, zip(*runs, strict=True)))


def _storing(source, columns):
    with tempfile.TemporaryDirectory() as folder:
        sample(f"random-{columns}", 5_000)[0].to_pickle(file := Path(folder, "frame.pickle"))
        return json.loads(_run(source, "-c", _STORING, str(file)))
