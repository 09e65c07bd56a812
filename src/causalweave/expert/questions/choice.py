"""What LLM-CD's five kinds of question share: the expert picks an option, and the pick comes with its uncertainty."""

import json
import random
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from functools import partial
from string import ascii_uppercase
from typing import ClassVar

import numpy as np

from causalweave.arrays import Floats
from causalweave.expert.backend import Json
from causalweave.expert.prompts import messages, reply_form
from causalweave.expert.question import AnswerPlan, Pair, ProbabilityMode, Prompt, PromptSettings, Question, Subject
from causalweave.expert.replies import option_weights
from causalweave.expert.statements import Claim, LikelihoodContrast, as_prompts
from causalweave.expert.uncertainty import LARGEST_LEAD, Judgement, black_box, stated, white_box
from causalweave.expert.verdicts import Answer, SimulatedTruth, Verdict

RAIN, WET = Subject("rain", "rainfall today"), Subject("wet", "wet streets")
SUN, CROP = Subject("sun", "hours of sunshine"), Subject("crop", "the size of the harvest")
DICE, PRICE = Subject("dice", "the roll of a die"), Subject("price", "the price of grain")
"""The variables of the worked examples."""


class ChoiceQuestion(Question[Judgement]):
    topic, multiple_choice, sampled = "LLM-CD's steps", True, True
    by_verdict: ClassVar[Mapping[Verdict, int]] = {}
    """The option that each verdict on the pair amounts to. Any other verdict is an abstention."""

    @property
    @abstractmethod
    def options(self) -> tuple[str, ...]: ...

    @abstractmethod
    def wording(self, verb: str) -> tuple[list[str], list[str]]:
        """The lines of the question, and the text of each option."""

    @abstractmethod
    def examples(self) -> Sequence[tuple["ChoiceQuestion", int]]:
        """Worked examples, and each one's right option."""

    @abstractmethod
    def contrasts(self, settings: PromptSettings) -> list[LikelihoodContrast]:
        """What a local model scores."""

    def logits(self, values: list[float]) -> Sequence[float]:
        """Each option's, from the contrasts' values. By default one contrast speaks for the second of two options."""
        return [0, values[0]]

    def claims(self) -> list[Claim]:
        """One for each option, or none: a fine-tuned model is confidently wrong about anything but claims of cause."""
        return []

    def truth(self, simulation: SimulatedTruth) -> int | None:
        """The right option, where no verdict on a pair gives it."""
        return None

    def labels(self, repeat: int) -> str:
        """Letters move on by one with each repeat, so that a liking for one letter shows as doubt."""
        return "".join(ascii_uppercase[(at + repeat) % len(self.options)] for at in range(len(self.options)))

    def from_replies(self, opinions: list[Floats]) -> Judgement | None:
        return black_box(opinions)

    def from_leads(self, leads: Floats) -> Judgement | None:
        """The evidence is exp(lead) - 1. With two options, the Dirichlet's mean is then the softmax of the logits."""
        return white_box(np.expm1(np.clip(leads, 0, LARGEST_LEAD)))

    def for_chat(self, settings: PromptSettings, mode: ProbabilityMode) -> AnswerPlan[Prompt, Judgement]:
        """It is put several times, for Eq. 13. One reply always agrees with itself, so it cannot stand for several."""
        examples = [shot._solved(right, settings.verb, mode) for shot, right in self.examples()[: settings.shots]]
        prompts = [
            Prompt(
                messages(settings.context, self._lines(settings.verb, repeat, mode), examples),
                partial(_read, self.labels(repeat), mode),
                repeat,
            )
            for repeat in range(settings.repeats)
        ]
        return AnswerPlan(prompts, self.from_replies, least=min(2, settings.repeats))

    def for_local(self, settings: PromptSettings, tuned: bool) -> AnswerPlan[Json, Judgement]:
        """One request, and Eq. 12. The model is not sampled, so its wordings stand in for repeats."""
        if tuned and (claims := self.claims()):
            return AnswerPlan(
                [{"prompts": [text for x in claims for text in as_prompts(x, settings)]}], self._from_evidence
            )
        contrasts = self.contrasts(settings)
        statements = list(dict.fromkeys(text for contrast in contrasts for text in contrast.weights))

        def conclude(replies: list[Json]) -> Judgement | None:
            scores = dict(zip(statements, replies[0]["log_likelihoods"], strict=True))
            logits = np.array(self.logits([contrast.value(scores) for contrast in contrasts]))
            return self.from_leads(logits - np.sort(logits)[-2])

        return AnswerPlan([{"statements": statements}], conclude)

    def for_pairs(
        self, settings: PromptSettings, simulation: SimulatedTruth | None
    ) -> AnswerPlan[Pair, Judgement] | None:
        if self.by_verdict:
            return AnswerPlan(self.pairs, lambda answers: self._from_answer(answers[0]))
        return AnswerPlan((), lambda _: self._simulated(simulation)) if simulation else None

    def complaint(self, unread: int, asked: int) -> str:
        return f"{unread:,} questions got too few readable replies, so the data decided them."

    def _lines(self, verb: str, repeat: int, mode: ProbabilityMode) -> list[str]:
        """A scale cannot rotate, so it turns over."""
        (lead, options), labels = self.wording(verb), self.labels(repeat)
        listed = [f"{label}. {option}" for label, option in zip(labels, options, strict=True)]
        listed.sort(reverse=labels.isdigit() and repeat % 2 == 1)
        return [*lead, *listed, reply_form(mode, "digit" if labels.isdigit() else "letter")]

    def _solved(self, right: int, verb: str, mode: ProbabilityMode) -> tuple[str, str]:
        labels = self.labels(0)
        opinion = {label: 0.9 if label == labels[right] else round(0.1 / (len(labels) - 1), 2) for label in labels}
        return "\n".join(self._lines(verb, 0, mode)), json.dumps(opinion) if mode == "stated" else labels[right]

    def _from_evidence(self, replies: list[Json]) -> Judgement | None:
        """A claim's logit is the lead of yes over no. Two yeses are no evidence, and nor is the milder of two noes."""
        logits = (np.log1p(replies[0]["evidence"]) @ [1, -1]).reshape(len(self.options), -1).mean(axis=1)
        return self.from_leads(logits - max(np.sort(logits)[-2], 0))

    def _from_answer(self, answer: Answer | None) -> Judgement | None:
        known = self.by_verdict
        return stated(known[answer.verdict], answer.probability) if answer and answer.verdict in known else None

    def _simulated(self, simulation: SimulatedTruth) -> Judgement | None:
        rng = random.Random(repr((simulation.seed, str(self))))
        choice = self.truth(simulation) if rng.random() < simulation.accuracy else rng.randrange(len(self.options))
        return None if choice is None else stated(choice, 1.0)


def _read(labels: str, mode: ProbabilityMode, reply: Json) -> Floats | None:
    """A probability for each option."""
    if (weights := option_weights(reply, "".join(sorted(labels)), mode)) is None:
        return None
    opinion = np.array([weights[label] for label in labels])
    return opinion / opinion.sum()
