"""The base class of questions. For each kind of expert, a question plans what to request and how to read the replies.

To add a kind of question, write a frozen dataclass in `questions/` that subclasses `Question`, with a `topic` and
`for_chat`. Nothing registers it: pass instances to `Session.ask`.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations, islice
from operator import itemgetter
from typing import Any, ClassVar, Generic, Literal, NamedTuple, TypeAlias, TypeVar

from causalweave.expert.backend import Json
from causalweave.expert.simulated import SimulatedExpert

NeedT = TypeVar("NeedT")
AnswerT = TypeVar("AnswerT", covariant=True)
ProbabilityMode: TypeAlias = Literal["logprobs", "stated"]
"""Whether a chat model's probabilities come from its token log-probabilities, or are stated in its reply."""
Messages: TypeAlias = list[dict[str, str]]


@dataclass(frozen=True)
class Subject:
    """A column as an expert sees it. The expert never sees a value or a category's label."""

    name: str
    description: str = ""


Pair: TypeAlias = tuple[Subject, Subject]


@dataclass(frozen=True)
class PromptSettings:
    """The options that shape a run's prompts. Only LLM-CD's questions use more than `context` and `seed`."""

    context: str = ""
    verb: str = "causes"
    shots: int = 0
    repeats: int = 3
    temperature: float = 0.1
    top_p: float = 0.7
    seed: int = 0


class Prompt(NamedTuple):
    """One request to a chat model, and a parser that returns None for an unreadable reply."""

    messages: Messages
    parse: Callable[[Json], Any]
    sample: int = 0
    """Part of the cache key, so another number gets a fresh reply to the same messages."""


@dataclass(frozen=True)
class AnswerPlan(Generic[NeedT, AnswerT]):
    """What a question needs from an expert, and how to turn the replies into an answer."""

    needs: Sequence[NeedT]
    conclude: Callable[[list[Any]], AnswerT | None] = itemgetter(0)
    """Gets a reply for each need, in order, and returns None to abstain. By default the first reply is the answer."""
    min_readable: int | None = None
    """How many of a chat model's replies must be readable, if not all. Only readable ones reach `conclude`."""
    notice: str = ""
    """A warning for the user, from a local model's plan."""

    @classmethod
    def combine(
        cls, plans: Sequence["AnswerPlan[NeedT, Any]"], conclude: Callable[[list[Any]], AnswerT | None]
    ) -> "AnswerPlan[NeedT, AnswerT]":
        """One plan whose `conclude` gets the answers of several plans."""
        return cls([need for plan in plans for need in plan.needs], lambda got: conclude(conclude_each(plans, got)))


def conclude_each(plans: Sequence[AnswerPlan[Any, AnswerT]], replies: Sequence[Any]) -> list[AnswerT | None]:
    """Each plan's answer, from one flat list of the replies to all of their needs."""
    rest = iter(replies)
    return [plan.conclude(list(islice(rest, len(plan.needs)))) for plan in plans]


class Question(ABC, Generic[AnswerT]):
    """A frozen dataclass with an answer of type `AnswerT`. An expert for which it has no plan is not asked."""

    topic: ClassVar[str]
    """What a warning calls this kind, after "questions on"."""
    multiple_choice: ClassVar[bool] = False
    """Whether one token can answer it, so that log-probabilities can be used."""
    sampling: ClassVar[bool] = False
    """Whether its multiple-choice requests set the temperature and top-p."""
    follow_up: ClassVar[bool] = False
    """Whether earlier answers select it, so that a dry run can count such questions but not list them."""

    @property
    def about(self) -> tuple[Subject, ...]:
        """The columns in question: by default the `Subject` fields or, if there are none, those in tuple fields."""
        fields = list(vars(self).values())
        nested = [member for field in fields if isinstance(field, tuple) for member in field]
        return tuple(x for x in fields if isinstance(x, Subject)) or tuple(x for x in nested if isinstance(x, Subject))

    @property
    def pairs(self) -> list[Pair]:
        """The pairs of columns that the answer covers: by default every pair from `about`."""
        return list(combinations(self.about, 2))

    @abstractmethod
    def for_chat(self, settings: PromptSettings, mode: ProbabilityMode) -> AnswerPlan[Prompt, AnswerT]:
        """The plan for a chat model. It needs prompts, and `conclude` gets what their parsers return."""

    def for_local(self, settings: PromptSettings, tuned: bool) -> AnswerPlan[Json, AnswerT] | None:
        """The plan for a local model, which may be fine-tuned. It needs the requests that `LocalModel` describes."""
        return None

    def for_pairs(self, settings: PromptSettings, truth: SimulatedExpert | None) -> AnswerPlan[Pair, AnswerT] | None:
        """The plan for a `PairExpert`, which gives an `Answer` or None on a pair. If it is simulated, it is `truth`."""
        return None

    def unreadable_warning(self, unread: int, asked: int) -> str:
        return f"{unread:,} of {asked:,} questions on {self.topic} got no readable reply, and count as abstentions."
