"""An expert of known accuracy, for tests and benchmarks."""

import random
from collections.abc import Iterable, Sequence

from causalweave.errors import InputError
from causalweave.expert.questions import Answer, PairQuestion, Testimony
from causalweave.progress import Progress


class SimulatedExpert:
    """Knows the true (cause, effect) edges, and gives each one's direction rightly with chance `accuracy`.

    It puts a random arrow on the share `false_arrows` of the other pairs, and says `none` to the rest. An answer
    depends only on the seed and the pair. With accuracy 0.5 and false_arrows 1 it is a pure coin flip.
    Of a pair in `confounded` it says `hidden` with chance `accuracy`, and otherwise gives a random arrow.
    """

    questions_per_pair = 1

    def __init__(
        self,
        edges: Iterable[Sequence[str]],
        *,
        accuracy: float,
        false_arrows: float = 0.35,
        confounded: Iterable[Sequence[str]] = (),
        seed: int = 0,
    ) -> None:
        if not (0 <= accuracy <= 1 and 0 <= false_arrows <= 1):
            raise InputError("A simulated expert's accuracy and share of false arrows must be from 0 to 1.")
        self.name = f"simulated:{accuracy:g}"
        self._edges = {(cause, effect) for cause, effect in edges}
        self._confounded = set(map(frozenset, confounded))
        self._accuracy, self._false_arrows, self._seed = accuracy, false_arrows, seed

    def preview(self, question: PairQuestion) -> list[str]:
        return [f"Simulate an answer on {question.a.name} and {question.b.name}."]

    def answer(self, questions: Sequence[PairQuestion], budget: int | None, progress: Progress) -> Testimony:
        return Testimony([self._one(question.a.name, question.b.name) for question in questions], way="simulated")

    def _one(self, a: str, b: str) -> Answer:
        rng = random.Random(repr((self._seed, sorted((a, b)))))
        if (a, b) in self._edges or (b, a) in self._edges:
            forward = ((a, b) in self._edges) == (rng.random() < self._accuracy)
        elif (confounded := frozenset((a, b)) in self._confounded) and rng.random() < self._accuracy:
            return Answer("hidden")
        elif confounded or rng.random() < self._false_arrows:
            forward = (a < b) == (rng.random() < 0.5)
        else:
            return Answer("none")
        return Answer("a->b" if forward else "b->a")
