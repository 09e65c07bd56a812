"""Causal discovery from a table plus a language model's knowledge.

The names in `__all__` are the public interface. They are imported on first use, so the command line starts at once.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from causalweave.errors import CausalweaveError, ExpertError, InputError
    from causalweave.expert.simulated import SimulatedExpert
    from causalweave.expert.tuning.training import Tuning, finetune
    from causalweave.graph.graph import Edge, Graph
    from causalweave.graph.knowledge import Knowledge
    from causalweave.methods.discovery import discover
    from causalweave.queries.check import Check, check
    from causalweave.queries.effect import effect
    from causalweave.queries.effect_answer import Effect
    from causalweave.queries.what_if import what_if
    from causalweave.queries.what_if_answer import WhatIf
    from causalweave.result.result import Result
    from causalweave.review.sheet import write_review_sheet
    from causalweave.review.verdicts import Review, read_review
    from causalweave.study.study import Study

__version__ = "0.1.0"
__all__ = [
    "CausalweaveError",
    "Check",
    "Edge",
    "Effect",
    "ExpertError",
    "Graph",
    "InputError",
    "Knowledge",
    "Result",
    "Review",
    "SimulatedExpert",
    "Study",
    "Tuning",
    "WhatIf",
    "check",
    "discover",
    "effect",
    "finetune",
    "read_review",
    "what_if",
    "write_review_sheet",
]

_HOMES = {
    "CausalweaveError": "errors",
    "Edge": "graph.graph",
    "ExpertError": "errors",
    "Graph": "graph.graph",
    "InputError": "errors",
    "Knowledge": "graph.knowledge",
    "Result": "result.result",
    "SimulatedExpert": "expert.simulated",
    "Study": "study.study",
    "discover": "methods.discovery",
    "Review": "review.verdicts",
    "Tuning": "expert.tuning.training",
    "finetune": "expert.tuning.training",
    "read_review": "review.verdicts",
    "write_review_sheet": "review.sheet",
    "Check": "queries.check",
    "check": "queries.check",
    "Effect": "queries.effect_answer",
    "effect": "queries.effect",
    "WhatIf": "queries.what_if_answer",
    "what_if": "queries.what_if",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'causalweave' has no attribute {name!r}")
    return getattr(import_module(f"causalweave.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
