"""Simulated tables that each break an assumption of weave's score."""

from dataclasses import replace
from statistics import fmean

from causalweave.bench.calibration import calibration, surest
from causalweave.bench.sources.samples import ROWS, SamplingDesign, SimulatedTables, draw_sample
from causalweave.bench.sources.simulated_tables import FLAWS
from sections.calibration import link_claims
from sections.cases import Case, findings
from sections.entrants import MODEL_ALONE, WEAVE, WEAVE_ALONE, WEAVE_ALONE_TRUSTING, WEAVE_TRUSTING
from sections.markdown import table
from sections.scoring import directed_f1, shown
from sections.setting import COIN, GOOD

COLUMNS = {
    "data alone": (GOOD, [WEAVE_ALONE, WEAVE_ALONE_TRUSTING]),
    "good expert": (GOOD, [WEAVE, WEAVE_TRUSTING]),
    "coin": (COIN, [WEAVE]),
}
"""A second entrant is shown in brackets."""


def blocks(setting):
    groups = {
        f"`{flaw}`": [_case(setting, flaw, seed) for seed in setting.seeds]
        for flaw in setting.sized(FLAWS, ["all-flaws"])
    }
    groups["all"] = [case for cases in groups.values() for case in cases]

    def rows(cell, columns):
        return [
            [name, *(_cells(cell, setting, cases, *column) for column in columns)] for name, cases in groups.items()
        ]

    return {
        "flawed accuracy": table(
            ["", *COLUMNS, "the good expert alone"], rows(_f1, [*COLUMNS.values(), (GOOD, [MODEL_ALONE])])
        ),
        "flawed calibration": table(["", *COLUMNS], rows(_sure_links, COLUMNS.values())),
    }


def _case(setting, flaw, seed):
    """Each seed has a graph of its own."""
    rows = setting.sized(ROWS, 200)
    sample = draw_sample(SimulatedTables(flaw), SamplingDesign(rows=rows), seed)
    return Case(flaw, f"{rows:,}", sample.true, lambda _: sample.table, GOOD, seeds=[seed])


def _cells(cell, setting, cases, witness, entrants):
    heard = [replace(case, witness=witness) for case in cases]
    runs = [[(found, x.true) for x in heard for found in findings(setting, x, entrant)] for entrant in entrants]
    first, *others = map(cell, runs)
    return " ".join([first, *(f"({other})" for other in others)])


def _f1(runs):
    return shown(fmean(directed_f1(*run) for run in runs))


def _sure_links(runs):
    band = surest(calibration(claim for run in runs for claim in link_claims(*run)))
    return f"{band.observed:.0%} of {band.count:,}" if band else "none"
