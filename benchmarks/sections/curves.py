"""Tables with curved links: what --score auto does, beside the linear score, DirectLiNGAM and RESIT.

Each kind has three tables of 1,000 rows and 10 to 15 columns. RESIT is slow, so it is compared on the first of them.
"Other noise" is uniform, Laplace, exponential or Student's t, drawn for each column.
"""

from functools import partial
from time import process_time

import numpy as np

from causalweave import discover
from causalweave.graph.graph import Edge, Graph
from sections.comparison import comparison
from sections.curved_tables import GENERATORS, curved_table
from sections.scoring import directed_f1
from sections.setting import require

FIRST_SEED = 100
"""Lower seeds were used in development."""


def blocks(setting):
    require("peers", "lingam")
    for run in (_weave, _lingam):  # so that loading them is not timed
        run(curved_table(*GENERATORS["sine"], 0, 100, 5)[0])
    entrants = {"weave": _weave, "`--score linear`": partial(_weave, score="linear"), "DirectLiNGAM": _lingam}
    kinds, seeds = setting.sized(GENERATORS, ["sine"]), setting.sized(range(3), [0])
    runs = {
        kind: {name: [_scored(setting, kind, seed, name, run) for seed in seeds] for name, run in entrants.items()}
        for kind in kinds
    }
    beside = {x: {"weave": runs[x]["weave"][:1], "RESIT": [_scored(setting, x, 0, "RESIT", _resit)]} for x in kinds}
    return {"curves": comparison(runs), "curves beside RESIT": comparison(beside)}


def _scored(setting, kind, seed, name, run):
    """The directed F1, and the CPU seconds."""

    def measure():
        own_seed = FIRST_SEED + 10 * list(GENERATORS).index(kind) + seed
        frame, arrows = curved_table(*GENERATORS[kind], own_seed, *setting.sized((), (100, 5)))
        started = process_time()
        dag = run(frame)
        seconds = process_time() - started
        return directed_f1({"dag": dag}, Graph(tuple(frame), tuple(Edge(a, b) for a, b in arrows))), seconds

    return setting.notebook.recall(f"curves {kind} {seed} {name}{' quick' * setting.quick}", measure)


def _weave(frame, score="auto"):
    return discover(frame, score=score).dag


def _lingam(frame):
    from lingam import DirectLiNGAM

    return _arrows(DirectLiNGAM(), frame)


def _resit(frame):
    """With an additive spline regression, which suits these tables."""
    from lingam import RESIT
    from sklearn.linear_model import Ridge
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import SplineTransformer

    return _arrows(RESIT(make_pipeline(SplineTransformer(n_knots=8, knots="quantile"), Ridge(0.01))), frame)


def _arrows(model, frame):
    """lingam's matrices are [effect, cause]."""
    found = model.fit(((frame - frame.mean()) / frame.std()).to_numpy()).adjacency_matrix_
    return [(frame.columns[a], frame.columns[b]) for b, a in np.argwhere(found)]
