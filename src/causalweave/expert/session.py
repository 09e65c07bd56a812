"""One run's dealings with an expert: it asks any question, within one budget, and through the cache."""

import json
from abc import ABC, abstractmethod
from collections.abc import Collection, Hashable, Sequence
from dataclasses import replace
from itertools import compress
from typing import Any, NamedTuple, Protocol, TypeAlias, runtime_checkable

from causalweave.expert.backend import Backend, Json, Usage
from causalweave.expert.cache import ReplyCache
from causalweave.expert.question import AnswerT, PromptSettings, Question
from causalweave.progress import Progress, silent


class Budget:
    """Counts distinct requests. Cached ones count as well, so that a rerun asks exactly what the first run did."""

    def __init__(self, limit: int | None) -> None:
        self.limit, self.spent = limit, set[Hashable]()

    @property
    def left(self) -> int | None:
        return None if self.limit is None else self.limit - len(self.spent)

    def covers(self, keys: Collection[Hashable]) -> bool:
        return self.left is None or len(set(keys) - self.spent) <= self.left

    def spend(self, keys: Collection[Hashable]) -> bool:
        """On all of these requests, or on none."""
        if covered := self.covers(keys):
            self.spent.update(keys)
        return covered


class Preview(NamedTuple):
    """A request as a dry run shows and prices it."""

    text: str
    mode: str = ""
    """From a chat model: how the reply is expected to give its probabilities."""
    output_cap: int = 0


class Session(ABC):
    """Each kind of expert supplies the three abstract methods, which follow the question's plan for that kind."""

    way = ""
    """How the probabilities were obtained."""

    def __init__(self, settings: PromptSettings, budget: int | None, progress: Progress) -> None:
        self.settings, self.budget, self._progress = settings, Budget(budget), progress
        self.usage = Usage()
        self.unasked: set[Question[Any]] = set()
        """Those that never reached the expert: past the budget, or of a kind that it cannot be asked."""
        self.over_budget: set[Question[Any]] = set()
        self.unread = 0
        """How many questions got too few readable replies."""
        self._notices: dict[str, str] = {}

    @property
    def notices(self) -> list[str]:
        """What the user should know about the run so far."""
        return list(filter(None, self._notices.values()))

    def ask(self, questions: Sequence[Question[AnswerT]]) -> list[AnswerT | None]:
        """None where the expert abstained, and for a question that is `unasked`. The budget covers whole questions."""
        ready, admitted = self._prepare(questions), []
        for question in questions:
            keys = self.keys(question)
            admitted.append(keys is not None and ready and self.budget.spend(keys))
            if not admitted[-1]:
                self.unasked.add(question)
                self.over_budget.update([] if keys is None else [question])
        # To a caller that asks one question at a time, "1 of 1" would mislead.
        answers = iter(self._answer(list(compress(questions, admitted)), self._progress if questions[1:] else silent))
        return [next(answers) if put else None for put in admitted]

    @abstractmethod
    def keys(self, question: Question[Any]) -> Sequence[Hashable] | None:
        """One for each request that the question takes, or None if it cannot be put to this expert."""

    @abstractmethod
    def preview(self, question: Question[Any]) -> list[Preview]:
        """Nothing is sent or loaded."""

    @abstractmethod
    def _answer(self, questions: Sequence[Question[AnswerT]], progress: Progress) -> list[AnswerT | None]: ...

    def _prepare(self, questions: Sequence[Question[Any]]) -> bool:
        """Whether the budget covered what must come before these questions."""
        return True


class CachedSession(Session):
    """With a model behind it, whose every reply is stored as it arrives."""

    def __init__(
        self, backend: Backend, cache: ReplyCache, settings: PromptSettings, budget: int | None, progress: Progress
    ) -> None:
        super().__init__(settings, budget, progress)
        self._backend, self._cache = backend, cache
        self._replies: dict[str, Json | None] = {}

    def fetch(self, requests: Sequence[tuple[Json, int]], progress: Progress = silent) -> list[Json | None]:
        """The reply to each request and sample, or None where the budget had run out."""
        keys, unsent = [self._key(*request) for request in requests], []
        for key, (request, _) in zip(keys, requests, strict=True):
            if key not in self._replies and self.budget.spend([key]):
                self._replies[key] = self._cache.get(key)
                if self._replies[key] is None:
                    unsent.append((key, request))
        arrived: list[Json] = []

        def deliver(position: int, reply: Json) -> None:
            self._cache.put(unsent[position][0], reply)
            self._replies[unsent[position][0]] = reply
            arrived.append(reply)
            progress("Asking the model", len(arrived), len(unsent))

        if unsent:
            self._cache.check_writable()
            progress("Asking the model", 0, len(unsent))
            wasted = self._backend.wasted
            try:
                self._backend.send([request for _, request in unsent], deliver)
            finally:
                used = sum(map(self._backend.usage, arrived), self._backend.wasted - wasted)
                self.usage += replace(used, calls=len(arrived))
        return [self._replies.get(key) for key in keys]

    def _key(self, request: Json, sample: int) -> str:
        """Part of the cache's format: written any other way, it would miss every stored reply."""
        return json.dumps([self._backend.identity, request, sample], sort_keys=True)


@runtime_checkable
class SessionExpert(Protocol):
    """An expert with a kind of session of its own."""

    @property
    def name(self) -> str:
        """What a result calls it."""

    def session(self, settings: PromptSettings, budget: int | None, progress: Progress) -> Session: ...


# JOINED: A session that sends nothing: it notes the requests that each question would take, and abstains.

DryRunLog: TypeAlias = list[tuple[Question[Any], Preview]]


class DryRunSession(Session):
    def __init__(self, real: Session, noted: DryRunLog) -> None:
        super().__init__(real.settings, real.budget.limit, silent)
        self._real, self._noted, self._seen = real, noted, set[Hashable]()

    def keys(self, question: Question[Any]) -> Sequence[Hashable] | None:
        return self._real.keys(question)

    def preview(self, question: Question[Any]) -> list[Preview]:
        return self._real.preview(question)

    def _answer(self, questions: Sequence[Question[AnswerT]], progress: Progress) -> list[AnswerT | None]:
        for question in questions:
            if not self._seen.issuperset(keys := self.keys(question) or ()):
                self._seen.update(keys)
                self._noted += [(question, preview) for preview in self.preview(question)]
        return [None] * len(questions)


def summarise_dry_run(noted: DryRunLog) -> dict[str, Any]:
    """A plan's `pairs` and `questions`, and the most `follow_ups` that could come after them."""
    certain, questions = [(question, preview) for question, preview in noted if not question.tentative], []
    for question, preview in certain:
        (a, b), *more = question.pairs
        questions.append({"a": a.name, "b": "the other columns" if more else b.name, "text": preview.text})
    pairs = {frozenset(pair) for question, _ in certain for pair in question.pairs}
    return {"pairs": len(pairs), "questions": questions, "follow_ups": len(noted) - len(certain)}
