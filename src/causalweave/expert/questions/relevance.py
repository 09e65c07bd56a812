"""LLM-CD's screening: how much does a variable bear on the target?"""

from dataclasses import dataclass, replace

import networkx as nx
import numpy as np

from causalweave.arrays import Floats
from causalweave.expert.prompts import labelled
from causalweave.expert.question import PromptSettings, Subject
from causalweave.expert.questions.choice import CROP, DICE, RAIN, WET, ChoiceQuestion
from causalweave.expert.statements import LikelihoodContrast, link
from causalweave.expert.uncertainty import Judgement, black_box
from causalweave.expert.verdicts import SimulatedTruth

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
    """b is the target. What counts is on which side of `cut` the score falls."""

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
        """Doubt between a 4 and a 5 is no doubt about keeping the variable."""
        judgement = black_box([[opinion[: self.cut].sum(), opinion[self.cut :].sum()] for opinion in opinions])
        return judgement and replace(judgement, choice=int(np.searchsorted(np.mean(opinions, axis=0).cumsum(), 0.5)))

    def contrasts(self, settings: PromptSettings) -> list[LikelihoodContrast]:
        return [link(self.a, self.b)]

    def from_leads(self, leads: Floats) -> Judgement | None:
        said = super().from_leads(leads)
        return said and replace(said, choice=round(5 * (said.confidence if said.choice else 1 - said.confidence)))

    def truth(self, simulation: SimulatedTruth) -> int:
        """6 less the distance from the target."""
        skeleton = nx.Graph(list(simulation.edges))
        skeleton.add_node(self.b.name)
        return 6 - nx.single_source_shortest_path_length(skeleton, self.b.name, 5).get(self.a.name, 6)
