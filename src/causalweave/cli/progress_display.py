"""Shows progress on standard error: a bar in a terminal, and elsewhere a line for each stage and every two seconds."""

import threading
import time
from typing import Self

from rich.console import Console

from causalweave.cli.views.terminal import printable
from causalweave.progress import COMPILING

_TICK_SECONDS, _LOG_SECONDS = 0.1, 1.5
_COMPILING = "Compiling the search for this machine. That takes a minute or so, and later runs skip it."


class ProgressDisplay:
    """`report` is a `Progress`. A thread of its own keeps the display moving while one long step runs."""

    def __init__(self, errors: Console) -> None:
        self._errors, self._stopped, self._printing = errors, threading.Event(), threading.RLock()
        self._state: tuple[str, int, int | None] = ("Reading", 0, None)
        self._started = self._written = time.monotonic()
        self._ticker = threading.Thread(target=self._tick, daemon=True)
        self._bar = None
        if errors.is_terminal:
            from rich import progress as bars

            text = bars.TextColumn("{task.description}", markup=False)
            columns = bars.SpinnerColumn(), text, bars.BarColumn(), bars.TaskProgressColumn(), bars.TimeElapsedColumn()
            self._bar = bars.Progress(*columns, console=errors, transient=True, redirect_stdout=False)
            self._task = self._bar.add_task(self._state[0], total=None)

    def __enter__(self) -> Self:
        if self._bar:
            self._bar.start()
        self._ticker.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        self._ticker.join()

    def stop(self) -> None:
        self._stopped.set()
        if self._bar:
            self._bar.stop()

    def report(self, stage: str, done: int, total: int | None) -> None:
        before, self._state = self._state, (stage, done, total)
        if self._bar and self._state != before:
            if stage != before[0]:
                self._bar.remove_task(self._task)
                self._task = self._bar.add_task(printable(stage), total=total)
            self._bar.update(self._task, completed=done, total=total)
        elif stage != before[0]:
            self._write(f"{printable(stage)}...")

    def _tick(self) -> None:
        told = False
        while not self._stopped.wait(_TICK_SECONDS):
            if COMPILING.is_set() and not told:
                told = True
                self._write(_COMPILING)
            if not self._bar and time.monotonic() - self._written >= _LOG_SECONDS:
                stage, done, total = self._state
                steps = ": compiling" if COMPILING.is_set() else f": {done:,} of {total:,}" if total else ""
                self._write(f"{printable(stage)}{steps} ({time.monotonic() - self._started:,.0f} s)")

    def _write(self, line: str) -> None:
        with self._printing:
            self._written = time.monotonic()
            self._errors.print(line)
