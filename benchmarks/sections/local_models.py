"""How often a local model gives a true edge's direction rightly."""

from functools import partial
from statistics import fmean

import pandas as pd

from causalweave.bench.sources.networks import load_network
from causalweave.expert.model_spec import open_expert, open_session
from causalweave.expert.questions import PairQuestion, Subject
from causalweave.options import Options
from sections.markdown import table
from sections.setting import require

NETWORKS = ("alarm", "asia", "cancer", "child", "earthquake", "insurance", "sachs")
SIZES = ("135M", "360M", "1.7B")


def blocks(setting):
    require("local", "torch", "transformers")
    questions = [x for name in setting.sized(NETWORKS, ["cancer"]) for x in _true_edges(setting, name)]
    rows = []
    for size in setting.sized(SIZES, SIZES[:1]):
        right = setting.notebook.recall(f"SmolLM2-{size} on {len(questions)} edges", partial(_right, size, questions))
        rows.append([size, f"{fmean(right):.2f}", f"{fmean(right[: len(right) // 2]):.2f}"])
    return {"local-models": table(["SmolLM2, Instruct", f"right, of {len(questions)}", "right, surer half"], rows)}


def _true_edges(setting, network):
    described = pd.read_csv(setting.descriptions(network)).to_numpy()
    subjects = {name.casefold(): Subject(name, text) for name, text in described}
    return [PairQuestion(subjects[a.casefold()], subjects[b.casefold()]) for a, b in load_network(network).edges]


def _right(size, questions):
    """For each answer, surest first."""
    expert = open_expert(Options(model=f"local:HuggingFaceTB/SmolLM2-{size}-Instruct"), [])
    answers = open_session(expert, Options()).ask(questions)
    return [answer.verdict == "a->b" for answer in sorted(answers, key=lambda answer: -answer.probability)]
