"""A small model as an expert: which direction makes the likelier statement?

Small models answer multiple-choice questions at chance, but they do find "smoking causes cancer" likelier than
its reverse. Such an expert only compares the two directions; it never denies an edge.
"""

import math
from collections.abc import Sequence
from statistics import fmean

from causalweave.expert.backend import Backend, Interview, Json
from causalweave.expert.cache import ReplyCache
from causalweave.expert.questions import Answer, PairQuestion, Testimony, pool
from causalweave.progress import Progress

PHRASINGS = (
    "It is known that {cause} causes {effect}.",
    "It is known that {effect} is caused by {cause}.",
    "Research shows that {cause} affects {effect}.",
    "Research shows that {effect} depends on {cause}.",
    "We know that {cause} leads to {effect}.",
    "We know that {effect} is a result of {cause}.",
    "Changes in {cause} cause changes in {effect}.",
    "Changes in {effect} are due to {cause}.",
)
"""Half name the cause first, so that a liking for one word order cancels."""
SHARPNESS = 1.0
"""Turns the mean difference in log-likelihood into log-odds."""


class StatementExpert:
    """One question scores every phrasing in both directions."""

    questions_per_pair = 1

    def __init__(self, name: str, backend: Backend, cache: ReplyCache) -> None:
        self.name = name
        self._backend, self._cache = backend, cache

    def preview(self, question: PairQuestion) -> list[str]:
        return ["\n".join(["Score the likelihood of:", *statements(question)])]

    def answer(self, questions: Sequence[PairQuestion], budget: int | None, progress: Progress) -> Testimony:
        interview = Interview(self._backend, self._cache, budget, progress)
        replies = interview.ask([{"statements": statements(question)} for question in questions])
        return Testimony([_read(reply) if reply else None for reply in replies], interview.calls, "statements")


def statements(question: PairQuestion) -> list[str]:
    """Each phrasing of a → b, followed by the same of b → a."""
    a, b = (subject.description.rstrip(".") or subject.name.replace("_", " ") for subject in (question.a, question.b))
    topic = f"Topic: {question.context.rstrip('.')}. " if question.context else ""
    return [topic + phrasing.format(cause=x, effect=y) for phrasing in PHRASINGS for x, y in ((a, b), (b, a))]


def _read(reply: Json) -> Answer | None:
    scores = reply["log_likelihoods"]
    margin = fmean(scores[::2]) - fmean(scores[1::2])
    if not math.isfinite(margin):
        return None
    forward = 0.5 + 0.5 * math.tanh(SHARPNESS * margin / 2)
    return pool([{"a->b": forward, "b->a": 1 - forward}])
