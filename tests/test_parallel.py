import threading

import numba
import pytest

from causalweave.parallel import thread_map


@pytest.mark.parametrize("threads", [1, 2, 5])
def test_each_task_runs_once_and_the_results_keep_their_order(monkeypatch, threads):
    monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", threads)
    seen = []
    assert list(thread_map(lambda item: seen.append(item) or -item, range(300))) == [-item for item in range(300)]
    assert sorted(seen) == list(range(300))


def test_as_many_tasks_run_at_once_as_there_are_threads(monkeypatch):
    monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", 3)
    meeting = threading.Barrier(3, timeout=60)
    assert sorted(thread_map(lambda _: meeting.wait(), range(3))) == [0, 1, 2]


def test_a_tasks_error_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        list(thread_map(lambda item: 1 / item, [3, 2, 0, 1]))
