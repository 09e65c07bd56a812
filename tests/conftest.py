import os

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _no_key_and_a_cache_of_its_own(monkeypatch, tmp_path_factory):
    monkeypatch.setenv("CAUSALWEAVE_CACHE", str(tmp_path_factory.mktemp("cache")))
    for name in list(os.environ):
        if name.endswith("_API_KEY") or name.startswith("OPENAI_"):
            monkeypatch.delenv(name)
