"""Tables from several experiments: what --condition and --interventions do, beside GIES.

Each kind has four tables, with seven conditions of 200 rows. GIES is given the same targets. "Site effects" also
changes every column's level and spread in every condition. The check on stable mechanisms, and the limit of 0.9 on a
tested direction, were designed with the measured tables in view.
"""

import json
from functools import partial
from time import process_time

import numpy as np
import pandas as pd

from causalweave import discover
from causalweave.graph.graph import Edge, Graph
from sections.comparison import comparison
from sections.markdown import table
from sections.scoring import directed_f1, shown
from sections.setting import require
from sections.simulated_experiments import KINDS, Experiments, simulate

MEASURED = ("sachs_conditions", "sachs_discrete", "light_tunnel_conditions")
FLAGS = ("no flag", "`--condition`", "with `--interventions`")


def blocks(setting):
    require("peers", "gies")
    _weave(simulate(KINDS[0], 0, 2, 50), FLAGS[-1])  # so that loading the kernels is not timed
    found = {"experiments simulated": _simulated(setting)}
    if setting.data or not setting.quick:
        found["experiments measured"] = _measured(setting)
    return found


def _simulated(setting):
    entrants, runs = {**{x: partial(_weave, flags=x) for x in reversed(FLAGS)}, "`gies`": _gies}, {}
    for kind in setting.sized(KINDS, KINDS[:1]):
        cases = [simulate(kind, seed, *setting.sized((), (2, 50))) for seed in range(setting.sized(4, 1))]
        runs[kind] = {
            name: [_scored(setting, f"{kind} {at} {name}", case, run) for at, case in enumerate(cases)]
            for name, run in entrants.items()
        }
    return comparison(runs)


def _measured(setting):
    rows = []
    for name in setting.sized(MEASURED, MEASURED[1:2]):
        data, targets, edges, answers = (
            setting.file(f"real/{name}/{file}")
            for file in ("data.csv", "targets.json", "edges.csv", "answers.claude.csv")
        )
        arrows = set(pd.read_csv(edges)[["cause", "effect"]].itertuples(index=False, name=None))
        case = Experiments(
            pd.read_csv(data).sort_index(axis="columns"), json.loads(targets.read_bytes()), arrows, set()
        )
        peer = shown(_scored(setting, f"{name} gies", case, _gies)[0])
        for label, model in (("none", None), ("recorded Claude", f"table:{answers}")):
            runs = (_scored(setting, f"{name} {label} {x}", case, partial(_weave, flags=x, model=model)) for x in FLAGS)
            rows.append([f"`{name}`", label, *(shown(f1) for f1, _ in runs), "-" if model else peer])
    return table(["", "expert", *FLAGS, "`gies`"], rows)


def _scored(setting, key, case, run):
    """The directed F1, and the CPU seconds."""

    def measure():
        started = process_time()
        found = run(case)
        seconds, names = process_time() - started, tuple(case.table.columns.drop("condition"))
        return directed_f1(found, Graph(names, tuple(Edge(a, b) for a, b in case.arrows))), seconds

    return setting.notebook.recall(f"experiments {key}{' quick' * setting.quick}", measure)


def _weave(case, flags, model=None):
    if flags == FLAGS[0]:
        return {"dag": discover(case.table.drop(columns="condition"), model=model).dag}
    targets = case.targets if flags == FLAGS[2] else None
    return {"dag": discover(case.table, condition="condition", interventions=targets, model=model).dag}


def _gies(case):
    """It takes no missing values, so it gets the complete rows."""
    import gies

    names = list(case.table.columns.drop("condition"))
    groups = dict(list(case.table.dropna().groupby("condition")))
    targets = [[names.index(name) for name in case.targets[label]] for label in groups]
    marks, _ = gies.fit_bic([group[names].to_numpy(float) for group in groups.values()], targets)
    pairs = [(a, b) for a, b in np.argwhere(marks).tolist() if a < b or not marks[b, a]]
    return {"dag": None, "edges": [(names[a], names[b], "---" if marks[b, a] else "-->") for a, b in pairs]}
