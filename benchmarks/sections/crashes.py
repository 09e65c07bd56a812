"""Kills `causalweave update` at random moments, and checks the study after each.

The model is the tests' mock endpoint, which counts the requests. Of the kills at random moments, every other
is aimed at the saving. The requests take so little of the time that some more kills are aimed at them.
"""

import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from functools import cached_property, partial
from pathlib import Path

from causalweave import Study
from causalweave.bench.sources.networks import draw_batches, load_network
from sections.markdown import table

sys.path.append(str(Path(__file__).resolve().parents[2] / "tests"))
from loopback import sampled, serving

BUDGET = 10
NETWORK = "asia"
_CUES = ("", "Saving")
"""A delay is counted from the first line that starts so: the first sign of work, or the start of the transaction."""


def blocks(setting):
    (timed, aimed), rows = setting.sized((20, 5), (2, 1)), []
    for method in ("weave", "nlpscm"):
        with tempfile.TemporaryDirectory() as folder, serving(sampled(load_network(NETWORK).edges)) as server:
            rig = _Rig(Path(folder), server, method)
            kills = {f"kill {number}": partial(rig.at_a_moment, number) for number in range(timed)}
            kills |= {f"kill at a request {number}": partial(rig.at_a_request, number) for number in range(aimed)}
            trials = [setting.notebook.recall(f"{method} on {NETWORK}, {name}", kill) for name, kill in kills.items()]
        whole = sum(trial["before"] or trial["after"] for trial in trials)
        same, repeated = sum(trial["same"] for trial in trials), max(trial["repeated"] for trial in trials)
        rows.append([method, len(trials), whole, same, repeated])
    header = ["", "kills", "opened intact", "rerun matched an unbroken run", "most requests repeated"]
    return {"crashes": table(header, rows)}


class _Rig:
    """A study of one batch, whose copies are given the second."""

    def __init__(self, folder, server, method):
        self._folder, self._server, self._method, self._batch = folder, server, method, folder / "second.csv"

    @cached_property
    def _before(self):
        """The first batch asks nothing, or weave would have covered every pair before the second."""
        first, second = draw_batches(load_network(NETWORK), 2, 500, seed=0)
        second.to_csv(self._batch, index=False)
        options = {"model": "server:m", "base_url": self._server.url, "concurrency": 1, "budget": 0}
        start = self._folder / "start"
        return _outcome(Study(start, cache=start, method=self._method, **options).update(first))

    @cached_property
    def _unbroken(self):
        """Its outcome, its requests, and the seconds that the command went on after each cue."""
        study = self._copy("whole")
        with self._update(study) as process:
            lines = [(line, time.monotonic()) for line in process.stdout]
        if process.returncode:
            raise RuntimeError(f"The unbroken update failed: {lines[-1][0]}")
        spans = {cue: lines[-1][1] - next(at for line, at in lines if line.startswith(cue)) for cue in _CUES}
        return _outcome(study.result()), len(self._server.requests), spans

    def at_a_moment(self, number):
        rng, cue = random.Random(number), _CUES[number % 2]
        return self._trial(cue, lambda _: time.sleep(rng.uniform(0, self._unbroken[2][cue])))

    def at_a_request(self, number):
        def wait(process):
            wanted = random.Random(number).randrange(1, self._unbroken[1])
            while len(self._server.requests) < wanted and process.poll() is None:
                time.sleep(0.0005)

        return self._trial("", wait)

    def _trial(self, cue, wait):
        before, (after, needed, _) = self._before, self._unbroken
        study = self._killed(cue, wait)
        opened = _outcome(study.result())
        same = _outcome(study.update(self._batch)) == after
        return {
            "before": opened == before,
            "after": opened == after,
            "same": same,
            "repeated": len(self._server.requests) - needed,
        }

    def _killed(self, cue, wait):
        """A run that ends before its kill does not count."""
        for _ in range(20):
            study = self._copy("killed")
            with self._update(study) as process:
                if not any(line.startswith(cue) for line in process.stdout):
                    raise RuntimeError(f"The update ended without printing {cue!r}.")
                wait(process)
                process.kill()
            if process.returncode == -signal.SIGKILL:
                return study
        raise RuntimeError("Twenty updates in a row ended before they could be killed.")

    def _copy(self, name):
        shutil.rmtree(copy := self._folder / name, ignore_errors=True)
        self._server.requests.clear()
        return Study(shutil.copytree(self._folder / "start", copy), cache=copy, budget=BUDGET)

    def _update(self, study):
        """The result, which is printed once it is saved, comes last among the lines."""
        command = [sys.executable, "-u", "-m", "causalweave", "update", study.folder, self._batch]
        return subprocess.Popen(
            [*command, "--budget", str(BUDGET), "--cache", study.folder],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )


def _outcome(result):
    return result.graph, result.beliefs, result.expert.answers, result.rows
