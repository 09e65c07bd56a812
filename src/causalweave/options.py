"""The options of a run, declared once for the Python API, the command line and the stored result."""

import os
from dataclasses import dataclass, field, fields
from numbers import Integral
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
    method: str = _option("weave", "NAME", "The method.", choices=("weave",))
    budget: int | None = _option(
        None,
        "QUESTIONS",
        "A hard cap on questions; an endpoint gets two per pair. Without it, 3 pairs per variable at most.",
        least=0,
    )
    seed: int = _option(0, "N", "The same seed gives the same graph.", least=0)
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
        if self.base_url and self.model is None:
            raise InputError("--base-url needs a model. Add --model server:NAME.")

    def to_dict(self) -> dict[str, Any]:
        """The options that shape a result. What was not given as a path or a plain value is None."""
        values = {option.name: getattr(self, option.name) for option in fields(self) if option.metadata["stored"]}
        return {name: _plain(value) for name, value in values.items()}


def _plain(value: object) -> object:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return value if isinstance(value, str | int) else None
