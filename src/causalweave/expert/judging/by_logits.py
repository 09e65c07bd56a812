"""A local model as a judge: its logits give evidence for each option, and Eq. 12 the uncertainty."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from causalweave.arrays import Floats
from causalweave.expert.backend import Interview, Json
from causalweave.expert.evidential import LARGEST_LEAD
from causalweave.expert.judging.choices import (
    Amendment,
    Cycle,
    Direction,
    Independence,
    Judgement,
    Manner,
    Question,
    Relevance,
    beyond_budget,
)
from causalweave.expert.judging.claims import as_prompts, claims
from causalweave.expert.judging.contrasts import Contrast, direction, link
from causalweave.expert.judging.uncertainty import white_box
from causalweave.expert.usage import Usage


class LikelihoodJudge:
    """For a model as it was published, whose logits for "yes" and "no" say little. It scores statements instead.

    A question is one request. The model is not sampled, so its wordings stand in for repeats.
    """

    way = "statements"

    def __init__(self, interview: Interview, manner: Manner) -> None:
        self._interview, self._manner = interview, manner
        self.unasked: set[Question] = set()

    @property
    def usage(self) -> Usage:
        return self._interview.usage

    @property
    def notices(self) -> list[str]:
        return beyond_budget(len(self.unasked))

    def preview(self, question: Question) -> list[str]:
        ((kind, texts),) = self._request(question).items()
        return ["\n".join([f"Score these {kind}:", *texts])]

    def decide(self, questions: Sequence[Question]) -> list[Judgement | None]:
        heard = list(zip(questions, self._interview.ask(list(map(self._request, questions))), strict=True))
        self.unasked.update(question for question, reply in heard if reply is None)
        return [_judged(question, self._leads(question, reply)) if reply else None for question, reply in heard]

    def _request(self, question: Question) -> Json:
        return {"statements": _statements(self._contrasts(question))}

    def _leads(self, question: Question, reply: Json) -> Floats:
        """How far each option's logit is ahead of its nearest rival's."""
        contrasts = self._contrasts(question)
        scores = dict(zip(_statements(contrasts), reply["log_likelihoods"], strict=True))
        values = [contrast.value(scores) for contrast in contrasts]
        if isinstance(question, Cycle):
            logits = -np.array(values)
        elif isinstance(question, Amendment):
            linked, forward = values
            logits = np.array([linked + min(forward, 0), 0, linked - max(forward, 0)])
        else:
            logits = np.array([values[0], 0] if isinstance(question, Direction) else [0, values[0]])
        return logits - np.sort(logits)[-2]

    def _contrasts(self, question: Question) -> list[Contrast]:
        manner = self._manner
        match question:
            case Cycle(_, moves):
                return [link(x.a, x.b) if x.action == "remove" else direction(x.a, x.b, manner) for x in moves]
            case Amendment(a, b):
                return [link(a, b), direction(a, b, manner)]
            case Direction(a, b):
                return [direction(a, b, manner)]
        return [link(question.a, question.b, question.given if isinstance(question, Independence) else ())]


class EvidenceJudge(LikelihoodJudge):
    """For a fine-tuned model. An option's logit is the lead of "yes" over "no" when its claim is put to the model.

    Yes to two options is no evidence for either, and nor is the less firm of two noes. It is trained on claims of cause
    alone, and would be confidently wrong about any other, so relevance and independence stay with the statements.
    """

    way = "evidence"

    def _request(self, question: Question) -> Json:
        if isinstance(question, Relevance | Independence):
            return super()._request(question)
        return {"prompts": [prompt for claim in claims(question) for prompt in as_prompts(claim, self._manner)]}

    def _leads(self, question: Question, reply: Json) -> Floats:
        if isinstance(question, Relevance | Independence):
            return super()._leads(question, reply)
        logits = (np.log1p(reply["evidence"]) @ [1, -1]).reshape(len(claims(question)), -1).mean(axis=1)
        return logits - max(np.sort(logits)[-2], 0)


def _statements(contrasts: Sequence[Contrast]) -> list[str]:
    return list(dict.fromkeys(chain.from_iterable(contrast.weights for contrast in contrasts)))


def _judged(question: Question, leads: Floats) -> Judgement | None:
    """The evidence is exp(lead) - 1. With two options, the Dirichlet's mean is then the softmax of the logits."""
    judgement = white_box(np.expm1(np.clip(leads, 0, LARGEST_LEAD)))
    if judgement and isinstance(question, Relevance):
        related = judgement.confidence if judgement.choice else 1 - judgement.confidence
        return replace(judgement, choice=round(5 * related))
    return judgement
