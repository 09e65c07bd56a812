"""The five kinds of question, and what a judge returns."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal, Protocol, TypeAlias, runtime_checkable

from causalweave.expert.questions import Subject
from causalweave.expert.usage import Usage
from causalweave.progress import Progress


@dataclass(frozen=True)
class Relevance:
    """How much does a bear on the target b? What counts is on which side of `cut` the score falls."""

    a: Subject
    b: Subject
    cut: int
    options: ClassVar = ("0", "1", "2", "3", "4", "5")

    def __str__(self) -> str:
        return f"How relevant is {self.a.name} to {self.b.name}, from 0 to 5?"


@dataclass(frozen=True)
class Independence:
    a: Subject
    b: Subject
    given: tuple[Subject, ...] = ()
    options: ClassVar = ("independent", "dependent")

    def __str__(self) -> str:
        given = ", ".join(subject.name for subject in self.given)
        return f"Are {self.a.name} and {self.b.name} independent{' given ' if given else ''}{given}?"


@dataclass(frozen=True)
class Amendment:
    """The data has a → b."""

    a: Subject
    b: Subject
    options: ClassVar = ("keep", "remove", "reverse")

    def __str__(self) -> str:
        return f"Keep, remove or reverse {self.a.name} -> {self.b.name}?"


@dataclass(frozen=True)
class Direction:
    """The data links a and b, and leaves the direction open."""

    a: Subject
    b: Subject

    @property
    def options(self) -> tuple[str, ...]:
        return f"{self.a.name} -> {self.b.name}", f"{self.b.name} -> {self.a.name}"

    def __str__(self) -> str:
        return f"Which way does the edge between {self.a.name} and {self.b.name} run?"


@dataclass(frozen=True)
class Move:
    """One way to break a cycle at its edge a → b."""

    action: Literal["remove", "reverse"]
    a: Subject
    b: Subject


@dataclass(frozen=True)
class Cycle:
    """Each member of the ring leads to the next, and the last to the first."""

    ring: tuple[Subject, ...]
    moves: tuple[Move, ...]

    @property
    def options(self) -> tuple[str, ...]:
        return tuple(f"{move.action} {move.a.name} -> {move.b.name}" for move in self.moves)

    def __str__(self) -> str:
        return f"How should the cycle {' -> '.join(member.name for member in (*self.ring, self.ring[0]))} be broken?"


Question: TypeAlias = Relevance | Independence | Amendment | Direction | Cycle
MOST_OPTIONS = 12


@dataclass(frozen=True)
class Judgement:
    choice: int
    """A position among the question's options."""
    confidence: float
    uncertainty: float
    """From 0 to 1: the figure that the gate compares with ω."""
    stability: float | None = None
    """The û of Eq. 13, where the uncertainty comes from replies and not from logits."""


@dataclass(frozen=True)
class Manner:
    """How one run's questions are put."""

    context: str = ""
    verb: str = "causes"
    shots: int = 0
    repeats: int = 3
    temperature: float = 0.1
    top_p: float = 0.7
    budget: int | None = None


class Judge(Protocol):
    """An expert for the length of one run, whose budget covers all of its questions."""

    @property
    def way(self) -> str:
        """How its probabilities are obtained."""

    @property
    def usage(self) -> Usage:
        """What the run has taken so far."""

    @property
    def notices(self) -> Sequence[str]:
        """What the user should know about the run so far."""

    @property
    def unasked(self) -> Collection[Question]:
        """Those that never reached the model: past the budget, or of a kind that it cannot be asked."""

    def preview(self, question: Question) -> list[str]:
        """The text of each request that the question would take. Nothing is sent or loaded."""

    def decide(self, questions: Sequence[Question]) -> Sequence[Judgement | None]:
        """None is an abstention."""


@runtime_checkable
class Judging(Protocol):
    """An expert that can be asked about more than pairs."""

    def judge(self, manner: Manner, progress: Progress) -> Judge: ...


def beyond_budget(count: int) -> list[str]:
    return [f"The budget ran out, so the data decided {count:,} questions that the model was not asked."] * bool(count)
