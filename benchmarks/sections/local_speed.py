"""A local model's seconds per pair, for any checkout: python benchmarks/sections/local_speed.py SRC_FOLDER ..."""

import os
import subprocess
import sys
from pathlib import Path

MODEL = "local:HuggingFaceTB/SmolLM2-135M-Instruct"
PAIRS = 13
_TIMED = """
import sys, tempfile, time
from causalweave import discover

def timed(budget):
    with tempfile.TemporaryDirectory() as cache:
        start = time.perf_counter()
        result = discover("example:asia", model=sys.argv[1], budget=budget, cache=cache)
        return time.perf_counter() - start, result.expert.calls

_, (base, few), (whole, many) = map(timed, (1, 1, int(sys.argv[2])))
print((whole - base) / (many - few))
"""


def seconds_per_pair(source: Path) -> float:
    """Warm seconds per pair of `discover` on Asia, with the package under `source` and an empty cache of replies.

    After one call to warm up, a call with one pair is subtracted from one with `PAIRS`. That leaves out the search
    and the loading of the model, which every call repeats.
    """
    if not (source / "causalweave").is_dir():
        raise FileNotFoundError(f"{source} holds no causalweave package. Give a checkout's src folder.")
    environment = os.environ | {"PYTHONPATH": str(source.resolve()), "HF_HUB_DISABLE_PROGRESS_BARS": "1"}
    command = [sys.executable, "-c", _TIMED, MODEL, str(PAIRS)]
    return float(subprocess.run(command, env=environment, stdout=subprocess.PIPE, text=True, check=True).stdout)


if __name__ == "__main__":
    for folder in sys.argv[1:]:
        print(f"{folder}: {seconds_per_pair(Path(folder)):.3f} s per pair")
