"""The entry points: one table in, a graph out."""

import os
from collections.abc import Mapping
from typing import Any

from causalweave.errors import InputError
from causalweave.expert.questions import Expert
from causalweave.graph.knowledge import Knowledge
from causalweave.methods.by_tests import discover_by_tests
from causalweave.methods.problem import pose
from causalweave.methods.result import Result
from causalweave.methods.weave.method import planned_questions, weave
from causalweave.options import Options
from causalweave.progress import Progress, silent


def discover(
    data: Any,
    *,
    model: str | Expert | None = Options.model,
    variables: str | os.PathLike[str] | Mapping[str, Any] | None = Options.variables,
    context: str | None = Options.context,
    knowledge: str | os.PathLike[str] | Mapping[str, Any] | Knowledge | None = Options.knowledge,
    method: str = Options.method,
    hidden: bool = Options.hidden,
    budget: int | None = Options.budget,
    seed: int = Options.seed,
    test: str = Options.test,
    alpha: float = Options.alpha,
    colliders: str = Options.colliders,
    depth: int | None = Options.depth,
    max_tests: int = Options.max_tests,
    base_url: str | None = Options.base_url,
    probabilities: str = Options.probabilities,
    concurrency: int = Options.concurrency,
    cache: str | os.PathLike[str] | None = Options.cache,
    progress: Progress = silent,
) -> Result:
    """Find a causal graph in a table, with a language model's help if one is named.

    `data` is the path of a CSV, TSV, Parquet or xlsx file, a pandas or polars frame, or `example:NAME`. The
    options are those of `causalweave discover --help`. Bad input raises `InputError`, and a model that cannot be
    reached raises `ExpertError`.

    >>> result = discover("example:asia", knowledge={"tiers": [["smoke"], ["bronc", "lung"]]})
    >>> edge = result.graph.edge("smoke", "bronc")
    >>> print(edge, edge.source)
    smoke --> bronc knowledge
    """
    options = Options(
        model=model,
        variables=variables,
        context=context,
        knowledge=knowledge,
        method=method,
        hidden=hidden,
        budget=budget,
        seed=seed,
        test=test,
        alpha=alpha,
        colliders=colliders,
        depth=depth,
        max_tests=max_tests,
        base_url=base_url,
        probabilities=probabilities,
        concurrency=concurrency,
        cache=cache,
    )
    return (weave if method == "weave" else discover_by_tests)(pose(data, options), progress)


def dry_run(data: Any, options: Options, progress: Progress = silent) -> dict[str, Any]:
    """The questions that `discover` would put, as plain JSON values. Nothing is sent and no model is loaded."""
    problem = pose(data, options)
    if problem.expert is None:
        raise InputError("A dry run shows the questions for a model. Name one with --model, and a method that asks it.")
    pairs = planned_questions(problem, problem.expert, progress)
    questions = [
        {"a": pair.a.name, "b": pair.b.name, "text": text} for pair in pairs for text in problem.expert.preview(pair)
    ]
    return {"format": 1, "model": problem.expert.name, "pairs": len(pairs), "questions": questions}
