"""The LLM-CD paper's experiment, with its ablations and baselines, on recorded answers."""

from dataclasses import asdict
from functools import partial

from causalweave.bench.baselines.one_table import ACYCLIC
from causalweave.bench.runner import score_run
from causalweave.bench.runs import ABLATIONS, table_runs
from causalweave.bench.sources.networks import load_network
from causalweave.bench.sources.samples import SamplingDesign
from sections.cases import TARGETS
from sections.markdown import figure, table

COLUMNS = [*ABLATIONS, "LLM-CD", "no model", *ACYCLIC]
_PREDICTION = ("accuracy", "majority", "recall", "precision", "auc")


def blocks(setting):
    witnesses = {name: setting.witness(name) for name in setting.sized(TARGETS, ["asia"])}
    predictions = []
    for name, witness in witnesses.items():
        scores = _scores(setting, name, witness)["LLM-CD"]["prediction"]
        predictions.append([f"`{TARGETS[name]}`", *(figure(scores[measure]) for measure in _PREDICTION)])
    return {
        "llm-cd": ratios(setting, witnesses),
        "llm-cd prediction": table(["target", *_PREDICTION[:-1], "AUC"], predictions),
    }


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
