"""The truth that a simulated expert knows, and the rates at which it errs."""

import random
from dataclasses import dataclass

from causalweave.expert.questions.verdicts import Answer


@dataclass(frozen=True)
class Simulation:
    edges: frozenset[tuple[str, str]]
    confounded: frozenset[frozenset[str]]
    accuracy: float
    false_arrows: float
    misses: float
    seed: int

    def answer(self, a: str, b: str, *occasion: str) -> Answer:
        """The standing answer or, on a named occasion, a fresh one at the same rates."""
        rng = random.Random(repr((self.seed, sorted((a, b)), *occasion)))
        if (a, b) in self.edges or (b, a) in self.edges:
            forward = ((a, b) in self.edges) == (rng.random() < self.accuracy)
            if rng.random() < self.misses:
                return Answer("none")
        elif (confounded := frozenset((a, b)) in self.confounded) and rng.random() < self.accuracy:
            return Answer("hidden")
        elif confounded or rng.random() < self.false_arrows:
            forward = (a < b) == (rng.random() < 0.5)
        else:
            return Answer("none")
        return Answer("a->b" if forward else "b->a")
