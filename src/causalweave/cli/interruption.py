"""Answers Ctrl-C within a second, even while Python cannot run its handler."""

import os
import signal
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from causalweave.progress import COMPILING

INTERRUPTED = 130
"""The exit status."""
_GRACE_SECONDS = 0.4


@contextmanager
def interruptible(announce: Callable[[bool], None]) -> Iterator[None]:
    """Ctrl-C raises `KeyboardInterrupt`, so that pending replies are kept. A second one ends the process.

    So does the first, if the main thread is in the compiler or in a long call of machine code. No reply is pending
    then, and files and studies are only ever replaced whole. `announce` is told whether the process ends at once.
    """
    handled, (heard, wakeup) = threading.Event(), socket.socketpair()

    def interrupt(*_: object) -> None:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        if not COMPILING.is_set():  # the compiler may swallow the exception
            handled.set()
            announce(False)
            raise KeyboardInterrupt

    def watch() -> None:
        while number := heard.recv(1):
            if number[0] == signal.SIGINT and not handled.wait(_GRACE_SECONDS):
                announce(True)
                os._exit(INTERRUPTED)

    wakeup.setblocking(False)
    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    usual, usual_wakeup = signal.signal(signal.SIGINT, interrupt), signal.set_wakeup_fd(wakeup.fileno())
    try:
        yield
    finally:
        signal.set_wakeup_fd(usual_wakeup)
        signal.signal(signal.SIGINT, usual)
        wakeup.shutdown(socket.SHUT_RDWR)
        watcher.join()
        wakeup.close()
        heard.close()
