from contextlib import ExitStack

import pytest
from loopback import serving

from causalweave.expert import failures


@pytest.fixture
def serve(monkeypatch):
    """Starts a loopback endpoint that lasts for the test. Pauses between repeats are next to nothing."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(failures, "FIRST_PAUSE_SECONDS", 0.0001)
    with ExitStack() as stack:
        yield lambda reply: stack.enter_context(serving(reply))
