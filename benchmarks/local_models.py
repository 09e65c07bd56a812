"""How often a local model gives a true edge's direction rightly.

python benchmarks/local_models.py HuggingFaceTB/SmolLM2-135M-Instruct HuggingFaceTB/SmolLM2-360M-Instruct
"""

import sys
import tempfile
import time
from pathlib import Path
from statistics import fmean

import pandas as pd

from causalweave.bench.networks import load_network
from causalweave.expert.questions import PairQuestion, Subject
from causalweave.expert.spec import open_expert
from causalweave.options import Options
from causalweave.progress import silent


def true_edges() -> list[PairQuestion]:
    questions = []
    for file in sorted((Path(__file__).parent / "variables").glob("*.csv")):
        subjects = {name.casefold(): Subject(name, text) for name, text in pd.read_csv(file).to_numpy()}
        edges = load_network(file.stem).edges
        questions += [PairQuestion(subjects[a.casefold()], subjects[b.casefold()]) for a, b in edges]
    return questions


def main() -> None:
    questions = true_edges()
    print(f"| model | right, of {len(questions)} | right, surer half | seconds per pair |\n|---|---|---|---|")
    for name in sys.argv[1:]:
        with tempfile.TemporaryDirectory() as cache:
            expert = open_expert(Options(model=f"local:{name}", cache=cache), [])
            expert.answer([PairQuestion(Subject("rain"), Subject("floods"))], None, silent)
            start = time.perf_counter()
            answers = expert.answer(questions, None, silent).answers
            seconds = (time.perf_counter() - start) / len(questions)
        right = [answer.verdict == "a->b" for answer in sorted(answers, key=lambda answer: -answer.probability)]
        print(f"| {name} | {fmean(right):.2f} | {fmean(right[: len(right) // 2]):.2f} | {seconds:.1f} |", flush=True)


if __name__ == "__main__":
    main()
