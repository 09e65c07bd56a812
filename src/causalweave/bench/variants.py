"""The runs that a benchmark sets beside the plain one: data alone, ablations, sweeps and baselines."""

from collections.abc import Iterator, Sequence
from typing import Any

from causalweave.bench.entrants import ALL_BASELINES, checked
from causalweave.errors import InputError, suggestion
from causalweave.options import STEPS, Options

ABLATIONS = {name: STEPS[kept:] for kept, name in enumerate(["IVS", "SC", "EO", "RC", "ITE"], start=1)}
"""The LLM-CD paper's names, and the steps that each leaves out. Each has one step more than the one before."""
SWEEPS: dict[str, type] = {"alpha": float, "sigma": float, "omega": float, "temperature": float, "verb": str}


def variants(
    options: dict[str, Any], ablations: bool = False, sweeps: Sequence[str] = (), baselines: Sequence[str] = ()
) -> list[dict[str, Any]]:
    """The keywords of `score_method` for each run. All are checked before any starts."""
    options = options | {"model": checked(options).model}  # `none` is no model
    runs = [options]
    if (ablations or baselines) and not options["model"]:
        raise InputError("Ablations and baselines need a model. Name one with --model.")
    if ablations:
        if options["method"] != "llm-cd":
            raise InputError("The ablations are LLM-CD's. Add --method llm-cd, or for NLPSCM's add --batches.")
        skipped = Options(skip=options.get("skip")).skip or ""
        runs += [options | {"variant": name, "skip": [skipped, *steps]} for name, steps in ABLATIONS.items()]
    runs += [run for sweep in sweeps for run in _sweep(options, sweep)]
    for name in baselines:
        if name not in (*ALL_BASELINES, "all"):
            raise InputError(f"There is no baseline {name!r}. {suggestion(name, [*ALL_BASELINES, 'all'])}")
    runs += [options | {"baseline": name} for name in (ALL_BASELINES if "all" in baselines else baselines)]
    return [*runs, options | {"model": None, "base_url": None}] if options["model"] else runs


def _sweep(options: dict[str, Any], sweep: str) -> Iterator[dict[str, Any]]:
    name, _, values = sweep.partition("=")
    if name not in SWEEPS:
        raise InputError(f"Write --sweep as in sigma=0,0.01,0.04. {suggestion(name, SWEEPS)}")
    for text in values.split(","):
        try:
            run = options | {name: SWEEPS[name](text.strip())}
        except ValueError:
            raise InputError(f"--sweep {sweep!r} needs numbers with commas between, as in {name}=0.01,0.1.") from None
        if f"--{name}" in checked(run).unused():
            raise InputError(
                f"{options['method']} with {options['model'] or 'no model'} has no use for --{name}, "
                "so a sweep of it would show nothing."
            )
        yield run | {"variant": f"{name}={text.strip()}"}
