"""LLM-CD's orientation: should an arrow from the data be kept, and which way does an undirected edge run?"""

from dataclasses import dataclass
from typing import ClassVar

from causalweave.expert.prompts import labelled
from causalweave.expert.question import PromptSettings, Subject
from causalweave.expert.questions.choice import CROP, DICE, RAIN, SUN, WET, ChoiceQuestion
from causalweave.expert.statements import Claim, LikelihoodContrast, direction, link


@dataclass(frozen=True)
class ArrowQuestion(ChoiceQuestion):
    """Keep, remove or reverse the arrow a → b that the data gave?"""

    a: Subject
    b: Subject
    options = ("keep", "remove", "reverse")
    option_of: ClassVar = {"a->b": 0, "none": 1, "hidden": 1, "b->a": 2}

    def __str__(self) -> str:
        return f"Keep, remove or reverse {self.a.name} -> {self.b.name}?"

    def wording(self, verb: str) -> tuple[list[str], list[str]]:
        asked = "An analysis of the rows drew an arrow from X to Y. What should be done?"
        keep, reverse = f"Keep it: X directly {verb} Y.", f"Reverse it: Y directly {verb} X."
        return [*labelled({"X": self.a, "Y": self.b}), asked], [keep, "Remove it: there is no direct link.", reverse]

    def examples(self) -> list[tuple[ChoiceQuestion, int]]:
        return [(ArrowQuestion(RAIN, WET), 0), (ArrowQuestion(DICE, CROP), 1)]

    def contrasts(self, settings: PromptSettings) -> list[LikelihoodContrast]:
        return [link(self.a, self.b), direction(self.a, self.b, settings)]

    def logits(self, values: list[float]) -> list[float]:
        linked, forward = values
        return [linked + min(forward, 0), 0, linked - max(forward, 0)]

    def claims(self) -> list[Claim]:
        return [Claim("causes", self.a, self.b), Claim("unlinked", self.a, self.b), Claim("causes", self.b, self.a)]


@dataclass(frozen=True)
class DirectionQuestion(ChoiceQuestion):
    """Which way does the edge run that the data left undirected between a and b?"""

    a: Subject
    b: Subject
    option_of: ClassVar = {"a->b": 0, "b->a": 1}

    @property
    def options(self) -> tuple[str, ...]:
        return f"{self.a.name} -> {self.b.name}", f"{self.b.name} -> {self.a.name}"

    def __str__(self) -> str:
        return f"Which way does the edge between {self.a.name} and {self.b.name} run?"

    def wording(self, verb: str) -> tuple[list[str], list[str]]:
        asked = "An analysis of the rows found a direct link between them. Which way?"
        return [*labelled({"X": self.a, "Y": self.b}), asked], [f"X directly {verb} Y.", f"Y directly {verb} X."]

    def examples(self) -> list[tuple[ChoiceQuestion, int]]:
        return [(DirectionQuestion(RAIN, WET), 0), (DirectionQuestion(CROP, SUN), 1)]

    def contrasts(self, settings: PromptSettings) -> list[LikelihoodContrast]:
        return [direction(self.a, self.b, settings)]

    def logits(self, values: list[float]) -> list[float]:
        return [values[0], 0]

    def claims(self) -> list[Claim]:
        return [Claim("causes", self.a, self.b), Claim("causes", self.b, self.a)]
