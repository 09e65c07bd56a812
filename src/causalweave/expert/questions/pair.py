"""Which of two variables, if either, directly causes the other?"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from statistics import fmean

from causalweave.expert import replies
from causalweave.expert.backend import Json
from causalweave.expert.prompts import labelled, messages, reply_form
from causalweave.expert.question import AnswerPlan, Pair, ProbabilityMode, Prompt, PromptSettings, Question, Subject
from causalweave.expert.statements import cause_statements
from causalweave.expert.verdicts import Answer, Opinion, SimulatedTruth, Verdict, pool, reverse

LETTERS: dict[str, Verdict] = {"A": "a->b", "B": "b->a", "C": "none", "D": "hidden", "E": "unsure"}
_OPTIONS = """Which is true?
A. X directly causes Y.
B. Y directly causes X.
C. There is no direct link between them.
D. Neither causes the other, but something unmeasured causes both.
E. Unsure."""


@dataclass(frozen=True)
class PairQuestion(Question[Answer]):
    a: Subject
    b: Subject
    context: str = ""
    topic, multiple_choice = "pairs", True

    def reversed(self) -> "PairQuestion":
        return PairQuestion(self.b, self.a, self.context)

    def for_chat(self, settings: PromptSettings, mode: ProbabilityMode) -> AnswerPlan[Prompt, Answer]:
        """One order alone would carry the model's leaning towards the first option."""
        prompts = [pair_prompt(x.a, x.b, self.context, mode) for x in (self, self.reversed())]
        return AnswerPlan(prompts, lambda both: pool([both[0], reverse(both[1])]))

    def for_local(self, settings: PromptSettings, tuned: bool) -> AnswerPlan[Json, Answer]:
        """Small models answer multiple choice at chance, but find "smoking causes cancer" likelier than its reverse.

        So one request scores every phrasing in both directions, and the answer never denies an edge.
        """
        forward, backward = (cause_statements(x.a, x.b, PromptSettings(self.context)) for x in (self, self.reversed()))
        return AnswerPlan(
            [{"statements": [text for both in zip(forward, backward, strict=True) for text in both]}], _likelier
        )

    def for_pairs(self, settings: PromptSettings, simulation: SimulatedTruth | None) -> AnswerPlan[Pair, Answer]:
        return AnswerPlan(self.pairs, lambda answers: answers[0])


def pair_prompt(x: Subject, y: Subject, context: str, mode: ProbabilityMode, further: Sequence[str] = ()) -> Prompt:
    lines = [*labelled({"X": x, "Y": y}), *further, _OPTIONS, reply_form(mode, count="five")]
    return Prompt(messages(context, lines), partial(read_opinion, mode=mode))


def read_opinion(reply: Json, mode: ProbabilityMode) -> Opinion | None:
    given = replies.probabilities(reply, "".join(LETTERS), mode)
    return None if given is None else {LETTERS[label]: probability for label, probability in given.items()}


def _likelier(scored: list[Json]) -> Answer | None:
    scores = scored[0]["log_likelihoods"]
    margin = fmean(scores[::2]) - fmean(scores[1::2])
    if not math.isfinite(margin):
        return None
    forward = 0.5 + 0.5 * math.tanh(margin / 2)
    return pool([{"a->b": forward, "b->a": 1 - forward}])
