"""Rows in units with --group, and unrelated columns whose rows are dependent with no flag.

Each design has three tables of 300 units of 5 rows. The unrelated columns come as random walks, autoregressions,
trends, seasons, units and repeated rows, and half of their tables are binned. Every link found in them is false.
"""

import time
from functools import partial
from statistics import fmean

import causalweave
from sections.comparison import comparison
from sections.unit_tables import DEPENDENCE, DESIGNS, unit_table, unrelated_table

_FIRST_SEED = 100
"""Lower seeds served in development."""


def blocks(setting):
    return {"units simulated": _in_units(setting), "units and dependent rows": _with_no_flag(setting)}


def _centred_by_hand(frame):
    """Each unit's mean is subtracted, and the rows are then taken as independent."""
    centred = frame.drop(columns="unit_id") - frame.groupby("unit_id").transform("mean")
    return causalweave.discover(centred.round(9), trust="data")


ENTRANTS = {
    "weave `--group`": partial(causalweave.discover, group="unit_id"),
    "our PC `--group`": partial(causalweave.discover, group="unit_id", method="pc"),
    "weave, centred by hand": _centred_by_hand,
    "weave, no flag": causalweave.discover,
}


def _f1_and_seconds(find, seed, units, design):
    frame, true = unit_table(seed, units, **design)
    started = time.process_time()
    found = set(find(frame).dag)
    return 2 * len(found & true) / (len(found) + len(true)), time.process_time() - started


def _in_units(setting):
    units, seeds = setting.sized(300, 40), range(_FIRST_SEED, _FIRST_SEED + setting.sized(3, 1))

    def runs(design, name):
        measure = partial(_f1_and_seconds, ENTRANTS[name], units=units, design=DESIGNS[design])
        return [setting.notebook.recall(f"units {design} {units} {x} {name}", partial(measure, x)) for x in seeds]

    designs = setting.sized(list(DESIGNS), list(DESIGNS)[:1])
    return comparison({design: {name: runs(design, name) for name in ENTRANTS} for design in designs})


def _false_links(kind, seed, categorical):
    """Whether weave has a link from 0.9 up, its edges, and the share of pairs that PC links."""
    frame = unrelated_table(kind, seed, categorical)
    weave, pc = causalweave.discover(frame), causalweave.discover(frame, method="pc")
    pairs = len(pc.variables) * (len(pc.variables) - 1) / 2
    return any(edge.probability >= 0.9 for edge in weave.edges), len(weave.edges), len(pc.edges) / pairs


def _with_no_flag(setting):
    runs = [
        setting.notebook.recall(f"dependent {kind} {seed} {binned}", partial(_false_links, kind, seed, binned))
        for kind in setting.sized(list(DEPENDENCE), list(DEPENDENCE)[:1])
        for seed in range(_FIRST_SEED, _FIRST_SEED + setting.sized(5, 1))
        for binned in (False, True)
    ]
    sure, edges, share = zip(*runs, strict=True)
    return (
        f"With no flag, on {len(runs)} tables of unrelated columns with dependent rows, weave drew "
        f"{fmean(edges):.1f} edges a table. In {sum(sure)} of the tables it gave a link 0.9 or more. "
        f"Our PC linked {fmean(share):.0%} of the pairs at α = 0.05."
    )
