"""The entry point: one table in, a graph out."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields, replace
from typing import Any

from causalweave.errors import OutOfMemoryError
from causalweave.expert.model_spec import Expert
from causalweave.graph.knowledge import Knowledge
from causalweave.method_traits import FCI, LLM_CD, PC, WEAVE, Method
from causalweave.methods.constraint_based import discover_constraint_based
from causalweave.methods.experiments import in_conditions
from causalweave.methods.llm_cd.method import llm_cd
from causalweave.methods.problem import Problem, load_problem
from causalweave.methods.support import with_support
from causalweave.methods.targeting import with_prediction
from causalweave.methods.weave.method import weave
from causalweave.options import Options
from causalweave.parallel import one_blas_thread
from causalweave.progress import Progress, silent
from causalweave.result.result import Result

RUNNERS: dict[Method, Callable[[Problem, Progress], Result]] = {
    WEAVE: weave,
    LLM_CD: llm_cd,
    PC: discover_constraint_based,
    FCI: discover_constraint_based,
}


def discover(
    data: Any,
    *,
    model: str | Expert | Sequence[str | Expert] | None = Options.model,
    variables: str | os.PathLike[str] | Mapping[str, Any] | None = Options.variables,
    sheet: str | None = Options.sheet,
    header: int | None = Options.header,
    encoding: str | None = Options.encoding,
    decimal: str | None = Options.decimal,
    missing: str | Sequence[str | float] | None = Options.missing,
    context: str | None = Options.context,
    knowledge: str | os.PathLike[str] | Mapping[str, Any] | Knowledge | None = Options.knowledge,
    method: str = Options.method,
    target: str | None = Options.target,
    holdout: float = Options.holdout,
    class_weights: str = Options.class_weights,
    hidden: bool = Options.hidden,
    trust: str = Options.trust,
    score: str = Options.score,
    effort: str = Options.effort,
    time: str | None = Options.time,
    lags: int | None = Options.lags,
    group: str | None = Options.group,
    condition: str | None = Options.condition,
    interventions: str | os.PathLike[str] | Mapping[str, Sequence[str]] | None = Options.interventions,
    budget: int | None = Options.budget,
    seed: int = Options.seed,
    test: str = Options.test,
    alpha: float = Options.alpha,
    colliders: str = Options.colliders,
    depth: int | None = Options.depth,
    max_tests: int = Options.max_tests,
    skip: str | Sequence[str] | None = Options.skip,
    relevance: int = Options.relevance,
    sigma: float = Options.sigma,
    rounds: int = Options.rounds,
    omega: float = Options.omega,
    repeats: int = Options.repeats,
    shots: int = Options.shots,
    verb: str = Options.verb,
    temperature: float = Options.temperature,
    top_p: float = Options.top_p,
    max_cost: float | None = Options.max_cost,
    base_url: str | None = Options.base_url,
    probabilities: str = Options.probabilities,
    concurrency: int | None = Options.concurrency,
    cache: str | os.PathLike[str] | None = Options.cache,
    progress: Progress = silent,
) -> Result:
    """Find a causal graph in a table, with a language model's help if one is named.

    `data` is the path of a table's file, a pandas, polars or Dask frame, or `example:NAME`.
    The options are those of `causalweave discover --help`. Bad input raises `InputError`, and a model that cannot be
    reached raises `ExpertError`.

    >>> result = discover("example:asia", knowledge={"tiers": [["smoke"], ["bronc", "lung"]]})
    >>> edge = result.graph.edge("smoke", "bronc")
    >>> print(edge, edge.source)
    smoke --> bronc knowledge
    """
    given = locals()
    options = Options(**{option.name: given[option.name] for option in fields(Options)})
    try:
        with one_blas_thread:
            problem = in_conditions(load_problem(data, options, progress))
            result = with_support(RUNNERS[problem.traits](problem, progress))
    except MemoryError:
        raise OutOfMemoryError from None
    table = os.fspath(data) if isinstance(data, str | os.PathLike) else None
    return replace(with_prediction(problem, result), table=table)
