"""A small model as an expert: which direction makes the likelier statement?

Small models answer multiple-choice questions at chance, but they do find "smoking causes cancer" likelier than
its reverse. Such an expert only compares the two directions; it never denies an edge.
"""

import math
from collections.abc import Sequence
from itertools import takewhile
from statistics import fmean

from causalweave.expert.backend import Backend, Interview, Json
from causalweave.expert.cache import ReplyCache
from causalweave.expert.judging.by_logits import EvidenceJudge, LikelihoodJudge
from causalweave.expert.judging.choices import Judge, Manner
from causalweave.expert.judging.contrasts import cause_statements
from causalweave.expert.questions import Answer, PairQuestion, Testimony, pool
from causalweave.expert.sampling.by_statements import StatementSampler
from causalweave.expert.sampling.questions import Sampler
from causalweave.progress import Progress


class StatementExpert:
    """One question scores every phrasing in both directions."""

    questions_per_pair = 1

    def __init__(self, name: str, backend: Backend, cache: ReplyCache, tuned: bool = False) -> None:
        self.name = name
        self._backend, self._cache, self._tuned = backend, cache, tuned

    def judge(self, manner: Manner, progress: Progress) -> Judge:
        interview = Interview(self._backend, self._cache, manner.budget, progress)
        return (EvidenceJudge if self._tuned else LikelihoodJudge)(interview, manner)

    def sampler(self, context: str, seed: int, progress: Progress) -> Sampler:
        return StatementSampler(Interview(self._backend, self._cache, None, progress), context, seed)

    def preview(self, question: PairQuestion) -> list[str]:
        return ["\n".join(["Score the likelihood of:", *statements(question)])]

    def answer(self, questions: Sequence[PairQuestion], budget: int | None, progress: Progress) -> Testimony:
        interview = Interview(self._backend, self._cache, budget, progress)
        replies = interview.ask([{"statements": statements(question)} for question in questions])
        unasked = sum(1 for _ in takewhile(lambda reply: reply is None, reversed(replies)))
        answers = [_read(reply) if reply else None for reply in replies]
        return Testimony(answers, interview.calls, "statements", unasked=unasked, usage=interview.usage)


def statements(question: PairQuestion) -> list[str]:
    """Each phrasing of a → b, followed by the same of b → a."""
    forward, backward = (
        cause_statements(pair.a, pair.b, Manner(question.context)) for pair in (question, question.reversed())
    )
    return [statement for both in zip(forward, backward, strict=True) for statement in both]


def _read(reply: Json) -> Answer | None:
    scores = reply["log_likelihoods"]
    margin = fmean(scores[::2]) - fmean(scores[1::2])
    if not math.isfinite(margin):
        return None
    forward = 0.5 + 0.5 * math.tanh(margin / 2)
    return pool([{"a->b": forward, "b->a": 1 - forward}])
