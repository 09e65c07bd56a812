"""The LLM-CD paper's experiment, with its ablations and baselines, on recorded answers.

Screening is off, as in the paper, so IVS is plain PC. Asia is no blind test: the check on later rounds' edges and the
local model's link score both answer faults that it showed. The recorded answers are about pairs and ignore what is
given, which handicaps ChatPC.
"""

from dataclasses import asdict
from functools import partial

from causalweave.bench.baselines.one_table import ACYCLIC
from causalweave.bench.runner import score_run
from causalweave.bench.runs import ABLATIONS, table_runs
from causalweave.bench.sources.networks import load_network
from causalweave.bench.sources.samples import SamplingDesign
from sections.cases import TARGETS
from sections.markdown import table

COLUMNS = [*ABLATIONS, "LLM-CD", "no model", *ACYCLIC]


def blocks(setting):
    witnesses = {name: setting.witness(name) for name in setting.sized(TARGETS, ["asia"])}
    return {"llm-cd": ratios(setting, witnesses)}


def ratios(setting, witnesses):
    rows = []
    for name, witness in witnesses.items():
        scores = _scores(setting, name, witness)
        rows.append([f"{name.capitalize()}, {witness.label}", *(f"{scores[x]['graph']['ratio']:.3f}" for x in COLUMNS)])
    return table(["", *COLUMNS], rows)


def _scores(setting, name, witness):
    options = {"method": "llm-cd", "target": TARGETS[name], "skip": "screening", "model": witness.spec}
    rows, scores = setting.sized(10_000, 500), {}
    for run in table_runs(options | {"variables": setting.descriptions(name)}, ablations=True, baselines=list(ACYCLIC)):
        column = run.baseline or run.variant or ("LLM-CD" if run.options["model"] else "no model")
        key = f"LLM-CD on {name}, {rows:,}: {column}, {witness.label}, {len(setting.seeds)} samples"
        scores[column] = setting.notebook.recall(key, partial(_score, name, rows, setting.seeds, run))
    return scores


def _score(name, rows, seeds, run):
    return asdict(score_run(load_network(name), SamplingDesign(rows=rows), seeds, run))
