import runpy
import threading

import numba
import pytest

from causalweave import compiling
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


@pytest.mark.parametrize("writable", [True, False])
def test_kernels_run_whether_or_not_any_folder_can_hold_their_code(tmp_path, monkeypatch, caplog, writable):
    source = tmp_path / "kernels.py"
    source.write_text(
        "from causalweave.parallel import inlined, kernel\n"
        "@inlined\ndef double(x):\n    return 2 * x\n"
        "@kernel\ndef ratio(x, y):\n    return double(x) / y\n"
    )
    if not writable:  # Not even root can make a folder where a file stands.
        (tmp_path / "__pycache__").touch()
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    monkeypatch.setattr("numba.misc.appdirs.AppDirs.user_cache_dir", str(source))
    compiling._warn_of_no_cache.cache_clear()
    ratio = runpy.run_path(str(source), run_name=__name__)["ratio"]
    assert (ratio(3.0, 4.0), ratio(1.0, 0.0)) == (1.5, float("inf"))
    assert bool(list(tmp_path.rglob("*.nbi"))) == writable
    assert caplog.text.count("Set NUMBA_CACHE_DIR") == (not writable)


def test_a_tasks_error_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        list(thread_map(lambda item: 1 / item, [3, 2, 0, 1]))
