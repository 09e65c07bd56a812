"""Rows in units with --group, and unrelated columns whose rows are dependent with no flag."""

import time
from functools import partial
from statistics import fmean

import causalweave
from sections.markdown import table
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
    units, seeds, rows = setting.sized(300, 40), range(_FIRST_SEED, _FIRST_SEED + setting.sized(3, 1)), {}
    for name in setting.sized(list(DESIGNS), list(DESIGNS)[:1]):
        rows[name] = []
        for title, find in ENTRANTS.items():
            runs = [
                setting.notebook.recall(
                    f"units {name} {units} {seed} {title}", partial(_f1_and_seconds, find, seed, units, DESIGNS[name])
                )
                for seed in seeds
            ]
            rows[name].append([fmean(x) for x in zip(*runs, strict=True)])
    rows["**mean**"] = [[fmean(x) for x in zip(*cells, strict=True)] for cells in zip(*rows.values(), strict=True)]
    return table(["", *ENTRANTS], [[name, *(f"{f1:.2f} ({s:.1f} s)" for f1, s in x)] for name, x in rows.items()])


def _false_links(kind, seed, categorical):
    """Whether weave has a link from 0.9 up, its edges, and the share of pairs that PC links."""
    frame = unrelated_table(kind, seed, categorical)
    weave, pc = causalweave.discover(frame), causalweave.discover(frame, method="pc")
    pairs = len(pc.variables) * (len(pc.variables) - 1) / 2
    return any(edge.probability >= 0.9 for edge in weave.edges), len(weave.edges), len(pc.edges) / pairs


def _with_no_flag(setting):
    seeds, rows = range(_FIRST_SEED, _FIRST_SEED + setting.sized(5, 1)), []
    for kind in setting.sized(list(DEPENDENCE), list(DEPENDENCE)[:1]):
        runs = [
            setting.notebook.recall(f"dependent {kind} {seed} {binned}", partial(_false_links, kind, seed, binned))
            for seed in seeds
            for binned in (False, True)
        ]
        sure, edges, share = zip(*runs, strict=True)
        rows.append([kind, f"{sum(sure)} of {len(runs)}", f"{fmean(edges):.1f}", f"{fmean(share):.0%}"])
    return table(["", "tables where weave has a link from 0.9 up", "weave's edges", "pairs that our PC links"], rows)
