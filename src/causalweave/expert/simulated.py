"""An expert of known accuracy, for tests and benchmarks."""

import random
from collections.abc import Iterable, Sequence

import networkx as nx

from causalweave.errors import InputError
from causalweave.expert.judging.by_pairs import PairJudge
from causalweave.expert.judging.choices import Cycle, Judge, Judgement, Manner, Relevance
from causalweave.expert.judging.uncertainty import stated
from causalweave.expert.questions import Answer, PairQuestion, Testimony
from causalweave.expert.sampling.by_simulation import SimulatedSampler
from causalweave.expert.sampling.questions import Sampler
from causalweave.progress import Progress


class SimulatedExpert:
    """Knows the true (cause, effect) edges, and gives each one's direction rightly with chance `accuracy`.

    It says `none` to the share `misses` of the true edges. It puts a random arrow on the share `false_arrows` of the
    other pairs, and says `none` to the rest. An answer depends only on the seed and the pair. With accuracy 0.5, and
    `misses` and `false_arrows` that sum to 1, it is a pure coin flip.
    Of a pair in `confounded` it says `hidden` with chance `accuracy`, and otherwise gives a random arrow.
    A sample for NLPSCM is, with even chances, that standing answer or a fresh one, so its errors partly persist.
    It scores a variable's relevance as 6 less its distance from the target, and breaks a cycle at an edge that is
    not true, each with chance `accuracy`; otherwise it answers at random.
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
        self._edges = {(cause, effect) for cause, effect in edges}
        self._skeleton = nx.Graph(list(self._edges))
        self._confounded = set(map(frozenset, confounded))
        self._accuracy, self._false_arrows, self._misses, self._seed = accuracy, false_arrows, misses, seed

    def preview(self, question: PairQuestion) -> list[str]:
        return [f"Simulate an answer on {question.a.name} and {question.b.name}."]

    def answer(self, questions: Sequence[PairQuestion], budget: int | None, progress: Progress) -> Testimony:
        return Testimony([self._one(question.a.name, question.b.name) for question in questions], way="simulated")

    def judge(self, manner: Manner, progress: Progress) -> Judge:
        return PairJudge(self, manner, progress, self._beyond_pairs)

    def sampler(self, context: str, seed: int, progress: Progress) -> Sampler:
        return SimulatedSampler(self, context, seed, self._one)

    def _beyond_pairs(self, question: Relevance | Cycle) -> Judgement | None:
        rng = random.Random(repr((self._seed, str(question))))
        if rng.random() >= self._accuracy:
            return stated(rng.randrange(len(question.options)), 1.0)
        if isinstance(question, Relevance):
            steps = self._distances(question.b.name).get(question.a.name)
            return stated(0 if steps is None else 6 - steps, 1.0)
        for position, move in enumerate(question.moves):
            a, b = move.a.name, move.b.name
            if (a, b) not in self._edges and ((b, a) in self._edges) == (move.action == "reverse"):
                return stated(position, 1.0)
        return None

    def _distances(self, target: str) -> dict[str, int]:
        return nx.single_source_shortest_path_length(self._skeleton, target, 5) if target in self._skeleton else {}

    def _one(self, a: str, b: str, *occasion: str) -> Answer:
        """The standing answer or, on a named occasion, a fresh one at the same rates."""
        rng = random.Random(repr((self._seed, sorted((a, b)), *occasion)))
        if (a, b) in self._edges or (b, a) in self._edges:
            forward = ((a, b) in self._edges) == (rng.random() < self._accuracy)
            if rng.random() < self._misses:
                return Answer("none")
        elif (confounded := frozenset((a, b)) in self._confounded) and rng.random() < self._accuracy:
            return Answer("hidden")
        elif confounded or rng.random() < self._false_arrows:
            forward = (a < b) == (rng.random() < 0.5)
        else:
            return Answer("none")
        return Answer("a->b" if forward else "b->a")
