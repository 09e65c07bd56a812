"""The base class of LLM-CD's five kinds of question: the expert picks an option, and the pick has an uncertainty."""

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
from causalweave.expert.simulated import SimulatedExpert
from causalweave.expert.statements import Claim, LikelihoodContrast
from causalweave.expert.uncertainty import MAX_MARGIN, Judgement, black_box, single_reply, white_box
from causalweave.expert.verdicts import Answer, Verdict

RAIN, WET = Subject("rain", "rainfall today"), Subject("wet", "wet streets")
SUN, CROP = Subject("sun", "hours of sunshine"), Subject("crop", "the size of the harvest")
DICE, PRICE = Subject("dice", "the roll of a die"), Subject("price", "the price of grain")
"""The variables of the worked examples."""


class ChoiceQuestion(Question[Judgement]):
    topic, multiple_choice, sampling = "LLM-CD's steps", True, True
    option_of: ClassVar[Mapping[Verdict, int]] = {}
    """The option that each verdict on the pair stands for. Any other verdict is an abstention."""

    @property
    @abstractmethod
    def options(self) -> tuple[str, ...]: ...

    @abstractmethod
    def wording(self, verb: str) -> tuple[list[str], list[str]]:
        """The lines of the question, and the text of each option."""

    @abstractmethod
    def examples(self) -> Sequence[tuple["ChoiceQuestion", int]]:
        """Worked examples for few-shot prompts, each with the index of its correct option."""

    @abstractmethod
    def contrasts(self, settings: PromptSettings) -> list[LikelihoodContrast]:
        """The contrasts that a local model scores."""

    def logits(self, values: list[float]) -> Sequence[float]:
        """Each option's logit, from the contrasts' values. By default one contrast favours the second option of two."""
        return [0, values[0]]

    def claims(self) -> list[Claim]:
        """A claim for each option, or none at all: a fine-tuned model is confidently wrong on any but causal claims."""
        return []

    def true_option(self, truth: SimulatedExpert) -> int | None:
        """The correct option in a simulation, for a question that no verdict on a pair answers."""
        return None

    def labels(self, repeat: int) -> str:
        """The options' letters. They rotate with each repeat, so that a bias towards a letter shows as uncertainty."""
        return "".join(ascii_uppercase[(at + repeat) % len(self.options)] for at in range(len(self.options)))

    def from_replies(self, opinions: list[Floats]) -> Judgement | None:
        return black_box(opinions)

    def from_margins(self, margins: Floats) -> Judgement | None:
        """The evidence is exp(margin) - 1. With two options, the Dirichlet's mean is then the softmax of the logits."""
        return white_box(np.expm1(np.clip(margins, 0, MAX_MARGIN)))

    def for_chat(self, settings: PromptSettings, mode: ProbabilityMode) -> AnswerPlan[Prompt, Judgement]:
        """Asked `repeats` times, for Eq. 13. If there are repeats, two must be readable: one agrees with itself."""
        shots = self.examples()[: settings.shots]
        examples = [shot._worked_example(correct, settings.verb, mode) for shot, correct in shots]
        prompts = []
        for repeat in range(settings.repeats):
            asked = messages(settings.context, self._lines(settings.verb, repeat, mode), examples)
            prompts.append(Prompt(asked, partial(_option_probabilities, self.labels(repeat), mode), repeat))
        return AnswerPlan(prompts, self.from_replies, min_readable=min(2, settings.repeats))

    def for_local(self, settings: PromptSettings, tuned: bool) -> AnswerPlan[Json, Judgement]:
        """One request, judged by Eq. 12. The model is not sampled, so several wordings take the place of repeats."""
        if tuned and (claims := self.claims()):
            prompts = [text for claim in claims for text in claim.prompts(settings)]
            return AnswerPlan([{"prompts": prompts}], self._from_evidence)
        contrasts = self.contrasts(settings)
        statements = list(dict.fromkeys(text for contrast in contrasts for text in contrast.weights))

        def conclude(replies: list[Json]) -> Judgement | None:
            scores = dict(zip(statements, replies[0]["log_likelihoods"], strict=True))
            logits = np.array(self.logits([contrast.value(scores) for contrast in contrasts]))
            return self.from_margins(logits - np.sort(logits)[-2])

        return AnswerPlan([{"statements": statements}], conclude)

    def for_pairs(self, settings: PromptSettings, truth: SimulatedExpert | None) -> AnswerPlan[Pair, Judgement] | None:
        if self.option_of:
            return AnswerPlan(self.pairs, self._from_verdict)
        return AnswerPlan((), lambda _: self._simulated(truth)) if truth else None

    def unreadable_warning(self, unread: int, asked: int) -> str:
        return f"{unread:,} questions got too few readable replies, so the data decided them."

    def _lines(self, verb: str, repeat: int, mode: ProbabilityMode) -> list[str]:
        """The prompt's lines. The labels of a rating scale cannot rotate, so odd repeats list it in reverse."""
        (lead, options), labels = self.wording(verb), self.labels(repeat)
        listed = [f"{label}. {option}" for label, option in zip(labels, options, strict=True)]
        listed.sort(reverse=labels.isdigit() and repeat % 2 == 1)
        return [*lead, *listed, reply_form(mode, "digit" if labels.isdigit() else "letter")]

    def _worked_example(self, correct: int, verb: str, mode: ProbabilityMode) -> tuple[str, str]:
        labels = self.labels(0)
        opinion = {label: 0.9 if label == labels[correct] else round(0.1 / (len(labels) - 1), 2) for label in labels}
        return "\n".join(self._lines(verb, 0, mode)), json.dumps(opinion) if mode == "stated" else labels[correct]

    def _from_evidence(self, replies: list[Json]) -> Judgement | None:
        """A claim's logit is its margin of yes over no. Two yeses are no evidence, nor is the milder of two noes."""
        logits = (np.log1p(replies[0]["evidence"]) @ [1, -1]).reshape(len(self.options), -1).mean(axis=1)
        return self.from_margins(logits - max(np.sort(logits)[-2], 0))

    def _from_verdict(self, answers: list[Answer | None]) -> Judgement | None:
        answer, known = answers[0], self.option_of
        return single_reply(known[answer.verdict], answer.probability) if answer and answer.verdict in known else None

    def _simulated(self, truth: SimulatedExpert) -> Judgement | None:
        rng = random.Random(repr((truth.seed, str(self))))
        choice = self.true_option(truth) if rng.random() < truth.accuracy else rng.randrange(len(self.options))
        return None if choice is None else single_reply(choice, 1.0)


def _option_probabilities(labels: str, mode: ProbabilityMode, reply: Json) -> Floats | None:
    if (weights := option_weights(reply, "".join(sorted(labels)), mode)) is None:
        return None
    opinion = np.array([weights[label] for label in labels])
    return opinion / opinion.sum()
