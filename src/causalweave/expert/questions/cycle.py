"""LLM-CD's removal of cycles: which one change breaks this cycle?"""

from dataclasses import dataclass
from typing import Literal

from causalweave.expert.prompts import labelled
from causalweave.expert.question import Pair, PromptSettings, Subject
from causalweave.expert.questions.choice import CROP, PRICE, RAIN, SUN, WET, ChoiceQuestion
from causalweave.expert.simulated import SimulatedExpert
from causalweave.expert.statements import Claim, LikelihoodContrast, direction, link

MOST_OPTIONS = 12


@dataclass(frozen=True)
class CycleBreak:
    """One way to break a cycle at its edge a → b."""

    action: Literal["remove", "reverse"]
    a: Subject
    b: Subject


@dataclass(frozen=True)
class CycleQuestion(ChoiceQuestion):
    """Each member of `cycle` has an arrow to the next, and the last to the first. The `moves` are the options."""

    cycle: tuple[Subject, ...]
    moves: tuple[CycleBreak, ...]

    @property
    def options(self) -> tuple[str, ...]:
        return tuple(f"{move.action} {move.a.name} -> {move.b.name}" for move in self.moves)

    def __str__(self) -> str:
        return f"How should the cycle {' -> '.join(member.name for member in (*self.cycle, self.cycle[0]))} be broken?"

    @property
    def pairs(self) -> list[Pair]:
        """A dry run lists the cycle under its first edge."""
        return super().pairs[:1]

    def wording(self, verb: str) -> tuple[list[str], list[str]]:
        names = {member: f"V{number}" for number, member in enumerate(self.cycle, start=1)}
        asked = f"A causal graph has the cycle {' -> '.join([*names.values(), 'V1'])}, which cannot be."
        options = [
            f"Remove {names[move.a]} -> {names[move.b]}: there is no direct link."
            if move.action == "remove"
            else f"Reverse {names[move.a]} -> {names[move.b]}: {names[move.b]} directly {verb} {names[move.a]}."
            for move in self.moves
        ]
        return [*labelled({name: x for x, name in names.items()}), f"{asked} Which one change is right?"], options

    def examples(self) -> list[tuple[ChoiceQuestion, int]]:
        removals = CycleBreak("remove", SUN, CROP), CycleBreak("remove", PRICE, SUN)
        reversals = CycleBreak("reverse", WET, RAIN), CycleBreak("reverse", RAIN, CROP)
        return [(CycleQuestion((SUN, CROP, PRICE), removals), 1), (CycleQuestion((WET, RAIN, CROP), reversals), 0)]

    def contrasts(self, settings: PromptSettings) -> list[LikelihoodContrast]:
        return [link(x.a, x.b) if x.action == "remove" else direction(x.a, x.b, settings) for x in self.moves]

    def logits(self, values: list[float]) -> list[float]:
        return [-value for value in values]

    def claims(self) -> list[Claim]:
        return [Claim("unlinked", x.a, x.b) if x.action == "remove" else Claim("causes", x.b, x.a) for x in self.moves]

    def true_option(self, truth: SimulatedExpert) -> int | None:
        """The first move that removes a false edge, or reverses one that points the wrong way."""
        for position, move in enumerate(self.moves):
            a, b = move.a.name, move.b.name
            if (a, b) not in truth.edges and ((b, a) in truth.edges) == (move.action == "reverse"):
                return position
        return None
