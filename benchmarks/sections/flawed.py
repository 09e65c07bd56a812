"""Simulated tables that each break an assumption of weave's score."""

from dataclasses import replace
from statistics import fmean

from causalweave.bench.calibration import calibration, surest
from causalweave.bench.sources.samples import ROWS, SamplingDesign, SimulatedTables, draw_sample
from causalweave.bench.sources.simulated_tables import FLAWS
from sections.calibration import link_claims
from sections.cases import Case, findings
from sections.entrants import MODEL_ALONE, WEAVE, WEAVE_ALONE
from sections.markdown import table
from sections.scoring import directed_f1, shown
from sections.setting import COIN, GOOD

COLUMNS = {"data alone": (GOOD, WEAVE_ALONE), "good expert": (GOOD, WEAVE), "coin": (COIN, WEAVE)}


def blocks(setting):
    groups = {
        f"`{flaw}`": [_case(setting, flaw, seed) for seed in setting.seeds]
        for flaw in setting.sized(FLAWS, ["all-flaws"])
    }
    groups["all"] = [case for cases in groups.values() for case in cases]
    rows = [
        [
            name,
            *(_f1(_runs(setting, cases, *column)) for column in COLUMNS.values()),
            _sure_links(_runs(setting, cases, GOOD, WEAVE_ALONE)),
        ]
        for name, cases in groups.items()
    ]
    alone = _f1(_runs(setting, groups["all"], GOOD, MODEL_ALONE))
    scores = table(["", *COLUMNS, "true from 0.9, data alone"], rows)
    return {"flawed": f"{scores}\n\nThe good expert alone scores {alone} on each."}


def _case(setting, flaw, seed):
    """Each seed has a graph of its own."""
    rows = setting.sized(ROWS, 200)
    sample = draw_sample(SimulatedTables(flaw), SamplingDesign(rows=rows), seed)
    return Case(flaw, f"{rows:,}", sample.true, lambda _: sample.table, GOOD, seeds=[seed])


def _runs(setting, cases, witness, entrant):
    return [(found, x.true) for x in cases for found in findings(setting, replace(x, witness=witness), entrant)]


def _f1(runs):
    return shown(fmean(directed_f1(*run) for run in runs))


def _sure_links(runs):
    band = surest(calibration(claim for run in runs for claim in link_claims(*run)))
    return f"{band.observed:.0%} of {band.count:,}" if band else "none"
