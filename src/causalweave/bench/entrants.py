"""Runs any method or baseline on one sample, with what it needs beyond the options of `discover`."""

import tempfile
from dataclasses import fields
from typing import Any

from causalweave.bench.baselines.pc_based import BASELINES, OBEYING, run_baseline, run_obeying
from causalweave.bench.sources.samples import BenchmarkSample
from causalweave.errors import InputError
from causalweave.methods.discovery import discover
from causalweave.options import QUESTIONS_PER_VARIABLE, Options, StudyOptions
from causalweave.result.result import Result
from causalweave.study.study import Study

ALL_BASELINES = (*BASELINES, *OBEYING)
NLPSCM_BATCHES = 6
"""NLPSCM gets the sample as one batch, with the questions of this many unless a budget is given."""


def checked(options: dict[str, Any]) -> Options | StudyOptions:
    """The options as `run_entrant` would use them on any sample."""
    if options.get("method") == "nlpscm":
        return StudyOptions(**_for_a_study(options))
    return Options(**_aimed(options, "outcome"))


def run_entrant(sample: BenchmarkSample, baseline: str | None = None, **options: Any) -> tuple[Result, int]:
    """The result of the options' method, or of a baseline in its place, and the pairs asked about.

    For NLPSCM, which asks about a pair many times, the count is of questions.
    """
    if baseline:
        run = run_obeying if baseline in OBEYING else run_baseline
        return run(baseline, sample.table, **options | {"method": "weave"})
    if options.get("method") == "nlpscm":
        return _as_one_batch(sample, _for_a_study(options))
    result = discover(sample.table, **_aimed(options, sample.outcome))
    return result, result.expert.pairs_asked if result.expert else 0


def _aimed(options: dict[str, Any], outcome: str) -> dict[str, Any]:
    """LLM-CD needs a target. Given none, it is run for the whole graph: on every row, and with no screening."""
    if options.get("method") != "llm-cd" or options.get("target") is not None:
        return options
    skipped = Options(skip=options.get("skip")).skip or ""
    return options | {"target": outcome, "holdout": 0, "skip": [skipped, "screening"]}


def _for_a_study(options: dict[str, Any]) -> dict[str, Any]:
    kept = {option.name for option in fields(StudyOptions)}
    if idle := [name for name, value in options.items() if name not in kept and value != getattr(Options, name)]:
        named = ", ".join(f"--{name.replace('_', '-')}" for name in idle)
        raise InputError(f"nlpscm has no use for {named}. Leave that out, or choose another method.")
    return {name: value for name, value in options.items() if name in kept}


def _as_one_batch(sample: BenchmarkSample, options: dict[str, Any]) -> tuple[Result, int]:
    if options.get("budget") is None:
        options = options | {"budget": NLPSCM_BATCHES * QUESTIONS_PER_VARIABLE * sample.table.shape[1]}
    with tempfile.TemporaryDirectory(prefix="causalweave-") as folder:
        result = Study(folder, **options).update(sample.table)
    return result, result.batches[-1].questions
