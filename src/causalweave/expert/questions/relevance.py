"""LLM-CD's screening: how relevant is a variable to the target, from 0 to 5?"""

from dataclasses import dataclass, replace

import numpy as np

from causalweave.arrays import Floats
from causalweave.expert.prompts import labelled
from causalweave.expert.question import PromptSettings, Subject
from causalweave.expert.questions.choice import CROP, DICE, RAIN, WET, ChoiceQuestion
from causalweave.expert.simulated import SimulatedExpert
from causalweave.expert.statements import LikelihoodContrast, link
from causalweave.expert.uncertainty import Judgement, black_box

_SCALE = (
    "X has nothing to do with Y.",
    "Any link is remote.",
    "A link is conceivable, but would be weak.",
    "X is probably linked to Y, perhaps through other things.",
    "X is clearly linked to Y.",
    "X directly {verb} Y, or is a direct effect of it.",
)


@dataclass(frozen=True)
class RelevanceQuestion(ChoiceQuestion):
    """b is the target. A variable that scores below `cut` is dropped."""

    a: Subject
    b: Subject
    cut: int
    options = ("0", "1", "2", "3", "4", "5")

    def __str__(self) -> str:
        return f"How relevant is {self.a.name} to {self.b.name}, from 0 to 5?"

    def wording(self, verb: str) -> tuple[list[str], list[str]]:
        lead = [*labelled({"X": self.a, "Y": self.b}), "How relevant is X to the outcome Y?"]
        return lead, [step.format(verb=verb) for step in _SCALE]

    def examples(self) -> list[tuple[ChoiceQuestion, int]]:
        return [(RelevanceQuestion(RAIN, WET, 3), 5), (RelevanceQuestion(DICE, CROP, 3), 0)]

    def labels(self, repeat: int) -> str:
        return "".join(self.options)

    def from_replies(self, opinions: list[Floats]) -> Judgement | None:
        """The score is the median. The uncertainty is about the side of `cut`: doubt between 4 and 5 is harmless."""
        judgement = black_box([[opinion[: self.cut].sum(), opinion[self.cut :].sum()] for opinion in opinions])
        return judgement and replace(judgement, choice=int(np.searchsorted(np.mean(opinions, axis=0).cumsum(), 0.5)))

    def contrasts(self, settings: PromptSettings) -> list[LikelihoodContrast]:
        return [link(self.a, self.b)]

    def from_margins(self, margins: Floats) -> Judgement | None:
        if (judgement := super().from_margins(margins)) is None:
            return None
        high = judgement.confidence if judgement.choice else 1 - judgement.confidence
        return replace(judgement, choice=round(5 * high))

    def true_option(self, truth: SimulatedExpert) -> int:
        """6 minus the distance from the target in the true graph."""
        import networkx as nx

        skeleton = nx.Graph(list(truth.edges))
        skeleton.add_node(self.b.name)
        return 6 - nx.single_source_shortest_path_length(skeleton, self.b.name, 5).get(self.a.name, 6)
