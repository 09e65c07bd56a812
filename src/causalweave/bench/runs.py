"""The runs that a benchmark compares: the method as given, its ablations, swept values, baselines and data alone."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, fields
from typing import Any

from causalweave.bench.baselines.in_batches import BATCH_BASELINES, DATA_ALONE
from causalweave.bench.baselines.one_table import TABLE_BASELINES
from causalweave.errors import InputError, suggestion
from causalweave.method_traits import LLM_CD, NLPSCM, STUDY_METHODS, TABLE_METHODS, Method, traits_of
from causalweave.options import STEPS, Options, StudyOptions

POOLED = "pooled"
"""The variant that runs `discover` on the rows of all batches at once."""
ABLATIONS = {name: STEPS[kept:] for kept, name in enumerate(["IVS", "SC", "EO", "RC", "ITE"], start=1)}
"""The LLM-CD paper's names, and the steps that each leaves out. Each has one step more than the one before."""
_BATCH_ABLATIONS: dict[str, Any] = {"random selection": {"selection": "random"}, "fixed threshold": {"threshold": 5}}
"""The ablations of the NLPSCM paper's Figure 4."""
_TABLE_SWEEPS: dict[str, type] = {"alpha": float, "sigma": float, "omega": float, "temperature": float, "verb": str}
_BATCH_SWEEPS: dict[str, type] = {"alpha": float, "budget": int, "selection": str, "threshold": int}
_BATCH_SWEEPS |= {"min-count": int, "balance": float, "weights": str, "confounder-budget": int}
_NO_MODEL = {"model": None, "base_url": None}


@dataclass(frozen=True)
class Run:
    """A method or a baseline with its options: one row of a benchmark's output."""

    options: dict[str, Any] = field(default_factory=dict)
    """Keywords of `discover` or of a study. The model may also be `simulated:ACCURACY`."""
    variant: str = ""
    """The ablation, the swept value or `POOLED`, if any."""
    baseline: str | None = None
    """A baseline that runs in place of the options' method."""

    @property
    def traits(self) -> Method:
        return traits_of(self.baseline or self.options.get("method", Options.method))

    def needs_study(self, batched: bool) -> bool:
        """Whether its options are a study's. A method that only studies have takes a table as one batch."""
        if batched:
            return self.variant != POOLED
        return self.traits in STUDY_METHODS.values() and self.traits not in TABLE_METHODS.values()

    def table_options(self, outcome: str) -> dict[str, Any]:
        """For `discover`. A method that needs a target and has none gets `outcome`, all rows and no screening."""
        if not self.traits.needs_target or self.options.get("target") is not None:
            return self.options
        return self.options | {"target": outcome, "holdout": 0, "skip": _skipping(self.options, "screening")}

    def study_options(self, user: str) -> dict[str, Any]:
        """For a study. An option that only `discover` has is refused, as being of no use to `user`."""
        kept = {option.name for option in fields(StudyOptions)}
        if unused := [name for name, x in self.options.items() if name not in kept and x != getattr(Options, name)]:
            flags = ", ".join(f"--{name.replace('_', '-')}" for name in unused)
            raise InputError(f"{user} has no use for {flags}. Leave out one or the other.")
        return {name: value for name, value in self.options.items() if name in kept}


def table_runs(
    options: dict[str, Any], ablations: bool = False, sweeps: Sequence[str] = (), baselines: Sequence[str] = ()
) -> list[Run]:
    """The runs of a benchmark without `--batches`. All are checked before any starts."""
    if batch_only := [name for name in baselines if name in BATCH_BASELINES]:
        raise InputError(f"--baseline {batch_only[0]} is for a benchmark on batches. Add --batches, as in --batches 5.")
    options = options | {"model": _checked(Run(options), batched=False).model}  # "none" becomes None
    runs = [Run(options)]
    if (ablations or baselines) and not options["model"]:
        raise InputError("Ablations and baselines need a model. Name one with --model.")
    if ablations:
        if runs[0].traits != LLM_CD:
            raise InputError("The ablations are LLM-CD's. Add --method llm-cd, or for NLPSCM's add --batches.")
        runs += [Run(options | {"skip": _skipping(options, *steps)}, name) for name, steps in ABLATIONS.items()]
    runs += [run for sweep in sweeps for run in _sweep(options, sweep, batched=False)]
    _check_baselines(baselines, [*TABLE_BASELINES])
    runs += [Run(options, baseline=name) for name in (TABLE_BASELINES if "all" in baselines else baselines)]
    return [*runs, Run(options | _NO_MODEL)] if options["model"] else runs


def batch_runs(
    options: dict[str, Any], ablations: bool = False, sweeps: Sequence[str] = (), baselines: Sequence[str] = ()
) -> list[Run]:
    """The runs of a benchmark with `--batches`. All are checked before any starts."""
    if (name := Run(options).traits.name) in TABLE_METHODS.keys() - STUDY_METHODS.keys():
        raise InputError(f"{name} does not learn in batches. Use --method weave or nlpscm, or --baseline fci-vanilla.")
    options = options | {"model": _checked(Run(options), batched=True).model}
    runs, alone = [Run(options)], options | _NO_MODEL
    if ablations:
        if runs[0].traits != NLPSCM or not options["model"]:
            raise InputError("With --batches the ablations are NLPSCM's. Add --method nlpscm and --model.")
        runs += [Run(options | change, name) for name, change in _BATCH_ABLATIONS.items()]
    runs += [run for sweep in sweeps for run in _sweep(options, sweep, batched=True)]
    if runs[0].traits in TABLE_METHODS.values():
        runs += [Run(options, POOLED), *([Run(alone)] if options["model"] else [])]
    _check_baselines(baselines, [*BATCH_BASELINES])
    possible = BATCH_BASELINES if options["model"] else DATA_ALONE
    if impossible := [name for name in baselines if name not in (*possible, "all")]:
        raise InputError(f"The baseline {impossible[0]} needs a model. Name one with --model.")
    chosen = possible if "all" in baselines else dict.fromkeys(baselines)
    return runs + [Run(alone if name in DATA_ALONE else options, baseline=name) for name in chosen]


def _checked(run: Run, batched: bool) -> Options | StudyOptions:
    if run.needs_study(batched):
        return StudyOptions(**run.study_options("A benchmark with --batches" if batched else run.traits.name))
    return Options(**run.table_options("outcome"))


def _check_baselines(names: Sequence[str], known: list[str]) -> None:
    for name in names:
        if name not in (*known, "all"):
            where = " with --batches" if name in TABLE_BASELINES else ""
            raise InputError(f"There is no baseline {name!r}{where}. {suggestion(name, [*known, 'all'])}")


def _skipping(options: dict[str, Any], *steps: str) -> list[str]:
    """A value of `skip` with these steps as well as the user's."""
    return [Options(skip=options.get("skip")).skip or "", *steps]


def _sweep(options: dict[str, Any], sweep: str, batched: bool) -> Iterator[Run]:
    """A run for each value in NAME=A,B."""
    name, _, values = sweep.partition("=")
    types, example = (_BATCH_SWEEPS, "balance=0.2,0.8") if batched else (_TABLE_SWEEPS, "sigma=0,0.01,0.04")
    if (name := name.replace("_", "-")) not in types:
        raise InputError(f"Write --sweep as in {example}. {suggestion(name, types)}")
    for text in map(str.strip, values.split(",")):
        if name == "weights" and text.count(":") != 2:
            raise InputError("Write each set of weights with colons, as in --sweep weights=1:1:1,1:0:2.")
        try:
            run = Run(options | {name.replace("-", "_"): types[name](text.replace(":", ","))}, f"{name}={text}")
        except ValueError:
            kind = "whole numbers" if types[name] is int else "numbers"
            raise InputError(f"--sweep {sweep!r} needs {kind} with commas between, as in {example}.") from None
        if f"--{name}" in _checked(run, batched).unused() or (name == "budget" and not options["model"]):
            user = f"{run.traits.name} with {options['model'] or 'no model'}"
            raise InputError(f"{user} has no use for --{name}, so a sweep of it would show nothing.")
        yield run
