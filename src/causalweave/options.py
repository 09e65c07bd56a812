"""The options of a run, declared once for the Python API, the command line and the stored result."""

import os
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import Any

from causalweave.errors import InputError, suggestion


def _option(default: Any, placeholder: str, text: str, *, stored: bool = True, **limits: Any) -> Any:
    """A field with its help. `limits` may hold `choices`, or `least` for a whole number."""
    return field(default=default, metadata={"placeholder": placeholder, "help": text, "stored": stored, **limits})


@dataclass(frozen=True, kw_only=True)
class Options:
    """Checked on creation."""

    model: Any = _option(
        None,
        "SPEC",
        "The expert: local, local:NAME_OR_FOLDER, table:FILE, server:NAME (with --base-url), or one of openai, "
        "anthropic, gemini, deepseek, openrouter and ollama followed by :NAME. Without it, data alone.",
    )
    variables: Any = _option(
        None, "FILE", "A CSV of name,description and optionally type (categorical, continuous or ignore)."
    )
    context: str | None = _option(None, "TEXT", "One line on what the rows are.")
    knowledge: Any = _option(None, "FILE", "Tiers, forbidden and required edges, in TOML or Tetrad's format.")
    method: str = _option("weave", "NAME", "The method: weave, pc or fci.", choices=("weave", "pc", "fci"))
    hidden: bool = _option(False, "", "Let weave allow for hidden common causes. The graph is then a PAG.")
    budget: int | None = _option(
        None,
        "QUESTIONS",
        "A hard cap on questions; an endpoint gets two per pair. Without it, 3 pairs per variable at most.",
        least=0,
    )
    seed: int = _option(0, "N", "The same seed gives the same graph.", least=0)
    test: str = _option(
        "auto",
        "NAME",
        "The test of independence for pc, fci and --hidden: g2, chi2, fisher-z, rank, mixed, or auto (by type).",
        choices=("auto", "g2", "chi2", "fisher-z", "rank", "mixed"),
    )
    alpha: float = _option(0.05, "P", "The tests' significance level.")
    colliders: str = _option(
        "majority",
        "RULE",
        "How pc and fci decide colliders: majority, sepset or max-p.",
        choices=("majority", "sepset", "max-p"),
    )
    depth: int | None = _option(
        None,
        "N",
        "The most variables that a test conditions on. Without it, no limit, but 4 in the possible-d-sep stage.",
        least=0,
    )
    max_tests: int = _option(10_000, "N", "The most tests of one pair for each size of conditioning set.", least=1)
    base_url: str | None = _option(None, "URL", "The address of an OpenAI-compatible endpoint.", stored=False)
    probabilities: str = _option(
        "auto",
        "WAY",
        "How an endpoint gives its confidence: logprobs, stated, or auto to try logprobs first.",
        choices=("auto", "logprobs", "stated"),
    )
    concurrency: int = _option(8, "N", "Requests to an endpoint at one time.", stored=False, least=1)
    cache: str | os.PathLike[str] | None = _option(
        None,
        "DIR",
        "The folder for cached replies. Default: CAUSALWEAVE_CACHE, or your cache folder.",
        stored=False,
    )

    def __post_init__(self) -> None:
        for option in fields(self):
            value, limits = getattr(self, option.name), option.metadata
            if "choices" in limits and value not in limits["choices"]:
                raise InputError(f"There is no {option.name} {value!r}. {suggestion(str(value), limits['choices'])}")
            if "least" in limits and value is not option.default:
                if not isinstance(value, Integral) or value < limits["least"]:
                    raise InputError(f"{option.name} must be a whole number from {limits['least']} up, not {value!r}.")
                object.__setattr__(self, option.name, int(value))
        if not isinstance(self.alpha, Real) or not 0 < self.alpha < 1:
            raise InputError(f"alpha must be a number between 0 and 1, such as 0.05, not {self.alpha!r}.")
        if self.hidden not in (True, False):
            raise InputError(f"hidden must be True or False, not {self.hidden!r}.")
        object.__setattr__(self, "alpha", float(self.alpha))
        object.__setattr__(self, "hidden", bool(self.hidden))
        if self.hidden and self.method == "pc":
            raise InputError("pc assumes no hidden causes. Use --method fci, or weave with --hidden.")
        if self.base_url and self.model is None:
            raise InputError("--base-url needs a model. Add --model server:NAME.")

    def unused(self) -> list[str]:
        """The flags that were set and that the method does not read."""
        if self.method != "weave":
            idle = ["model", "budget"]
        else:
            idle = ["colliders"] if self.hidden else ["test", "alpha", "colliders", "depth", "max_tests"]
        return [f"--{name.replace('_', '-')}" for name in idle if getattr(self, name) != getattr(Options, name)]

    def to_dict(self) -> dict[str, Any]:
        """The options that shape a result. What was not given as a path or a plain value is None."""
        values = {option.name: getattr(self, option.name) for option in fields(self) if option.metadata["stored"]}
        return {name: _plain(value) for name, value in values.items()}


def _plain(value: object) -> object:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return value if isinstance(value, str | int | float) else None
