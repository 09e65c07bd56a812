"""Opens the RESULT that a command is given."""

from causalweave.methods.result import Result
from causalweave.study.store import holds_study
from causalweave.study.study import Study


def open_result(path: str) -> Result:
    """A result.json, its folder, or a study's latest."""
    return Study(path).result() if holds_study(path) else Result.load(path)
