"""LLM-CD's borderline tests: are two variables independent, given some others?"""

from dataclasses import dataclass
from typing import ClassVar

from causalweave.expert.prompts import labelled, named
from causalweave.expert.question import PromptSettings, Subject
from causalweave.expert.questions.choice import CROP, DICE, PRICE, RAIN, SUN, WET, ChoiceQuestion
from causalweave.expert.statements import LikelihoodContrast, link


@dataclass(frozen=True)
class IndependenceQuestion(ChoiceQuestion):
    a: Subject
    b: Subject
    given: tuple[Subject, ...] = ()
    options = ("independent", "dependent")
    option_of: ClassVar = {"none": 0, "a->b": 1, "b->a": 1, "hidden": 1}

    def __str__(self) -> str:
        given = ", ".join(subject.name for subject in self.given)
        return f"Are {self.a.name} and {self.b.name} independent{' given ' if given else ''}{given}?"

    def wording(self, verb: str) -> tuple[list[str], list[str]]:
        held = [f"Held fixed is the column {named(subject)}" for subject in self.given]
        among = " among rows that agree on all that is held fixed" if held else ""
        lead = [*labelled({"X": self.a, "Y": self.b}), *held, f"Does knowing X tell you anything about Y{among}?"]
        return lead, ["No: they are independent.", "Yes: they are dependent."]

    def examples(self) -> list[tuple[ChoiceQuestion, int]]:
        return [(IndependenceQuestion(SUN, PRICE, (CROP,)), 0), (IndependenceQuestion(RAIN, WET, (DICE,)), 1)]

    def contrasts(self, settings: PromptSettings) -> list[LikelihoodContrast]:
        return [link(self.a, self.b, self.given)]
