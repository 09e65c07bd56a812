import doctest
import importlib
import pkgutil
import re
from pathlib import Path

import causalweave

ROOT = Path(__file__).parents[1]


def test_every_public_name_imports_and_is_in_the_manual():
    manual = (ROOT / "docs" / "python.md").read_text("utf-8")
    for name in causalweave.__all__:
        assert getattr(causalweave, name).__name__ == name
        assert re.search(rf"`{name}\b", manual), name


def test_the_examples_in_docstrings_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    modules = [
        importlib.import_module(found.name) for found in pkgutil.walk_packages(causalweave.__path__, "causalweave.")
    ]
    outcomes = [doctest.testmod(module) for module in modules]
    assert sum(outcome.attempted for outcome in outcomes) > 0
    assert not any(outcome.failed for outcome in outcomes)
