"""The background knowledge B: promoted answers, kept consistent with each other and with the user's knowledge."""

from dataclasses import dataclass, field

import numpy as np

from causalweave.arrays import Bools, Ints
from causalweave.expert.questions.edge_type import EdgeType
from causalweave.graph.knowledge import Constraints
from causalweave.graph.marks import ARROW, CIRCLE, NONE, TAIL, directed
from causalweave.graph.separation import reachable

_ENDS = {"-": TAIL, "<": ARROW, ">": ARROW, "o": CIRCLE}


@dataclass
class Background:
    user: Constraints
    marks: Ints = field(init=False)
    """Of the promoted edges."""
    apart: Bools = field(init=False)
    """The pairs promoted to no edge."""

    def __post_init__(self) -> None:
        self.marks, self.apart = np.zeros(self.user.allowed.shape, np.int8), np.zeros_like(self.user.allowed)

    def promote(self, a: int, b: int, kind: EdgeType) -> bool:
        """Unless it contradicts the user, or closes a directed or almost-directed cycle."""
        if self.user.required[a, b] or self.user.required[b, a]:
            return False
        if kind == "none":
            self.apart[a, b] = self.apart[b, a] = True
            return True
        marks = self.marks.copy()
        marks[b, a], marks[a, b] = _ENDS[kind[0]], _ENDS[kind[-1]]
        arrows = directed(marks) | self.user.required
        if (
            not (self.user.allowed[a, b] or self.user.allowed[b, a])
            or (arrows & ~self.user.allowed).any()
            or reachable(arrows | self.user.precedes).diagonal().any()
            or (reachable(arrows) & (marks.T == ARROW)).any()
        ):
            return False
        self.marks = marks
        return True

    def constraints(self) -> Constraints:
        """An arrowhead at b says only that b does not cause a."""
        required = self.user.required | directed(self.marks)
        precedes = reachable(self.user.precedes | required)
        return Constraints(self.user.allowed & ~(precedes.T | (self.marks.T == ARROW) | self.apart), required, precedes)

    @property
    def joined(self) -> Bools:
        return self.marks != NONE
