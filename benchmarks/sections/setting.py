"""What a section is run with, and the expert that each network gets.

The recorded answers were published by others on github.com, and are rewritten as `a,b,answer`. GPT-4o's on Child and
Alarm are from WXY604/LLM-based-causal-discovery at bf2c2b7. An arrow there means "changes before", so ancestors get
one too, and no pair is denied. GPT-4's on Asia are from tyMadara/ILS-CSL at f553813, and cover 27 of the 28 pairs.
"""

from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from sections.notebook import Notebook

RECORDED = {"asia": "GPT-4", "child": "GPT-4o", "alarm": "GPT-4o"}


@dataclass(frozen=True)
class Witness:
    """An expert as `--model` takes it, and as the page names it."""

    spec: str | None
    label: str


SIMULATED = Witness("simulated:0.8", "simulated 80%")
GOOD = Witness("simulated:0.9:0.15:0.15", "simulated good expert")
COIN = Witness("simulated:0.5:0.35:0.65", "simulated coin on 35% of pairs")
LOCAL = Witness("local", "live SmolLM2-360M")


class UnavailableError(Exception):
    """The section cannot be run here, so its blocks stay as they are."""


@dataclass(frozen=True)
class Setting:
    data: Path | None
    """It holds answers/ and real/."""
    variables: Path
    """It holds each network's descriptions."""
    quick: bool
    notebook: Notebook
    release: Path | None = None
    """The `src` folder of an earlier release, to be timed beside this one."""

    def sized(self, full, quick):
        return quick if self.quick else full

    @property
    def seeds(self):
        return range(self.sized(5, 1))

    def witness(self, network):
        """The recorded answers of a network that has some, and otherwise a simulated expert. A quick run needs none."""
        if network not in RECORDED or (self.quick and not self.data):
            return SIMULATED
        model = RECORDED[network]
        return Witness(f"table:{self.file(f'answers/{network}.{model.lower()}.csv')}", f"recorded {model}")

    def file(self, name):
        if not self.data or not (file := self.data / name).is_file():
            raise UnavailableError(f"it needs {name} in the folder of --data")
        return file

    def descriptions(self, network):
        if not (file := self.variables / f"{network}.csv").is_file():
            raise UnavailableError(f"it needs {file.name} in the folder of --variables")
        return str(file)


def require(extra, *modules):
    if absent := [module for module in modules if find_spec(module) is None]:
        raise UnavailableError(f"it needs {absent[0]}: pip install '.[{extra}]'")
