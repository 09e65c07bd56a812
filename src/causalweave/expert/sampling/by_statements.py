"""A local model as a sampler: its likelihoods for statements give the chances, and the seed does the sampling."""

import math
from collections.abc import Sequence

from causalweave.expert.backend import Interview
from causalweave.expert.judging.choices import Manner
from causalweave.expert.judging.contrasts import Contrast, causing, causing_strangers, direction, link
from causalweave.expert.sampling.by_pairs import Chances, DrawingSampler, Pair
from causalweave.expert.sampling.draws import draw
from causalweave.expert.sampling.questions import ConfounderQuestion
from causalweave.expert.usage import Usage

_NO_CANDIDATES = "A local model cannot name a confounder by itself. Give it some candidates with --confounders FILE."


class StatementSampler(DrawingSampler):
    """It sees neither the graph so far nor a correlation, so one scoring of a pair serves all of its samples."""

    way = "statements"

    def __init__(self, interview: Interview, context: str, seed: int) -> None:
        super().__init__(seed)
        self._interview, self._manner = interview, Manner(context)
        self.notices: list[str] = []

    @property
    def usage(self) -> Usage:
        return self._interview.usage

    def confounders(self, questions: Sequence[ConfounderQuestion]) -> list[str | None]:
        """A candidate's logit is how much likelier it is to cause each of the two than to cause a stranger."""
        if not all(question.candidates for question in questions):
            self.notices = [_NO_CANDIDATES]
        manner = self._manner
        contrasts = [
            contrast
            for q in questions
            for one in q.candidates
            for contrast in (causing(one, q.a, manner), causing(one, q.b, manner), causing_strangers(one, manner))
        ]
        values = iter(self._values(contrasts, len(questions) == 1))
        return [
            self._named(q, {one.name: next(values) + next(values) - 2 * next(values) for one in q.candidates})
            for q in questions
        ]

    def _named(self, question: ConfounderQuestion, logits: dict[str, float]) -> str | None:
        logits = {name: logit for name, logit in logits.items() if math.isfinite(logit)}
        if not logits:
            return None
        top = max(logits.values())
        weights = {name: math.exp(logit - top) for name, logit in logits.items()}
        return draw(weights, self._seed, question.a, question.b, f"confounder {question.sample}")

    def _hear(self, pairs: list[Pair], alone: bool) -> list[Chances | None]:
        contrasts = [contrast for a, b in pairs for contrast in (link(a, b), direction(a, b, self._manner))]
        values = self._values(contrasts, alone)
        return list(map(_chances, values[::2], values[1::2]))

    def _values(self, contrasts: list[Contrast], alone: bool) -> list[float]:
        """Each contrast is a request of its own, so that one which several questions share is scored once."""
        with self._interview.quiet(alone):
            replies = self._interview.ask([{"statements": list(contrast.weights)} for contrast in contrasts])
        return [
            contrast.value(dict(zip(contrast.weights, reply["log_likelihoods"], strict=True))) if reply else math.nan
            for contrast, reply in zip(contrasts, replies, strict=True)
        ]


def _chances(linked: float, forward: float) -> Chances | None:
    """From two log-odds. An arrow takes two draws of the direction that agree, so that a toss-up shows as `o-o`."""
    if not math.isfinite(linked + forward):
        return None
    edge, there = (0.5 + 0.5 * math.tanh(logit / 2) for logit in (linked, forward))
    back = 1 - there
    return {"none": 1 - edge, "-->": edge * there**2, "<--": edge * back**2, "o-o": edge * 2 * there * back}
