"""The simulated expert's samples, whose errors partly persist, as a real model's do."""

from collections.abc import Callable

from causalweave.expert.questions import Answer, Expert
from causalweave.expert.sampling.by_pairs import Pair, PairSampler
from causalweave.expert.sampling.draws import EDGE_TYPE_OF, draw
from causalweave.expert.sampling.questions import EdgeType
from causalweave.progress import silent

PERSISTENCE = 0.5
"""The chance that a sample repeats the standing answer."""


class SimulatedSampler(PairSampler):
    """`afresh` answers about two names on a named occasion, at the same rates as the standing answers."""

    def __init__(self, expert: Expert, context: str, seed: int, afresh: Callable[[str, str, str], Answer]) -> None:
        super().__init__(expert, context, seed, silent)
        self._afresh = afresh

    def _draw(self, pair: Pair, sample: int | str) -> EdgeType | None:
        if draw({"standing": PERSISTENCE, "fresh": 1 - PERSISTENCE}, self._seed, *pair, sample) == "standing":
            return super()._draw(pair, sample)
        return EDGE_TYPE_OF[self._afresh(pair[0].name, pair[1].name, f"{self._seed} {sample}").verdict]
