"""A local model as a judge: its logits give evidence for each option, and Eq. 12 the uncertainty."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from causalweave.arrays import Floats
from causalweave.expert.backend import Interview, Json
from causalweave.expert.evidential import LARGEST_LEAD
from causalweave.expert.judging.choices import Cycle, Judgement, Manner, Question, Relevance, beyond_budget
from causalweave.expert.judging.claims import Claim, as_prompts, as_statements, claims
from causalweave.expert.judging.uncertainty import white_box
from causalweave.expert.questions import Subject
from causalweave.expert.usage import Usage

_NAMELESS = [
    Claim(kind, Subject("one thing"), Subject("another thing"))
    for kind in ("causes", "unlinked", "related", "unrelated")
]


class _LocalJudge(ABC):
    """One request a question. The model is not sampled, so its wordings stand in for repeats."""

    def __init__(self, interview: Interview, manner: Manner) -> None:
        self._interview, self._manner, self._unasked = interview, manner, 0

    @property
    def usage(self) -> Usage:
        return self._interview.usage

    @property
    def notices(self) -> list[str]:
        return beyond_budget(self._unasked)

    def preview(self, question: Question) -> list[str]:
        ((kind, texts),) = self._request(question).items()
        return ["\n".join([f"Score these {kind}:", *texts])]

    def decide(self, questions: Sequence[Question]) -> list[Judgement | None]:
        replies = self._interview.ask([self._request(question) for question in questions])
        self._unasked += replies.count(None)
        return [
            _judged(question, self._evidence(question, reply)) if reply else None
            for question, reply in zip(questions, replies, strict=True)
        ]

    @abstractmethod
    def _request(self, question: Question) -> Json: ...

    @abstractmethod
    def _evidence(self, question: Question, reply: Json) -> Floats:
        """[repeat, claim]"""


class EvidenceJudge(_LocalJudge):
    """For a fine-tuned model. An option's evidence is the evidence for "yes" when its claim is put to the model."""

    way = "evidence"

    def _request(self, question: Question) -> Json:
        return {"prompts": [prompt for claim in claims(question) for prompt in as_prompts(claim, self._manner)]}

    def _evidence(self, question: Question, reply: Json) -> Floats:
        return np.array(reply["evidence"])[:, 0].reshape(len(claims(question)), -1).T


class LikelihoodJudge(_LocalJudge):
    """For a model as it was published, whose logits for "yes" and "no" say little.

    An option's logit is the mean log-likelihood of its claim's statements, less that of the same statements about
    nameless things, so that a wording gains nothing by being common. Its evidence is exp(its lead) - 1: with two
    options, the Dirichlet's mean is then the softmax of the logits.
    """

    way = "statements"

    def __init__(self, interview: Interview, manner: Manner) -> None:
        super().__init__(interview, manner)
        self._nameless: dict[str, float] = {}

    def decide(self, questions: Sequence[Question]) -> list[Judgement | None]:
        if questions and not self._nameless and (reply := self._interview.ask([self._scoring(_NAMELESS)])[0]):
            self._nameless = dict(zip((claim.kind for claim in _NAMELESS), self._means(_NAMELESS, reply), strict=True))
        return super().decide(questions)

    def _request(self, question: Question) -> Json:
        return self._scoring(_scored(question))

    def _evidence(self, question: Question, reply: Json) -> Floats:
        scored = _scored(question)
        logits = self._means(scored, reply) - [self._nameless[claim.kind] for claim in scored]
        if isinstance(question, Cycle):
            logits = logits[: len(question.moves)] - logits[len(question.moves) :]
        lead = logits - np.sort(logits)[-2]
        return np.expm1(np.clip(lead, 0, LARGEST_LEAD))[None]

    def _scoring(self, scored: list[Claim]) -> Json:
        return {"statements": [text for claim in scored for text in as_statements(claim, self._manner)]}

    def _means(self, scored: list[Claim], reply: Json) -> Floats:
        ends = np.cumsum([len(as_statements(claim, self._manner)) for claim in scored])
        return np.array([part.mean() for part in np.split(np.array(reply["log_likelihoods"]), ends[:-1])])


def _scored(question: Question) -> list[Claim]:
    """A cycle's moves are about different variables, so each is set against its own edge as it stands."""
    standing = [Claim("causes", move.a, move.b) for move in question.moves] if isinstance(question, Cycle) else []
    return [*claims(question), *standing]


def _judged(question: Question, evidence: Floats) -> Judgement | None:
    judgement = white_box(evidence)
    if judgement and isinstance(question, Relevance):
        related = judgement.confidence if judgement.choice else 1 - judgement.confidence
        return replace(judgement, choice=round(5 * related))
    return judgement
