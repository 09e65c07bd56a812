"""Updates that are killed outright, in forked processes. Each test confirms where the kill landed."""

import os
import shutil
import signal
from itertools import count

import numpy as np
import pytest
from loopback import sampled
from truth import categorical_table

from causalweave import Study

resource = pytest.importorskip("resource", reason="needs fork and resource limits")
pytestmark = [
    pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning"),
    pytest.mark.usefixtures("short_chains"),
    pytest.mark.parametrize("method", ["weave", "nlpscm"]),
]
FIRST, SECOND = (categorical_table("ab bc dc", 300, seed) for seed in range(2))


def fatal_signal(study, progress):
    """Adds the second batch in a child process. Returns the signal that killed it, or None if it finished."""
    if child := os.fork():
        status = os.waitpid(child, 0)[1]
        return os.WTERMSIG(status) if os.WIFSIGNALED(status) else None
    try:
        signal.alarm(60)
        study.update(SECOND, progress=progress)
    finally:
        os._exit(0)


def killing_at_report(number):
    reports = count()
    return lambda *_: next(reports) == number and os.kill(os.getpid(), signal.SIGKILL)


def killing_at_byte(offset):
    """Once the save begins, the system kills the process inside its first write beyond this offset of any file."""

    def progress(stage, *_):
        if stage == "Saving the study":
            signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            resource.setrlimit(resource.RLIMIT_FSIZE, (offset, offset))

    return progress


def outcome(result):
    return result.graph, result.beliefs, result.expert.answers, result.rows


@pytest.fixture
def server(serve):
    return serve(sampled([("a", "b"), ("b", "c")], confidence=0.8))


@pytest.fixture
def copy_of_study(tmp_path, server, method):
    """Makes copies of a study that holds the first batch, each with a reply cache of its own."""
    options = {"method": method, "model": "server:m", "base_url": server.url, "concurrency": 1}
    Study(tmp_path / "start", cache=tmp_path / "start", **options, budget=0).update(FIRST)

    def copy(name):
        server.requests.clear()
        return Study(shutil.copytree(tmp_path / "start", tmp_path / name), cache=tmp_path / name, budget=4)

    return copy


def test_an_update_killed_while_it_works_changes_nothing_and_a_rerun_pays_for_no_stored_reply(copy_of_study, server):
    whole, requests_so_far = copy_of_study("whole"), []
    before = whole.result()
    after = whole.update(SECOND, progress=lambda *_: requests_so_far.append(len(server.requests)))
    needed, paid_before_kill = len(server.requests), set()
    for number in {0, len(requests_so_far) - 1, *np.flatnonzero(np.diff(requests_so_far)) + 1}:
        study = copy_of_study(str(number))
        assert fatal_signal(study, killing_at_report(number)) == signal.SIGKILL
        paid_before_kill.add(len(server.requests))
        assert study.result() == before
        assert outcome(study.update(SECOND)) == outcome(after)
        assert needed <= len(server.requests) <= needed + 1, "only a reply that was on its way is asked for again"
    assert paid_before_kill > {0, needed}, "one kill must land between two requests"


def test_an_update_killed_inside_a_write_leaves_the_study_as_it_was(copy_of_study):
    whole = copy_of_study("whole")
    before, intact = whole.result(), (whole.folder / "study.sqlite").read_bytes()
    after, half_written = whole.update(SECOND), []
    for offset in np.linspace(100, (whole.folder / "study.sqlite").stat().st_size - 100, 6).astype(int).tolist():
        study = copy_of_study(str(offset))
        assert fatal_signal(study, killing_at_byte(offset)) == signal.SIGXFSZ
        half_written.append((study.folder / "study.sqlite").read_bytes() != intact)
        assert study.result() == before
        assert outcome(study.update(SECOND)) == outcome(after)
    assert set(half_written) == {False, True}, "kills must land both in the journal and in the database itself"
