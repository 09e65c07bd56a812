"""Progress, Ctrl-C and a lack of memory."""

import io
import signal
import subprocess
import sys
import threading

import numba
import pytest
from rich.console import Console
from typer.testing import CliRunner

from causalweave import CausalweaveError, discover
from causalweave.cli import progress_display
from causalweave.cli.app import app
from causalweave.progress import COMPILING


class Log(io.StringIO):
    def __init__(self):
        super().__init__()
        self.written = threading.Condition()

    def write(self, text):
        with self.written:
            super().write(text)
            self.written.notify_all()

    def gets(self, words, times=1):
        with self.written:
            return self.written.wait_for(lambda: self.getvalue().count(words) >= times, 60)


def test_a_log_moves_during_one_long_step_and_says_once_that_it_compiles(monkeypatch):
    monkeypatch.setattr(progress_display, "_LOG_SECONDS", 0)
    monkeypatch.setattr(progress_display, "_TICK_SECONDS", 0.001)
    monkeypatch.setattr(progress_display, "COMPILING", compiling := threading.Event())
    with progress_display.ProgressDisplay(Console(file=(log := Log()), force_terminal=False, width=200)) as display:
        display.report("Sampling graphs", 30, 100)
        assert log.gets("Sampling graphs: 30 of 100", 3)
        assert "ompiling" not in log.getvalue()
        compiling.set()
        assert log.gets(": compiling", 3)
    assert log.getvalue().count("later runs skip it") == 1


def test_the_flag_is_set_just_while_numba_compiles():
    import causalweave.compiling  # noqa: F401

    seen = []

    def marked(): ...

    @numba.extending.overload(marked)
    def _():
        seen.append(COMPILING.is_set())
        return lambda: 1

    assert numba.njit(lambda: marked())() == 1
    assert (set(seen), COMPILING.is_set()) == ({True}, False)


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_ctrl_c_ends_a_command_that_is_stuck_in_machine_code():
    script = """
import hashlib, os, signal, threading
from causalweave.cli.running import running
with running():
    threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()
    hashlib.pbkdf2_hmac("sha256", b"", b"", 2**31 - 1)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stderr.splitlines()[-1]) == (128 + signal.SIGINT, "Stopped.")


def test_a_lack_of_memory_gets_a_remedy(monkeypatch):
    def refuse(*_, **__):
        raise MemoryError

    monkeypatch.setattr("causalweave.methods.weave.method.score_table", refuse)
    with pytest.raises(CausalweaveError, match="--effort low") as raised:
        discover("example:asia")
    assert isinstance(raised.value, MemoryError)
    monkeypatch.setattr("causalweave.cli.running.open_result", refuse)
    done = CliRunner().invoke(app, ["explain", "anything", "a", "b"])
    assert (done.exit_code, "needs more memory" in done.stderr) == (1, True)
