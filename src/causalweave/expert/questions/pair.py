"""Which of two variables, if either, directly causes the other? Asked alone, or with the other columns in view."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import permutations
from statistics import fmean

from causalweave.expert import replies
from causalweave.expert.backend import Json
from causalweave.expert.prompts import labelled, messages, named, reply_form, shuffled
from causalweave.expert.question import AnswerPlan, Pair, ProbabilityMode, Prompt, PromptSettings, Question, Subject
from causalweave.expert.simulated import SimulatedExpert
from causalweave.expert.statements import cause_statements
from causalweave.expert.verdicts import Answer, Opinion, Verdict, mean_opinion, pool, reverse

LETTERS: dict[str, Verdict] = {"A": "a->b", "B": "b->a", "C": "none", "D": "hidden", "E": "unsure"}
_OPTIONS = """Which is true?
A. X directly causes Y.
B. Y directly causes X.
C. There is no direct link between them.
D. Neither causes the other, but something unmeasured causes both.
E. Unsure."""
_DIRECT = "A link is direct only if it remains when those other columns are held fixed."


@dataclass(frozen=True)
class PairQuestion(Question[Answer]):
    a: Subject
    b: Subject
    context: str = ""
    topic, multiple_choice = "pairs", True

    def for_chat(self, settings: PromptSettings, mode: ProbabilityMode) -> AnswerPlan[Prompt, Answer]:
        """Asked in both orders, to cancel the model's bias towards the first option."""
        prompts = [_prompt(x, y, self.context, mode) for x, y in permutations(self.about)]
        return AnswerPlan(prompts, lambda both: pool([both[0], reverse(both[1])]))

    def for_local(self, settings: PromptSettings, tuned: bool) -> AnswerPlan[Json, Answer]:
        """Small models answer multiple choice at chance, but find "smoking causes cancer" likelier than its reverse.

        So one request scores every phrasing in both directions, and the answer never denies an edge.
        """
        sides = (cause_statements(x, y, PromptSettings(self.context)) for x, y in permutations(self.about))
        return AnswerPlan([{"statements": [text for both in zip(*sides, strict=True) for text in both]}], _likelier)

    def for_pairs(self, settings: PromptSettings, truth: SimulatedExpert | None) -> AnswerPlan[Pair, Answer]:
        return AnswerPlan(self.pairs)


@dataclass(frozen=True)
class FollowUpQuestion(Question[Opinion]):
    """The same question with the `others` listed. The answer is a probability for each verdict."""

    a: Subject
    b: Subject
    others: tuple[Subject, ...]
    topic, multiple_choice, follow_up = "pairs in doubt", True, True

    def for_chat(self, settings: PromptSettings, mode: ProbabilityMode) -> AnswerPlan[Prompt, Opinion]:
        """The second prompt reverses both the pair and the list."""
        others = shuffled(self.others, settings.seed, self.a.name, self.b.name)
        listed = [f"The table also has the column {named(other)}" for other in others]
        prompts = [
            _prompt(x, y, settings.context, mode, lines and [*lines, _DIRECT])
            for x, y, lines in ((self.a, self.b, listed), (self.b, self.a, listed[::-1]))
        ]
        return AnswerPlan(prompts, lambda both: mean_opinion([both[0], reverse(both[1])]))


def _prompt(x: Subject, y: Subject, context: str, mode: ProbabilityMode, further: Sequence[str] = ()) -> Prompt:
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
