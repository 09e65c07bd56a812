"""Puts fixed questions straight to an expert, with no table and no search."""

from causalweave.expert.questions import PairQuestion, Subject
from causalweave.expert.spec import open_expert
from causalweave.options import Options
from causalweave.progress import silent

EDGES = {("rain", "mud"), ("sun", "heat")}
QUESTIONS = [
    PairQuestion(Subject(a), Subject(b)) for a, b in [("rain", "mud"), ("heat", "sun"), ("mud", "sun"), ("heat", "mud")]
]
TRUTH = ["a->b", "b->a", "none", "none"]


def ask(server, questions=QUESTIONS, *, budget=None, progress=silent, **options):
    """One run's testimony from the model `m` at a loopback server."""
    expert = open_expert(Options(**{"model": "server:m", "base_url": server.url, **options}), [])
    return expert.answer(questions, budget, progress)


def verdicts(testimony):
    return [answer and answer.verdict for answer in testimony.answers]
