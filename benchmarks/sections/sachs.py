"""The protein measurements of Sachs et al. (2005), against their reference graph."""

import numpy as np
import pandas as pd

from causalweave.graph.graph import Edge, Graph
from sections.cases import Case, findings
from sections.entrants import DATA_ALONE, WEAVE_HIDDEN, WITH_DATA_AND_EXPERT
from sections.markdown import table
from sections.scoring import adjacency_f1, directed_f1, mean, shown
from sections.setting import SIMULATED


def cases(setting):
    """The rows are the same for every seed. Logarithms suit the methods that take the columns for Gaussian."""
    frame = pd.read_csv(setting.file("tables/sachs.csv"), nrows=setting.sized(None, 200)).astype(float)
    edges = pd.read_csv(setting.file("tables/sachs.edges.csv"))
    true = Graph(tuple(frame), tuple(Edge(a, b) for a, b in zip(edges["cause"], edges["effect"], strict=True)))
    forms = {"as published": frame, "logarithms": np.log(frame)}
    return [
        Case("sachs", form + ", cut short" * setting.quick, true, lambda _, rows=rows: rows, SIMULATED, drawn=False)
        for form, rows in forms.items()
    ]


def blocks(setting):
    forms, (weave, *helped) = cases(setting), WITH_DATA_AND_EXPERT
    alone = [entrant for entrant in DATA_ALONE if not entrant.name.endswith("BIC")]  # here the others use it too
    rows = [
        [entrant.name, *(cell for case in forms for cell in _cells(findings(setting, case, entrant), case.true))]
        for entrant in [weave, WEAVE_HIDDEN, *helped, *alone]
    ]
    header = [title for case in forms for title in (f"{case.size}: F1", "of adjacencies", "edges")]
    return {"sachs": table(["", *header], rows)}


def _cells(samples, true):
    edges = mean(lambda found, _: len(found["edges"]), samples, true)
    scores = [shown(mean(measure, samples, true)) for measure in (directed_f1, adjacency_f1)]
    return *scores, "-" if edges is None else f"{edges:.0f}"
