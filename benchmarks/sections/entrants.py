"""The methods, baselines and peers that are compared. Each takes a case and a seed, and returns what it found."""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import contestants

from causalweave import Study, discover
from causalweave.bench.baselines import run_baseline
from causalweave.bench.runner import expert_for
from causalweave.bench.sequential.baselines import BATCH_BASELINES
from causalweave.bench.sequential.trial import Trial
from causalweave.graph.graph import Edge
from causalweave.graph.marks import written
from causalweave.methods.problem import pose
from causalweave.options import QUESTIONS_PER_VARIABLE, Options
from causalweave.progress import silent

NLPSCM_BATCHES = 6
"""NLPSCM gets the sample as one batch, with the questions of this many."""


@dataclass(frozen=True)
class Entrant:
    name: str
    find: Callable
    asks: bool = False
    """Whether it has the case's expert."""
    peer: str | None = None
    """The module of another library that it runs."""


def _found(edges, dag=None, doubtful=(), asked=0, reliability=None):
    def plain(edges):
        return [(edge.a, edge.b, edge.mark, edge.probability, edge.direction) for edge in edges]

    return {"edges": plain(edges), "dag": dag, "doubtful": plain(doubtful), "asked": asked, "reliability": reliability}


def _options(case, seed):
    return {"model": expert_for(case.witness.spec, case.true, seed), "seed": seed}


def _alone(case, seed, **options):
    result = discover(case.sample(seed), seed=seed, **options)
    dag = result.dag if result.method == "weave" else None
    return _found(result.edges, dag, result.doubtful)


def _helped(case, seed, **options):
    result = discover(case.sample(seed), **_options(case, seed), **options)
    return _found(result.edges, result.dag, result.doubtful, result.expert.pairs_asked, result.expert.reliability)


def _llm_cd(case, seed):
    return _helped(case, seed, method="llm-cd", target=case.target, holdout=0, skip="screening")


def _nlpscm(case, seed):
    budget = NLPSCM_BATCHES * QUESTIONS_PER_VARIABLE * len(case.true.nodes)
    with tempfile.TemporaryDirectory() as folder:
        result = Study(folder, method="nlpscm", budget=budget, **_options(case, seed)).update(case.sample(seed))
    return _found(result.edges, asked=result.batches[-1].questions)


def _baseline(name, case, seed):
    result, asked = run_baseline(name, case.sample(seed), **_options(case, seed))
    return _found(result.edges, asked=asked)


def _batch_baseline(name, case, seed):
    trial = Trial([case.sample(seed)], Options(**_options(case, seed)))
    (graph,) = BATCH_BASELINES[name](trial)
    return _found(graph.edges, asked=trial.questions)


def _peer_edges(library, task, frame):
    """Constant columns are left out, since some peers refuse them."""
    frame = contestants.as_codes(frame.loc[:, frame.nunique() > 1])
    return [Edge(frame.columns[a], frame.columns[b], mark) for a, b, mark in written(library(task, frame))]


def _peer(library, task, case, seed):
    return _found(_peer_edges(library, task, case.sample(seed)))


def _pc_then_obey(case, seed):
    """Each of PC's edges is directed as the expert says, dropped if it says there is none, and otherwise left."""
    edges = _peer_edges(contestants.andrey, "pc", case.sample(seed))
    problem = pose(case.sample(seed), Options(**_options(case, seed)))
    questions = [problem.question(problem.names.index(edge.a), problem.names.index(edge.b)) for edge in edges]
    obeyed = []
    for edge, answer in zip(edges, problem.expert.answer(questions, None, silent).answers, strict=True):
        said = {"a->b": [Edge(edge.a, edge.b)], "b->a": [Edge(edge.b, edge.a)], "none": []}
        obeyed += said.get(answer and answer.verdict, [edge])
    return _found(obeyed, asked=len(edges))


def _andrey(name, task):
    return Entrant(f"andrey {name}", partial(_peer, contestants.andrey, task), peer="andrey")


WEAVE = Entrant("weave", _helped, asks=True)
WEAVE_ALONE = Entrant("weave, data alone", _alone)
WEAVE_HIDDEN = Entrant("weave `--hidden`", partial(_helped, hidden=True), asks=True)
OBEY = Entrant("PC, then obey the model", _pc_then_obey, asks=True, peer="andrey")
LLM_CD = Entrant("LLM-CD", _llm_cd, asks=True)
NLPSCM = Entrant("NLPSCM", _nlpscm, asks=True)
WITH_DATA_AND_EXPERT = [
    WEAVE,
    LLM_CD,
    NLPSCM,
    OBEY,
    Entrant("ils-csl", partial(_batch_baseline, "ils-csl"), asks=True),
    Entrant("llm-greedy", partial(_baseline, "llm-greedy"), asks=True),
]
WITH_EXPERT = [
    *WITH_DATA_AND_EXPERT,
    *(Entrant(name, partial(_baseline, name), asks=True) for name in ("chatpc", "llm-bfs", "pairwise")),
    Entrant("triplet-voting", partial(_batch_baseline, "triplet-voting"), asks=True),
]
DATA_ALONE = [
    WEAVE_ALONE,
    Entrant("our PC", partial(_alone, method="pc")),
    Entrant("our FCI", partial(_alone, method="fci")),
    _andrey("PC", "pc"),
    _andrey("GES", "ges"),
    _andrey("GES, BIC", "ges-bic"),
    _andrey("BOSS", "score"),
    _andrey("BOSS, BIC", "score-bic"),
    Entrant(
        "causal-learn PC", partial(_peer, contestants.causal_learn, "pc"), peer="causallearn.search.ConstraintBased.FCI"
    ),
    Entrant("pgmpy PC", partial(_peer, contestants.pgmpy_default, "pc"), peer="pgmpy.causal_discovery"),
]
