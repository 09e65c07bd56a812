"""The runs that a benchmark on batches sets beside the plain one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

from causalweave.bench.baselines.pc_based import BASELINES
from causalweave.bench.baselines.registry import BATCH_BASELINES, DATA_ALONE
from causalweave.errors import InputError, suggestion
from causalweave.options import Options, StudyOptions

POOLED = "pooled"
"""`discover` on all the rows at once."""
ABLATIONS: dict[str, dict[str, Any]] = {
    "random selection": {"selection": "random"},
    "fixed threshold": {"threshold": 5},
}
"""Those of the NLPSCM paper's Figure 4."""
SWEEPS: dict[str, type] = {
    "alpha": float,
    "budget": int,
    "selection": str,
    "threshold": int,
    "min-count": int,
    "balance": float,
    "weights": str,
    "confounder-budget": int,
}


@dataclass(frozen=True)
class Run:
    options: StudyOptions
    variant: str = ""
    """The ablation, the swept value or `pooled`, if any."""
    baseline: str | None = None
    """It runs in place of the options' method."""


def batch_variants(
    flags: dict[str, Any], ablations: bool = False, sweeps: Sequence[str] = (), baselines: Sequence[str] = ()
) -> list[Run]:
    """`flags` are the options of `discover`. Every run is checked before any starts."""
    options = _study_options(flags)
    runs, alone = [Run(options)], replace(options, model=None, base_url=None)
    if ablations:
        if options.method != "nlpscm" or not options.model:
            raise InputError("With --batches the ablations are NLPSCM's. Add --method nlpscm and --model.")
        runs += [Run(replace(options, **change), name) for name, change in ABLATIONS.items()]
    runs += [run for sweep in sweeps for run in _sweep(options, sweep)]
    if options.method == "weave":
        runs += [Run(options, POOLED), *([Run(alone)] if options.model else [])]
    chosen = _baselines(baselines, bool(options.model))
    return runs + [Run(alone if name in DATA_ALONE else options, baseline=name) for name in chosen]


def _study_options(flags: dict[str, Any]) -> StudyOptions:
    if (method := flags.get("method")) in ("llm-cd", "pc", "fci"):
        raise InputError(
            f"{method} does not learn in batches. Use --method weave or nlpscm, or --baseline fci-vanilla."
        )
    kept = {option.name for option in fields(StudyOptions)}
    if idle := [name for name, value in flags.items() if name not in kept and value != getattr(Options, name)]:
        named = ", ".join(f"--{name.replace('_', '-')}" for name in idle)
        raise InputError(f"A benchmark with --batches has no use for {named}. Leave out one or the other.")
    return StudyOptions(**{name: value for name, value in flags.items() if name in kept})


def _sweep(options: StudyOptions, sweep: str) -> Iterator[Run]:
    name, _, values = sweep.partition("=")
    if (name := name.replace("_", "-")) not in SWEEPS:
        raise InputError(f"With --batches, write --sweep as in balance=0.2,0.8. {suggestion(name, SWEEPS)}")
    for text in map(str.strip, values.split(",")):
        if name == "weights" and text.count(":") != 2:
            raise InputError("Write each set of weights with colons, as in --sweep weights=1:1:1,1:0:2.")
        try:
            value = SWEEPS[name](text.replace(":", ","))
        except ValueError:
            kind = "whole numbers" if SWEEPS[name] is int else "numbers"
            raise InputError(f"--sweep {sweep!r} needs {kind} with commas between.") from None
        swept = replace(options, **{name.replace("-", "_"): value})
        if f"--{name}" in swept.unused() or (name == "budget" and not options.model):
            raise InputError(
                f"{options.method} with {options.model or 'no model'} has no use for {name}, "
                "so a sweep of it would show nothing."
            )
        yield Run(swept, f"{name}={text}")


def _baselines(names: Sequence[str], model: bool) -> list[str]:
    """Without a model, `all` is those that need none."""
    possible, known = BATCH_BASELINES if model else DATA_ALONE, [*BATCH_BASELINES, "all"]
    for name in names:
        if name not in known:
            where = " with --batches" if name in BASELINES else ""
            raise InputError(f"There is no baseline {name!r}{where}. {suggestion(name, known)}")
        if name not in (*possible, "all"):
            raise InputError(f"The baseline {name} needs a model. Name one with --model.")
    return list(possible if "all" in names else dict.fromkeys(names))
