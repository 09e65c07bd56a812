"""The one protocol: a question says what each kind of expert must supply, and what follows from that."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, ClassVar, Generic, Literal, NamedTuple, TypeAlias, TypeVar

from causalweave.expert.backend import Json
from causalweave.expert.questions.simulation import Simulation

Need = TypeVar("Need")
Said = TypeVar("Said", covariant=True)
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
class Plan(Generic[Need, Said]):
    """What an answer needs from an expert, and how it follows from what came back, in the same order."""

    needs: Sequence[Need]
    conclude: Callable[[list[Any]], Said | None]
    least: int | None = None
    """How many of a chat model's replies must be readable, if not all. Only those reach `conclude`."""
    notice: str = ""


def joined(plans: Sequence[Plan[Need, Any]], conclude: Callable[[list[Any]], Said | None]) -> Plan[Need, Said]:
    """One plan that concludes from the answers of several."""

    def in_turn(got: list[Any]) -> Said | None:
        rest = iter(got)
        return conclude([plan.conclude(list(islice(rest, len(plan.needs)))) for plan in plans])

    return Plan([need for plan in plans for need in plan.needs], in_turn)


class Question(ABC, Generic[Said]):
    """A frozen dataclass whose answer is a `Said`. A plan of None means that such an expert cannot be asked."""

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
    def for_chat(self, settings: PromptSettings, mode: ProbabilityMode) -> Plan[Prompt, Said]:
        """From what the prompts' parsers read."""

    def for_local(self, settings: PromptSettings, tuned: bool) -> Plan[Json, Said] | None:
        """From a local model's replies to requests for scores."""
        return None

    def for_pairs(self, settings: PromptSettings, simulation: Simulation | None) -> Plan[Pair, Said] | None:
        """From an `Answer`, or None, on each of some pairs. A simulated expert brings its `simulation`."""
        return None

    def complaint(self, unread: int, asked: int) -> str:
        return f"{unread:,} of {asked:,} questions on {self.topic} got no readable reply, and count as abstentions."
