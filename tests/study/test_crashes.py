"""Updates that are killed outright, in forked processes."""

import os
import random
import shutil
import signal
import threading
import time
from functools import partial

import pytest
from loopback import sampled
from truth import categorical_table

from causalweave import Study

pytestmark = [
    pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork"),
    pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning"),
    pytest.mark.usefixtures("short_chains"),
]
FIRST, SECOND = (categorical_table("ab bc dc", 300, seed) for seed in range(2))


def killed(study, after, saving):
    """Kills the update `after` seconds from its start or, if `saving`, from when it begins to write."""
    if child := os.fork():
        os.waitpid(child, 0)
        return
    try:
        signal.alarm(60)
        kill = partial(os.kill, os.getpid(), signal.SIGKILL)
        arm = threading.Timer(after, kill).start if after else kill
        if not saving:
            arm()
        study.update(SECOND, progress=lambda stage, *_: saving and stage == "Saving the study" and arm())
    finally:
        os._exit(0)


def outcome(result):
    return result.graph, result.beliefs, result.expert.answers, result.rows


@pytest.mark.parametrize("method", ["weave", "nlpscm"])
def test_a_killed_update_leaves_the_study_before_or_after_and_a_rerun_pays_for_no_stored_reply(tmp_path, serve, method):
    server, rng, stages = serve(sampled([("a", "b"), ("b", "c")], confidence=0.8)), random.Random(0), {}
    options = {"method": method, "model": "server:m", "base_url": server.url, "concurrency": 1}
    before = Study(tmp_path / "start", cache=tmp_path / "start", **options, budget=0).update(FIRST)

    def copy(name):
        server.requests.clear()
        return Study(shutil.copytree(tmp_path / "start", tmp_path / name), cache=tmp_path / name, budget=4)

    copy("warm").update(SECOND)  # Compiling kernels would stretch the spans until every kill came too late.
    start = time.monotonic()
    after = copy("whole").update(SECOND, progress=lambda stage, *_: stages.setdefault(stage, time.monotonic()))
    spans = {False: time.monotonic() - start, True: time.monotonic() - stages["Saving the study"]}
    needed = len(server.requests)
    assert needed > 1
    killed(study := copy("unsaved"), 0, saving=True)
    assert outcome(study.result()) == outcome(before)
    assert outcome(study.update(SECOND)) == outcome(after)
    assert len(server.requests) == needed
    for number in range(25):
        study, saving = copy(str(number)), number % 2 == 1
        killed(study, rng.uniform(0, 2 * spans[saving]), saving)
        assert outcome(study.result()) in (outcome(before), outcome(after))
        assert outcome(study.update(SECOND)) == outcome(after)
        assert needed <= len(server.requests) <= needed + 1, "only a reply that was on its way is asked for again"
