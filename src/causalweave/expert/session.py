"""A session asks an expert any kind of question, within one budget and through the cache, or lists it in a dry run."""

import json
from abc import ABC, abstractmethod
from collections.abc import Collection, Hashable, Sequence
from itertools import compress, count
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
        """Charge for all of these requests or, if the budget cannot cover them all, for none."""
        if covered := self.covers(keys):
            self.spent.update(keys)
        return covered


class Preview(NamedTuple):
    """A request as a dry run shows and prices it."""

    text: str
    mode: str = ""
    """For a chat model: the expected `ProbabilityMode`. Its reply may have `output_cap` tokens."""
    output_cap: int = 0


class Session(ABC):
    """One run's questions. Each kind of expert has a subclass, which carries out a question's plan for that kind."""

    way = ""
    """How the probabilities were obtained, such as "logprobs" or "recorded". A result stores it."""

    def __init__(self, settings: PromptSettings, budget: int | None, progress: Progress) -> None:
        self.settings, self.budget, self._progress = settings, Budget(budget), progress
        self.usage = Usage()
        self.unasked: set[Question[Any]] = set()
        """Questions that never reached the expert: those `over_budget`, and those with no plan for this expert."""
        self.over_budget: set[Question[Any]] = set()
        self.unread = 0
        """How many questions got too few readable replies."""
        self._notices: dict[str, str] = {}

    @property
    def notices(self) -> list[str]:
        """Warnings for the user about the run so far."""
        return list(filter(None, self._notices.values()))

    def ask(self, questions: Sequence[Question[AnswerT]]) -> list[AnswerT | None]:
        """Each answer, or None if the expert abstained or the question is `unasked`. No question is asked in part."""
        ready, admitted = self._prepare(questions), []
        for question in questions:
            keys = self.keys(question)
            admitted.append(keys is not None and ready and self.budget.spend(keys))
            if not admitted[-1]:
                self.unasked.add(question)
                self.over_budget.update([] if keys is None else [question])
        # To a caller that asks one question at a time, "1 of 1" would mislead.
        answers = iter(self._answer(list(compress(questions, admitted)), self._progress if questions[1:] else silent))
        return [next(answers) if asked else None for asked in admitted]

    @abstractmethod
    def keys(self, question: Question[Any]) -> Sequence[Hashable] | None:
        """A budget key for each request that the question needs, or None if this expert cannot be asked it."""

    @abstractmethod
    def preview(self, question: Question[Any]) -> list[Preview]:
        """The question's requests as text. Nothing is sent, and no model is loaded."""

    @abstractmethod
    def _answer(self, questions: Sequence[Question[AnswerT]], progress: Progress) -> list[AnswerT | None]: ...

    def _prepare(self, questions: Sequence[Question[Any]]) -> bool:
        """Send whatever must precede these questions, and return whether the budget covered it."""
        return True


class CachedSession(Session):
    """A session with a language model. Every reply is stored in the cache as it arrives."""

    def __init__(
        self, backend: Backend, cache: ReplyCache, settings: PromptSettings, budget: int | None, progress: Progress
    ) -> None:
        super().__init__(settings, budget, progress)
        self._backend, self._cache = backend, cache
        self._replies: dict[str, Json | None] = {}

    def fetch(self, requests: Sequence[tuple[Json, int]], progress: Progress = silent) -> list[Json | None]:
        """The reply to each (request, sample number), or None where the budget had run out."""
        keys, unsent = [self._key(*request) for request in requests], []
        for key, (request, _) in zip(keys, requests, strict=True):
            if key not in self._replies and self.budget.spend([key]):
                self._replies[key] = self._cache.get(key)
                if self._replies[key] is None:
                    unsent.append((key, request))
        arrived = count(1)

        def deliver(position: int, reply: Json) -> None:
            self._cache.put(unsent[position][0], reply)
            self._replies[unsent[position][0]] = reply
            progress("Asking the model", next(arrived), len(unsent))

        if unsent:
            self._cache.check_writable()
            progress("Asking the model", 0, len(unsent))
            before = self._backend.usage
            try:
                self._backend.send([request for _, request in unsent], deliver)
            finally:
                self.usage += self._backend.usage - before
        return [self._replies.get(key) for key in keys]

    def _key(self, request: Json, sample: int) -> str:
        """The cache key. Any change to its form would miss every stored reply."""
        return json.dumps([self._backend.identity, request, sample], sort_keys=True)


@runtime_checkable
class SessionExpert(Protocol):
    """An expert that opens its own kind of session."""

    @property
    def name(self) -> str:
        """Its name in a result."""

    def session(self, settings: PromptSettings, budget: int | None, progress: Progress) -> Session: ...


DryRunLog: TypeAlias = list[tuple[Question[Any], Preview]]


class DryRunSession(Session):
    """Sends nothing: it logs the requests that the real session would send, and abstains on every question."""

    def __init__(self, real: Session, log: DryRunLog) -> None:
        super().__init__(real.settings, real.budget.limit, silent)
        self._real, self._log, self._seen = real, log, set[Hashable]()

    def keys(self, question: Question[Any]) -> Sequence[Hashable] | None:
        return self._real.keys(question)

    def preview(self, question: Question[Any]) -> list[Preview]:
        return self._real.preview(question)

    def _answer(self, questions: Sequence[Question[AnswerT]], progress: Progress) -> list[AnswerT | None]:
        for question in questions:
            if not self._seen.issuperset(keys := self.keys(question) or ()):
                self._seen.update(keys)
                self._log += [(question, preview) for preview in self.preview(question)]
        return [None] * len(questions)


def summarise_dry_run(log: DryRunLog) -> dict[str, Any]:
    """A dry run's count of `pairs`, its `questions`, and the most `follow_ups` that could come after them."""
    certain, questions = [(question, preview) for question, preview in log if not question.follow_up], []
    for question, preview in certain:
        names = [subject.name for subject in (question.pairs[0] if question.pairs else question.about)]
        a, b = [*names, "", ""][:2]  # A question may be about one column, or none.
        questions.append({"a": a, "b": "the other columns" if question.pairs[1:] else b, "text": preview.text})
    pairs = {frozenset(pair) for question, _ in certain for pair in question.pairs}
    return {"pairs": len(pairs), "questions": questions, "follow_ups": len(log) - len(certain)}
