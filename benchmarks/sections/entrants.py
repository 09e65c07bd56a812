"""The methods, baselines and peers that are compared. Each takes a case and a seed, and returns what it found."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import contestants

from causalweave.bench.baselines.one_table import obeyed
from causalweave.bench.calibration import rated_pairs
from causalweave.bench.runner import expert_for, run_on
from causalweave.bench.runs import Run
from causalweave.bench.sources.samples import BenchmarkSample
from causalweave.graph.graph import Edge
from causalweave.graph.marks import marked_edges
from causalweave.methods.problem import load_problem
from causalweave.options import Options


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


def _run(case, seed, /, baseline=None, **options):
    (outcome,) = run_on(BenchmarkSample([case.sample(seed)], case.true), Run(options, baseline=baseline))
    if (result := outcome.result) is None:
        return _found(outcome.graph.edges, asked=outcome.questions)
    dag = result.dag if result.traits.asks_expert else None  # PC and the baselines are scored on the graph they show
    shown = set(result.edges)
    others = [edge for edge in rated_pairs(result) if edge not in shown]
    return _found(result.edges, dag, others, outcome.questions, result.expert and result.expert.reliability)


def _alone(case, seed, **options):
    return _run(case, seed, seed=seed, **options)


def _helped(case, seed, **options):
    return _run(case, seed, **_options(case, seed), **options)


def _llm_cd(case, seed):
    return _helped(case, seed, method="llm-cd", target=case.target, holdout=0, skip="screening")


def _baseline(name, case, seed):
    return _helped(case, seed, baseline=name)


def _peer_edges(library, task, frame):
    """Constant columns are left out, since some peers refuse them."""
    frame = frame.astype(dict.fromkeys(frame.select_dtypes("number"), float))
    frame = contestants.as_codes(frame.loc[:, frame.nunique() > 1])
    return [Edge(frame.columns[a], frame.columns[b], mark) for a, b, mark in marked_edges(library(task, frame))]


def _peer(library, task, case, seed):
    return _found(_peer_edges(library, task, case.sample(seed)))


def _pc_then_obey(case, seed):
    """As the package's baseline, on andrey's PC."""
    problem = load_problem(case.sample(seed), Options(**_options(case, seed)))
    edges, asked = obeyed(problem, problem.session(), _peer_edges(contestants.andrey, "pc", case.sample(seed)))
    return _found(edges, asked=asked)


def _andrey(name, task):
    return Entrant(f"andrey {name}", partial(_peer, contestants.andrey, task), peer="andrey")


WEAVE = Entrant("weave", _helped, asks=True)
WEAVE_ALONE = Entrant("weave, data alone", _alone)
WEAVE_TRUSTING = Entrant("weave `--trust data`", partial(_helped, trust="data"), asks=True)
MODEL_ALONE = Entrant("the model alone", partial(_baseline, "model-arrows"), asks=True)
OUR_OBEY = Entrant("our PC, then obey the model", partial(_baseline, "pc-then-obey"), asks=True)
OBEY = Entrant("PC, then obey the model", _pc_then_obey, asks=True, peer="andrey")
LLM_CD = Entrant("LLM-CD", _llm_cd, asks=True)
NLPSCM = Entrant("NLPSCM", partial(_helped, method="nlpscm"), asks=True)
WITH_EXPERT = [
    WEAVE,
    LLM_CD,
    NLPSCM,
    OBEY,
    Entrant("ils-csl", partial(_baseline, "ils-csl"), asks=True),
    Entrant("llm-greedy", partial(_baseline, "llm-greedy"), asks=True),
    Entrant("pairwise", partial(_baseline, "pairwise"), asks=True),
    Entrant("triplet-voting", partial(_baseline, "triplet-voting"), asks=True),
]
DATA_ALONE = [
    WEAVE_ALONE,
    Entrant("our PC", partial(_alone, method="pc")),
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
