"""LLM-CD's removal of cycles: which one change breaks this cycle?"""

from dataclasses import dataclass
from typing import Literal

from causalweave.expert.prompts import labelled
from causalweave.expert.question import PromptSettings, Subject
from causalweave.expert.questions.choice import CROP, PRICE, RAIN, SUN, WET, ChoiceQuestion
from causalweave.expert.statements import Claim, LikelihoodContrast, direction, link
from causalweave.expert.verdicts import SimulatedTruth

MOST_OPTIONS = 12


@dataclass(frozen=True)
class CycleBreak:
    """One way to break a cycle at its edge a → b."""

    action: Literal["remove", "reverse"]
    a: Subject
    b: Subject


@dataclass(frozen=True)
class CycleQuestion(ChoiceQuestion):
    """Each member of the ring leads to the next, and the last to the first."""

    ring: tuple[Subject, ...]
    moves: tuple[CycleBreak, ...]

    @property
    def options(self) -> tuple[str, ...]:
        return tuple(f"{move.action} {move.a.name} -> {move.b.name}" for move in self.moves)

    def __str__(self) -> str:
        return f"How should the cycle {' -> '.join(member.name for member in (*self.ring, self.ring[0]))} be broken?"

    @property
    def about(self) -> tuple[Subject, ...]:
        return self.ring

    def wording(self, verb: str) -> tuple[list[str], list[str]]:
        names = {member: f"V{number}" for number, member in enumerate(self.ring, start=1)}
        asked = f"A causal graph has the cycle {' -> '.join([*names.values(), 'V1'])}, which cannot be."
        options = [
            f"Remove {names[move.a]} -> {names[move.b]}: there is no direct link."
            if move.action == "remove"
            else f"Reverse {names[move.a]} -> {names[move.b]}: {names[move.b]} directly {verb} {names[move.a]}."
            for move in self.moves
        ]
        return [*labelled({name: x for x, name in names.items()}), f"{asked} Which one change is right?"], options

    def examples(self) -> list[tuple[ChoiceQuestion, int]]:
        return [
            (CycleQuestion((SUN, CROP, PRICE), (CycleBreak("remove", SUN, CROP), CycleBreak("remove", PRICE, SUN))), 1),
            (
                CycleQuestion((WET, RAIN, CROP), (CycleBreak("reverse", WET, RAIN), CycleBreak("reverse", RAIN, CROP))),
                0,
            ),
        ]

    def contrasts(self, settings: PromptSettings) -> list[LikelihoodContrast]:
        return [link(x.a, x.b) if x.action == "remove" else direction(x.a, x.b, settings) for x in self.moves]

    def logits(self, values: list[float]) -> list[float]:
        return [-value for value in values]

    def claims(self) -> list[Claim]:
        return [Claim("unlinked", x.a, x.b) if x.action == "remove" else Claim("causes", x.b, x.a) for x in self.moves]

    def truth(self, simulation: SimulatedTruth) -> int | None:
        """The first move that undoes a false arrow in the right way."""
        for position, move in enumerate(self.moves):
            a, b = move.a.name, move.b.name
            if (a, b) not in simulation.edges and ((b, a) in simulation.edges) == (move.action == "reverse"):
                return position
        return None
