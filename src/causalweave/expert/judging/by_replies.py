"""A chat model as a judge: each question is put several times, and Eq. 13 gives the uncertainty."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np

from causalweave.arrays import Floats
from causalweave.expert import replies
from causalweave.expert.backend import Backend, Interview, Json
from causalweave.expert.cache import ReplyCache
from causalweave.expert.endpoint import RequestRefusedError, no_log_probabilities
from causalweave.expert.judging import wording
from causalweave.expert.judging.choices import Judgement, Manner, Question, Relevance, beyond_budget
from causalweave.expert.judging.uncertainty import black_box
from causalweave.expert.providers import Provider
from causalweave.expert.usage import Usage
from causalweave.expert.ways import gather
from causalweave.progress import Progress


class _Form(NamedTuple):
    """What a request asks of the endpoint."""

    sampling: bool
    """Whether it sets the temperature and top-p."""
    way: str


class ReplyJudge:
    """The first question finds the best form of request that the endpoint accepts, and the whole run keeps to it."""

    def __init__(
        self,
        name: str,
        backend: Backend,
        provider: Provider,
        cache: ReplyCache,
        way: str,
        manner: Manner,
        progress: Progress,
    ) -> None:
        self._name, self._provider, self._cache, self._manner = name, provider, cache, manner
        self._interview = Interview(backend, cache, manner.budget, progress)
        self._forms = [
            _Form(*form) for form in product((True, False), ("logprobs", "stated") if way == "auto" else [way])
        ]
        self._first_form = 0 if provider.sampling else len(self._forms) // 2
        self._form_key = [backend.identity, "form", way, manner.temperature, manner.top_p]
        self._form: _Form | None = None
        self._samples = [replies.ATTEMPTS * repeat for repeat in range(manner.repeats)]
        self._unread = 0
        self.unasked: set[Question] = set()

    @property
    def way(self) -> str:
        return self._form.way if self._form else ""

    @property
    def usage(self) -> Usage:
        return self._interview.usage

    @property
    def notices(self) -> list[str]:
        notices = beyond_budget(len(self.unasked))
        if self._form and not self._form.sampling:
            event = "refused the temperature and top-p" if self._provider.sampling else "takes no temperature or top-p"
            notices.append(f"{self._name} {event}, so its own were used.")
        if self._unread:
            notices.append(
                f"{self._unread:,} questions got too few readable replies, so the data decided them. "
                f"{replies.account(self._interview.unread, self.way)}"
            )
        return notices

    def preview(self, question: Question) -> list[str]:
        known = self._cache.get(self._form_key)
        requests = self._requests(question, self._forms[self._first_form if known is None else known])
        return ["\n".join(message["content"] for message in request["messages"]) for request in requests]

    def decide(self, questions: Sequence[Question]) -> list[Judgement | None]:
        if questions and self._form is None:
            self._form = self._settle_form(questions[0])
        groups = [self._requests(question, self._form) for question in questions] if self._form else []
        groups = groups[: self._interview.affordable(groups, self._samples)]
        self.unasked.update(questions[len(groups) :])
        heard = self._gather(questions, groups)
        return [*map(self._judged, questions, heard), *[None] * (len(questions) - len(groups))]

    def _settle_form(self, first: Question) -> _Form | None:
        """None if the budget cannot cover the question. A remembered failure is charged too, as it was at first."""
        known = self._cache.get(self._form_key)
        for position, form in enumerate(self._forms):
            if position < self._first_form and position != known:
                continue
            requests = self._requests(first, form)
            if not self._interview.affordable([requests], self._samples):
                return None
            if position == known:
                return form
            if known is not None:
                self._interview.charge(requests[0])
            elif self._works(first, form):
                self._cache.put(self._form_key, position)
                return form
        return None

    def _works(self, question: Question, form: _Form) -> bool:
        try:
            (reply,) = self._interview.ask(self._requests(question, form)[:1])
        except RequestRefusedError:
            self._interview.calls += 1
            if form == self._forms[-1]:
                raise
            return False
        if form.way == "logprobs" and reply:
            if self._forms[-1].way == "stated":
                return _read(question, 0, reply, form.way) is not None
            if replies.lacks_log_probabilities(reply):
                raise no_log_probabilities(self._name)
        return True

    def _gather(self, questions: Sequence[Question], groups: list[list[Json]]) -> list[list[Floats]]:
        """Each question's readable replies, asking again where one is not."""
        asked = list(product(range(len(groups)), range(self._manner.repeats)))

        def read(position: int, reply: Json) -> Floats | None:
            at, repeat = asked[position]
            return _read(questions[at], repeat, reply, self.way)

        requests, samples = [groups[at][repeat] for at, repeat in asked], [repeat for _, repeat in asked]
        heard: list[list[Floats]] = [[] for _ in groups]
        for (at, _), opinion in zip(asked, gather(self._interview, requests, read, samples), strict=True):
            heard[at] += [] if opinion is None else [opinion]
        return heard

    def _judged(self, question: Question, heard: list[Floats]) -> Judgement | None:
        # One reply always agrees with itself, so it cannot stand in for several.
        if len(heard) < min(2, self._manner.repeats):
            self._unread += 1
            return None
        if not isinstance(question, Relevance):
            return black_box(heard)
        # Doubt between a 4 and a 5 is no doubt about keeping the variable.
        judgement = black_box([[opinion[: question.cut].sum(), opinion[question.cut :].sum()] for opinion in heard])
        return judgement and replace(judgement, choice=int(np.searchsorted(np.mean(heard, axis=0).cumsum(), 0.5)))

    def _requests(self, question: Question, form: _Form) -> list[Json]:
        manner = self._manner
        sampling = {"temperature": manner.temperature, "top_p": manner.top_p} if form.sampling else {}
        return [
            self._provider.request(wording.messages(question, manner, repeat, form.way == "stated"), form.way)
            | sampling
            for repeat in range(manner.repeats)
        ]


def _read(question: Question, repeat: int, reply: Json, way: str) -> Floats | None:
    """A probability for each option."""
    labels = wording.labels(question, repeat)
    if (weights := replies.option_weights(reply, "".join(sorted(labels)), way)) is None:
        return None
    opinion = np.array([weights[label] for label in labels])
    return opinion / opinion.sum()
