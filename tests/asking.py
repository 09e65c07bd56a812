"""Puts fixed questions straight to an expert, with no table and no search."""

from causalweave.expert.backend import Usage
from causalweave.expert.model_spec import open_expert, open_session
from causalweave.expert.questions import Answers, PairQuestion, Subject
from causalweave.expert.session import Session
from causalweave.options import Options
from causalweave.progress import silent

EDGES = {("rain", "mud"), ("sun", "heat")}
QUESTIONS = [
    PairQuestion(Subject(a), Subject(b)) for a, b in [("rain", "mud"), ("heat", "sun"), ("mud", "sun"), ("heat", "mud")]
]
TRUTH = ["a->b", "b->a", "none", "none"]


def session_of(expert=None, progress=silent, **given):
    """With this expert, or else with the one that the options name."""
    options = Options(**given)
    return open_session(expert or open_expert(options, []), options, options.budget, progress)


def session_at(server, progress=silent, **options):
    """With the model `m` at a loopback server."""
    return session_of(None, progress, **{"model": "server:m", "base_url": server.url, **options})


def ask(server, questions=QUESTIONS, **options):
    return heard(session_at(server, **options), questions)


def heard(session, questions=QUESTIONS):
    """All that came of one run."""
    answers = session.ask(questions)
    return Answers(answers, session.usage.calls, session.way, session.notices, len(session.unasked), session.usage)


def verdicts(outcome):
    return [answer and answer.verdict for answer in outcome.answers]


def texts(session, question):
    return [preview.text for preview in session.preview(question)]


class Scorer:
    """Stands in for a local model, and scores each text with a function."""

    identity, usage = "scorer", Usage()

    def __init__(self, score):
        self.score = score

    def send(self, requests, deliver):
        for position, request in enumerate(requests):
            ((kind, texts),) = request.items()
            self.usage += Usage(1)
            deliver(position, {"evidence" if kind == "prompts" else "log_likelihoods": list(map(self.score, texts))})


class ScriptedSession(Session):
    """`script` maps a batch of questions to their answers."""

    way = "scripted"

    def __init__(self, script, *given):
        super().__init__(*given)
        self.script = script

    def keys(self, question):
        return [question]

    def preview(self, question):
        return []

    def _answer(self, questions, progress):
        return self.script(questions)
