from contextlib import ExitStack

import pytest
from loopback import serving

from causalweave.expert import failures


@pytest.fixture
def serve(monkeypatch, tmp_path):
    """Starts a loopback endpoint that lasts for the test. Pauses between repeats are next to nothing."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    # The server speaks plain HTTP, and each new client would otherwise parse every trusted certificate.
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    monkeypatch.setenv("SSL_CERT_DIR", str(tmp_path))
    monkeypatch.setattr(failures, "FIRST_PAUSE_SECONDS", 0.0001)
    with ExitStack() as stack:
        yield lambda reply: stack.enter_context(serving(reply))
