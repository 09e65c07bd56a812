"""Times a contestant in a process of its own, which imports only what that contestant needs."""

import multiprocessing
import os
import platform
import re
import statistics
import sys
import time
import warnings
from pathlib import Path

import contestants

MOST_CALLS, WINDOW_SECONDS = 25, 2


def race(contestant, task, frame, limit):
    """The median seconds of the calls that start within the window, the peak MB and the marks. None past the limit."""
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=_measure, args=(contestant, task, frame, theirs))
    process.start()
    theirs.close()
    try:
        ours.recv()
        return ours.recv() if ours.poll(limit) else None
    finally:
        process.kill()
        process.join()


def _measure(contestant, task, frame, pipe):
    warnings.simplefilter("ignore")
    sys.stdout = Path(os.devnull).open("w")  # noqa: SIM115
    call, times = getattr(contestants, contestant), []
    call(task, frame.iloc[:5000, :12])
    pipe.send("warm")
    while len(times) < MOST_CALLS and sum(times) < WINDOW_SECONDS:
        start = time.perf_counter()
        marks = call(task, frame)
        times.append(time.perf_counter() - start)
    pipe.send((statistics.median(times), peak_megabytes(), marks))


def peak_megabytes():
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def machine():
    named = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return f"{len(os.sched_getaffinity(0))} cores ({named[1] if named else platform.machine()})"
