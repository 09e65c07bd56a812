import os
from contextlib import ExitStack
from dataclasses import replace

import pytest
from hypothesis import settings
from loopback import serving

from causalweave.expert.chat.providers import PROVIDERS
from causalweave.search.score.effort import EFFORTS, Effort

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=60)
settings.load_profile("seeded")
# Read by the processes that run the tests side by side, whose threads would otherwise compete for the same cores.
os.environ.setdefault("OMP_NUM_THREADS", "1")


@pytest.fixture(autouse=True)
def _no_key_and_a_cache_of_its_own(monkeypatch, tmp_path_factory):
    monkeypatch.setenv("CAUSALWEAVE_CACHE", str(tmp_path_factory.mktemp("cache")))
    for name in list(os.environ):
        if name.endswith("_API_KEY") or name.startswith(("OPENAI_", "ANTHROPIC_", "AZURE_", "CAUSALWEAVE_PRICE")):
            monkeypatch.delenv(name)


@pytest.fixture
def serve(monkeypatch, tmp_path):
    """Starts a loopback endpoint that lasts for the test. Pauses between repeats are next to nothing."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    # The server speaks plain HTTP, and each new client would otherwise parse every trusted certificate.
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    monkeypatch.setenv("SSL_CERT_DIR", str(tmp_path))
    for name, provider in PROVIDERS.items():
        monkeypatch.setitem(PROVIDERS, name, replace(provider, first_pause=0.0001))
    with ExitStack() as stack:
        yield lambda reply: stack.enter_context(serving(reply))


@pytest.fixture
def short_chains(monkeypatch):
    """Samples far fewer graphs, for a promise that holds however rough the probabilities are."""
    effort = Effort(redraws=0, draws=10, pilots=2, pilot_draws=5)
    monkeypatch.setitem(EFFORTS, "normal", effort)
    return effort
