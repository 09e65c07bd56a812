"""An expert of known accuracy, for tests and benchmarks."""

import random
from collections.abc import Iterable, Sequence
from typing import Any

from causalweave.errors import InputError
from causalweave.expert.verdicts import Answer, Answers
from causalweave.progress import Progress


class SimulatedExpert:
    """Knows the true (cause, effect) edges, and gives each one's direction correctly with probability `accuracy`.

    It answers `none` for the share `misses` of the true edges. It puts a random arrow on the share `false_arrows` of
    the other pairs, and answers `none` for the rest. An answer depends only on the seed and the pair. With accuracy
    0.5, and `misses` and `false_arrows` that sum to 1, its answers carry no information.
    For a pair in `confounded` it answers `hidden` with probability `accuracy`, and otherwise gives a random arrow.
    Half of its samples for NLPSCM repeat that fixed answer and half are drawn afresh, so its errors partly persist.
    It scores a variable's relevance as 6 minus its distance from the target, and breaks a cycle at a false edge, each
    with probability `accuracy`; otherwise it answers at random.
    """

    questions_per_pair = 1

    def __init__(
        self,
        edges: Iterable[Sequence[str]],
        *,
        accuracy: float,
        false_arrows: float = 0.35,
        misses: float = 0.0,
        confounded: Iterable[Sequence[str]] = (),
        seed: int = 0,
    ) -> None:
        if not (0 <= accuracy <= 1 and 0 <= false_arrows <= 1 and 0 <= misses <= 1):
            raise InputError("A simulated expert's accuracy and shares of false arrows and misses must be from 0 to 1.")
        self.name = f"simulated:{accuracy:g}"
        self.edges = frozenset((cause, effect) for cause, effect in edges)
        self._confounded = frozenset(map(frozenset, confounded))
        self.accuracy, self._false_arrows, self._misses, self.seed = accuracy, false_arrows, misses, seed

    def preview(self, question: Any) -> list[str]:
        return [f"Simulate an answer on {question.a.name} and {question.b.name}."]

    def answer(self, questions: Sequence[Any], budget: int | None, progress: Progress) -> Answers:
        """Answer each `PairQuestion`, as a `PairExpert` does."""
        return Answers([self.draw(x.a.name, x.b.name) for x in questions], way="simulated")

    def draw(self, a: str, b: str, *occasion: str) -> Answer:
        """The pair's fixed answer or, for each distinct `occasion`, an independent one with the same error rates."""
        rng = random.Random(repr((self.seed, sorted((a, b)), *occasion)))
        if (a, b) in self.edges or (b, a) in self.edges:
            forward = ((a, b) in self.edges) == (rng.random() < self.accuracy)
            if rng.random() < self._misses:
                return Answer("none")
        elif (confounded := frozenset((a, b)) in self._confounded) and rng.random() < self.accuracy:
            return Answer("hidden")
        elif confounded or rng.random() < self._false_arrows:
            forward = (a < b) == (rng.random() < 0.5)
        else:
            return Answer("none")
        return Answer("a->b" if forward else "b->a")
