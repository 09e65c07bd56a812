"""LLM-CD's removal of cycles: which one change breaks this cycle?"""

from dataclasses import dataclass
from typing import Literal

from causalweave.expert.questions.choice import CROP, PRICE, RAIN, SUN, WET, Choice
from causalweave.expert.questions.claims import Claim
from causalweave.expert.questions.contrasts import Contrast, direction, link
from causalweave.expert.questions.question import PromptSettings, Subject
from causalweave.expert.questions.simulation import Simulation
from causalweave.expert.questions.wording import labelled

MOST_OPTIONS = 12


@dataclass(frozen=True)
class Move:
    """One way to break a cycle at its edge a → b."""

    action: Literal["remove", "reverse"]
    a: Subject
    b: Subject


@dataclass(frozen=True)
class Cycle(Choice):
    """Each member of the ring leads to the next, and the last to the first."""

    ring: tuple[Subject, ...]
    moves: tuple[Move, ...]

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

    def examples(self) -> list[tuple[Choice, int]]:
        return [
            (Cycle((SUN, CROP, PRICE), (Move("remove", SUN, CROP), Move("remove", PRICE, SUN))), 1),
            (Cycle((WET, RAIN, CROP), (Move("reverse", WET, RAIN), Move("reverse", RAIN, CROP))), 0),
        ]

    def contrasts(self, settings: PromptSettings) -> list[Contrast]:
        return [link(x.a, x.b) if x.action == "remove" else direction(x.a, x.b, settings) for x in self.moves]

    def logits(self, values: list[float]) -> list[float]:
        return [-value for value in values]

    def claims(self) -> list[Claim]:
        return [Claim("unlinked", x.a, x.b) if x.action == "remove" else Claim("causes", x.b, x.a) for x in self.moves]

    def truth(self, simulation: Simulation) -> int | None:
        """The first move that undoes a false arrow in the right way."""
        for position, move in enumerate(self.moves):
            a, b = move.a.name, move.b.name
            if (a, b) not in simulation.edges and ((b, a) in simulation.edges) == (move.action == "reverse"):
                return position
        return None
