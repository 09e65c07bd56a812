"""An expert of known accuracy, for tests and benchmarks."""

from collections.abc import Iterable, Sequence

from causalweave.errors import InputError
from causalweave.expert.lookup import LookupSession
from causalweave.expert.question import PromptSettings
from causalweave.expert.questions import Answers, PairQuestion
from causalweave.expert.session import Session
from causalweave.expert.verdicts import SimulatedTruth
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
        true, hidden = frozenset((cause, effect) for cause, effect in edges), frozenset(map(frozenset, confounded))
        self._simulation = SimulatedTruth(true, hidden, accuracy, false_arrows, misses, seed)

    def preview(self, question: PairQuestion) -> list[str]:
        return [f"Simulate an answer on {question.a.name} and {question.b.name}."]

    def answer(self, questions: Sequence[PairQuestion], budget: int | None, progress: Progress) -> Answers:
        return Answers([self._simulation.answer(x.a.name, x.b.name) for x in questions], way="simulated")

    def session(self, settings: PromptSettings, budget: int | None, progress: Progress) -> Session:
        return LookupSession(self, settings, budget, progress, self._simulation)
