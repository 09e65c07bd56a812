"""Which of these columns directly cause X, or are directly caused by it? The answer has a probability for each."""

import math
from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, TypeAlias

from causalweave.expert.backend import Json
from causalweave.expert.prompts import labelled, messages
from causalweave.expert.question import (
    AnswerPlan,
    Pair,
    ProbabilityMode,
    Prompt,
    PromptSettings,
    Question,
    Subject,
    by_name,
    joined,
    shuffled,
)
from causalweave.expert.questions.column_list import list_form, numbered, read_columns
from causalweave.expert.questions.pair import PairQuestion
from causalweave.expert.replies import finished_text
from causalweave.expert.verdicts import Answer, SimulatedTruth

Role: TypeAlias = Literal["causes", "effects"]
ColumnProbabilities: TypeAlias = Mapping[str, float]
"""The columns that an answer names. A chat model gives the rest next to no probability."""
Arrow: TypeAlias = tuple[str, str]
_ASKED = {
    "causes": "Which of those columns directly cause X?",
    "effects": "Which of those columns does X directly cause?",
}
_DIRECT = (
    "A direct cause changes its effect even when the table's other columns are held fixed. Leave out a column that is "
    "linked to X only through other columns or through a common cause, or whose influence runs the other way."
)


class ColumnListQuestion(Question[ColumnProbabilities]):
    """Its answer is a list of columns. An expert that writes no lists answers it from its arrows on `pairs`."""

    @abstractmethod
    def from_arrows(self, arrows: Mapping[Arrow, float]) -> ColumnProbabilities: ...

    def for_local(self, settings: PromptSettings, tuned: bool) -> AnswerPlan[Json, ColumnProbabilities]:
        questions = [PairQuestion(*by_name(*pair), settings.context) for pair in self.pairs]
        return joined([question.for_local(settings, tuned) for question in questions], self._from_answers)

    def for_pairs(
        self, settings: PromptSettings, simulation: SimulatedTruth | None
    ) -> AnswerPlan[Pair, ColumnProbabilities]:
        return AnswerPlan([by_name(*pair) for pair in self.pairs], self._from_answers)

    def _from_answers(self, answers: list[Answer | None]) -> ColumnProbabilities | None:
        arrows = {
            (a.name, b.name) if answer.verdict == "a->b" else (b.name, a.name): answer.probability
            for (a, b), answer in zip((by_name(*pair) for pair in self.pairs), answers, strict=True)
            if answer and answer.verdict in ("a->b", "b->a")
        }
        return self.from_arrows(arrows) if any(answers) else None


@dataclass(frozen=True)
class NeighboursQuestion(ColumnListQuestion):
    subject: Subject
    others: tuple[Subject, ...]
    role: Role = "causes"
    sample: int = 0
    """Each has its own order of the columns. An odd one reverses the last, so a liking for a place cancels."""
    graph: tuple[Arrow, ...] = ()
    """LLM-BFS shows the arrows so far and the variables that have no cause, and may show correlations with X."""
    roots: tuple[str, ...] = ()
    correlations: tuple[tuple[str, float], ...] = ()
    topic = "direct causes and effects"

    @property
    def pairs(self) -> list[Pair]:
        return [(self.subject, other) for other in self.others]

    def for_chat(self, settings: PromptSettings, mode: ProbabilityMode) -> AnswerPlan[Prompt, ColumnProbabilities]:
        order = shuffled(self.others, settings.seed, self.subject.name, self.role, self.sample // 2)
        shown = numbered(order[:: -1 if self.sample % 2 else 1], self.subject)
        lines = [*labelled({"X": self.subject}), "The table's other columns, in no particular order:", *labelled(shown)]
        lines += self._known({self.subject.name: "X"} | {x.name: label for label, x in shown.items()})
        asked = messages(settings.context, [*lines, _ASKED[self.role], _DIRECT, list_form(self.role)])
        prompt = Prompt(
            asked, lambda reply: read_columns(finished_text(reply), self.role, shown, self.subject), self.sample
        )
        return AnswerPlan([prompt], lambda read: read[0])

    def from_arrows(self, arrows: Mapping[Arrow, float]) -> ColumnProbabilities:
        end = int(self.role == "causes")
        return {arrow[1 - end]: sure for arrow, sure in arrows.items() if arrow[end] == self.subject.name}

    def _known(self, label: Mapping[str, str]) -> list[str]:
        facts = {
            "No other column causes these": [label[name] for name in self.roots],
            "The direct causes found so far": [f"{label[a]} -> {label[b]}" for a, b in self.graph],
            "In the rows, the correlations with X are": [
                f"{label[x]} {r:.2f}" for x, r in self.correlations if math.isfinite(r)
            ],
        }
        return [f"{lead}: {', '.join(items)}." for lead, items in facts.items() if items]
