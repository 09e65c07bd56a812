"""Time, peak memory and accuracy beside the peers."""

from functools import cache, partial
from statistics import geometric_mean

import contestants
import numpy as np

from causalweave.bench.metrics import accuracy
from causalweave.bench.sources.networks import load_network, true_graph
from causalweave.graph.marks import directed, marks_of
from sections.cases import random_network
from sections.markdown import table
from sections.racing import machine, race
from sections.setting import require

LIMIT_SECONDS = 45
SMALL = [("child", 10_000), ("alarm", 10_000)]
TABLES = {
    "pc": [*SMALL, ("win95pts", 10_000), ("andes", 10_000), ("alarm", 200_000), ("random-1000", 5_000)],
    "fci": [*SMALL, ("win95pts", 10_000), ("alarm", 200_000)],
    "score": [*SMALL, ("win95pts", 10_000)],
}
SLOW_PEERS = ("causal_learn", "pgmpy")
"""They run on the small tables only."""
_TITLES = {"causalweave_sepset": "`sepset`", "causal_learn": "causal-learn"}


def blocks(setting):
    require("peers", "andrey", "causallearn", "flopsearch")
    pair, ordered = ["causalweave", "andrey"], (setting.sized("random-200", "random-20"), 1_000)
    restarts = [
        [f"{ordered[1]:,}", count, *(cell(entry(setting, x, task, *ordered)) for x in ("causalweave", "flopsearch"))]
        for task, count in contestants.RESTARTS.items()
    ]
    return {
        "speed machine": f"These ran on {machine()}.",
        "speed of pc": _table(setting, "pc", ["causalweave", "causalweave_sepset", "andrey", *SLOW_PEERS]),
        "speed of fci": _table(setting, "fci", pair),
        "speed of score": _table(setting, "score", pair),
        "speed of order": table(["rows", "flopsearch's `restarts`", "causalweave", "flopsearch"], restarts),
    }


def _table(setting, task, names):
    tables, rows, ratios, capped = setting.sized(TABLES[task], [("asia", 500), ("random-20", 500)]), [], [], False
    for name, size in tables:
        runners = [x for x in names if x not in SLOW_PEERS or (name, size) in setting.sized(SMALL, tables[:1])]
        entries = {x: entry(setting, x, task, name, size) for x in runners}
        title = f"Gaussian, {int(name[7:]):,} variables" if name.startswith("random-") else name.capitalize()
        rows.append([title, f"{size:,}", *(cell(entries[x]) if x in entries else "" for x in names)])
        if not name.startswith("random-"):
            if (ours := entries["causalweave"]) is None:
                raise SystemExit(f"causalweave took over {LIMIT_SECONDS} s on {title}. Run this on a quiet machine.")
            ratios.append((entries["andrey"] or [LIMIT_SECONDS])[0] / ours[0])
            capped |= entries["andrey"] is None
    ratio = f"{'at least ' * capped}{geometric_mean(ratios):.0f}"
    note = f"On the categorical tables causalweave is {ratio} times as fast as andrey, as a geometric mean."
    return f"{table(['', 'rows', *(_TITLES.get(x, x) for x in names)], rows)}\n\n{note}"


def cell(found, limit=LIMIT_SECONDS):
    if found is None:
        return f"over {limit} s"
    seconds, peak, f1 = found
    return f"**{float(f'{seconds:.2g}'):g}**, {peak:.0f}, {f1:.3f}"


def entry(setting, contestant, task, name, rows, limit=LIMIT_SECONDS):
    key = f"speed of {task} on {name}, {rows:,}: {contestant}, {machine()}"
    return setting.notebook.recall(key, partial(_measure, contestant, task, name, rows, limit))


def _measure(contestant, task, name, rows, limit):
    frame, true = sample(name, rows)
    if (outcome := race(contestant, task, frame, limit)) is None:
        return None
    seconds, peak, marks = outcome
    right = (marks > 0) & (true > 0) & ((task == "fci") | ((marks == true) & (marks == true).T))
    return seconds, peak, accuracy(right.sum(), (marks > 0).sum(), (true > 0).sum()).f1


@cache
def sample(name, rows):
    """Codes or standardised floats with no constant column, which some peers refuse, and the true class's marks."""
    network = random_network(int(name[7:]), 4, seed=0) if name.startswith("random-") else load_network(name)
    frame = contestants.as_codes(network.sample(rows, seed=0))
    if name.startswith("random-"):
        frame = (frame - frame.mean()) / frame.std()
    arrows, varies = directed(marks_of(true_graph(network), list(frame))), (frame.nunique() > 1).to_numpy()
    return frame.loc[:, varies], contestants.class_of(arrows)[np.ix_(varies, varies)]
