"""Time series with --time, beside tigramite's PCMCI+: simulated ones, and the three monitored systems.

Each kind has three series of 10 to 15 columns and 600 steps, with links at lags 0 to 2. The panel has 30 units of 30
steps. PCMCI+ uses partial correlation at 0.01. It is not given the trends or seasons, which its users would remove.
The way that an expert's answers bear on lags was designed with the monitored systems in view.
"""

import time
from functools import partial

import numpy as np
import pandas as pd

import causalweave
from sections.comparison import comparison
from sections.markdown import table
from sections.series_tables import KINDS, series
from sections.setting import require

MONITORED = ("web_server", "message_queue_1", "message_queue_2")
_TRUE_LAGS, _ALPHA, _GAP = 2, 0.01, 1e30


def blocks(setting):
    require("peers", "tigramite")
    return {"series simulated": _simulated(setting), "series monitored": _monitored(setting)}


def _ours(frame, **options):
    return causalweave.discover(frame, time="date", group="unit" if "unit" in frame else None, **options).summary


def _without_the_flag(frame, **options):
    return causalweave.discover(frame.sort_index().drop(columns=["date", "unit"], errors="ignore"), **options).dag


def _pcmci(frame, lags=_TRUE_LAGS):
    """It is told the true number of lags. Gaps are masked, and a panel's units are separate, centred data sets."""
    from tigramite.data_processing import DataFrame
    from tigramite.independence_tests.parcorr import ParCorr
    from tigramite.pcmci import PCMCI

    parts = []
    for _, rows in frame.groupby("unit") if "unit" in frame else [(None, frame)]:
        rows = rows.drop(columns="unit", errors="ignore").set_index("date").sort_index()
        steps = np.round((rows.index - rows.index[0]) / rows.index.to_series().diff().median()).astype(int)
        even = (rows - rows.mean()).set_axis(steps).reindex(range(steps[-1] + 1))
        parts.append(even.fillna(_GAP).to_numpy(copy=True))
    data = DataFrame(dict(enumerate(parts)), missing_flag=_GAP, analysis_mode="multiple")
    graph = PCMCI(data, ParCorr()).run_pcmciplus(tau_max=lags, pc_alpha=_ALPHA)["graph"]
    names = list(rows)
    # An open edge is given the direction of the names' order, which is random.
    found = (graph == "-->") | (np.isin(graph, ["o-o", "x-x"]) & np.triu(np.ones(graph.shape[:2], bool))[..., None])
    return [(names[a], names[b]) for a, b in np.argwhere(found.any(axis=2)) if a != b]


ENTRANTS = {"weave `--time`": _ours, "our PC `--time`": partial(_ours, method="pc", alpha=_ALPHA), "PCMCI+": _pcmci}


def _run(find, frame, true):
    started = time.process_time()
    found = set(map(tuple, find(frame)))
    return 2 * len(found & true) / (len(found) + len(true)), time.process_time() - started


def _simulated(setting):
    entrants, steps = ENTRANTS | {"weave, no flag": _without_the_flag}, setting.sized(600, 200)
    for find in entrants.values():
        find(series(KINDS[0], 0, 100)[0].iloc[:, :4])  # loads the kernels

    def runs(kind, name):
        return [
            setting.notebook.recall(
                f"series of {kind} {steps} {seed} {name}", partial(_run, entrants[name], *series(kind, seed, steps))
            )
            for seed in range(10, 10 + setting.sized(3, 1))  # seeds 0 to 2 served in development
        ]

    return comparison({kind: {name: runs(kind, name) for name in entrants} for kind in setting.sized(KINDS, KINDS[:1])})


def _monitored(setting):
    rows = {}
    for name in () if setting.quick and not setting.data else setting.sized(MONITORED, MONITORED[1:2]):
        data, times, edges = (pd.read_csv(setting.file(f"real/{name}/{x}.csv")) for x in ("data", "time", "edges"))
        numeric = pd.api.types.is_numeric_dtype(times["time"])
        frame, true = (
            data.assign(date=times["time"] if numeric else pd.to_datetime(times["time"])),
            set(edges.itertuples(False)),
        )
        model = f"table:{setting.file(f'real/{name}/answers.claude.csv')}"
        entrants = {
            "weave, no flag": _without_the_flag,
            **ENTRANTS,
            "weave `--time`, recorded answers": partial(_ours, model=model),
        }
        for entrant, find in entrants.items():
            f1, _ = setting.notebook.recall(f"series of {name} {entrant}", partial(_run, find, frame, true))
            rows.setdefault(entrant, {})[f"`{name}`"] = f"{f1:.2f}"
    return table(["", *next(iter(rows.values()), ())], [[entrant, *cells.values()] for entrant, cells in rows.items()])
