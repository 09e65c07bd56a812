"""Tables that ship with the package. `README.md` beside them gives their sources."""

from dataclasses import dataclass
from pathlib import Path

from causalweave.errors import InputError, suggestion

_PREFIX = "example:"
_CONTEXTS = {"asia": "patients at a chest clinic", "diabetes": "patients with diabetes"}


@dataclass(frozen=True)
class Example:
    data: Path
    variables: Path
    context: str
    knowledge: Path | None


def find_example(data: object) -> Example | None:
    """The example that `example:NAME` names; None for any other data."""
    if not (isinstance(data, str) and data.startswith(_PREFIX)):
        return None
    name, folder = data.removeprefix(_PREFIX), Path(__file__).parent
    if name not in _CONTEXTS:
        raise InputError(f"There is no example {name!r}. {suggestion(name, _CONTEXTS)}")
    knowledge = next(folder.glob(f"{name}.knowledge.toml"), None)
    return Example(folder / f"{name}.csv", folder / f"{name}.variables.csv", _CONTEXTS[name], knowledge)
