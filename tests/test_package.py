import doctest
import importlib
import pkgutil
import re
import subprocess
import sys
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


def test_a_plain_run_imports_no_slow_library_that_it_does_not_need():
    script = (
        "import sys, causalweave; str(causalweave.discover('example:diabetes', effort='low'));"
        "print(*{'duckdb', 'networkx', 'openai', 'sklearn', 'scipy.stats', 'scipy.special'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == []
