"""The one protocol: a question says what each kind of expert must supply, and what follows from that."""

import random
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, ClassVar, Generic, Literal, NamedTuple, TypeAlias, TypeVar

from causalweave.expert.backend import Json
from causalweave.expert.verdicts import SimulatedTruth

NeedT = TypeVar("NeedT")
AnswerT = TypeVar("AnswerT", covariant=True)
ProbabilityMode: TypeAlias = Literal["logprobs", "stated"]
Messages: TypeAlias = list[dict[str, str]]


@dataclass(frozen=True)
class Subject:
    """All that an expert learns of a column. No cell, and no category's label, is part of it."""

    name: str
    description: str = ""


Pair: TypeAlias = tuple[Subject, Subject]


@dataclass(frozen=True)
class PromptSettings:
    """How one run's questions are put. Only LLM-CD's questions use more than the context and the seed."""

    context: str = ""
    verb: str = "causes"
    shots: int = 0
    repeats: int = 3
    temperature: float = 0.1
    top_p: float = 0.7
    seed: int = 0


class Prompt(NamedTuple):
    """One request to a chat model, and its parser, which gives None for a reply that it cannot read."""

    messages: Messages
    read: Callable[[Json], Any]
    sample: int = 0
    """Another number gives a fresh reply to the same messages."""


@dataclass(frozen=True)
class AnswerPlan(Generic[NeedT, AnswerT]):
    """What an answer needs from an expert, and how it follows from what came back, in the same order."""

    needs: Sequence[NeedT]
    conclude: Callable[[list[Any]], AnswerT | None]
    least: int | None = None
    """How many of a chat model's replies must be readable, if not all. Only those reach `conclude`."""
    notice: str = ""


def joined(
    plans: Sequence[AnswerPlan[NeedT, Any]], conclude: Callable[[list[Any]], AnswerT | None]
) -> AnswerPlan[NeedT, AnswerT]:
    """One plan that concludes from the answers of several."""

    def in_turn(got: list[Any]) -> AnswerT | None:
        rest = iter(got)
        return conclude([plan.conclude(list(islice(rest, len(plan.needs)))) for plan in plans])

    return AnswerPlan([need for plan in plans for need in plan.needs], in_turn)


class Question(ABC, Generic[AnswerT]):
    """A frozen dataclass whose answer is a `AnswerT`. A plan of None means that such an expert cannot be asked."""

    topic: ClassVar[str]
    """What a warning calls this kind."""
    multiple_choice: ClassVar[bool] = False
    """Whether one token can answer it, so that log-probabilities can be used."""
    sampled: ClassVar[bool] = False
    """Whether its requests set the temperature and top-p."""
    tentative: ClassVar[bool] = False
    """Whether a dry run can tell only how many of this kind may be asked, and not which."""

    @property
    def about(self) -> tuple[Subject, ...]:
        return tuple(field for field in vars(self).values() if isinstance(field, Subject))

    @property
    def pairs(self) -> list[Pair]:
        return [(self.about[0], self.about[1])]

    @abstractmethod
    def for_chat(self, settings: PromptSettings, mode: ProbabilityMode) -> AnswerPlan[Prompt, AnswerT]:
        """From what the prompts' parsers read."""

    def for_local(self, settings: PromptSettings, tuned: bool) -> AnswerPlan[Json, AnswerT] | None:
        """From a local model's replies to requests for scores."""
        return None

    def for_pairs(
        self, settings: PromptSettings, simulation: SimulatedTruth | None
    ) -> AnswerPlan[Pair, AnswerT] | None:
        """From an `Answer`, or None, on each of some pairs. A simulated expert brings its `simulation`."""
        return None

    def complaint(self, unread: int, asked: int) -> str:
        return f"{unread:,} of {asked:,} questions on {self.topic} got no readable reply, and count as abstentions."


# JOINED: Seeded draws that owe nothing to the order in which questions come.

Outcome = TypeVar("Outcome", bound=str)


def draw(weights: Mapping[Outcome, float], seed: int, a: Subject, b: Subject, sample: int | str) -> Outcome:
    """One outcome, in proportion to its weight. The chance behind it is the same whichever of the pair is first."""
    rng = random.Random(f"{seed} {sorted((a.name, b.name))} {sample}")
    outcomes = sorted(weights)
    return rng.choices(outcomes, [weights[outcome] for outcome in outcomes])[0]


def by_name(a: Subject, b: Subject) -> tuple[Subject, Subject]:
    """The one order in which a pair is put to an expert."""
    return (a, b) if a.name <= b.name else (b, a)


def shuffled(subjects: Iterable[Subject], *seed: object) -> list[Subject]:
    """In an order that depends on the seed alone, since a table's order of columns often gives its causes away."""
    ordered = sorted(subjects, key=lambda subject: subject.name)
    return random.Random(repr(seed)).sample(ordered, len(ordered))
