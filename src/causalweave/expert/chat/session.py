"""A chat model as an expert: it finds the form of request that the endpoint takes, and asks until it can read."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice, product
from typing import Any, NamedTuple

from causalweave.expert import replies
from causalweave.expert.backend import Json, Usage
from causalweave.expert.cache import ReplyCache
from causalweave.expert.chat.endpoint import Endpoint, RequestRefusedError, no_log_probabilities
from causalweave.expert.chat.providers import OUTPUT_CAPS, Provider
from causalweave.expert.question import AnswerT, ProbabilityMode, Prompt, PromptSettings, Question
from causalweave.expert.session import CachedSession, Preview, Session
from causalweave.progress import Progress

ATTEMPTS = 2
"""Times a request is put before an unreadable reply is given up."""
_MODES: tuple[ProbabilityMode, ...] = ("logprobs", "stated")


@dataclass(frozen=True)
class ChatExpert:
    name: str
    backend: Endpoint
    provider: Provider
    cache: ReplyCache
    probabilities: str
    """A `ProbabilityMode`, or "auto"."""

    def session(self, settings: PromptSettings, budget: int | None, progress: Progress) -> Session:
        return ChatSession(self, settings, budget, progress)


class _Form(NamedTuple):
    """What a request asks of the endpoint."""

    sampling: bool
    """Whether it sets the temperature and top-p."""
    mode: ProbabilityMode


class ChatSession(CachedSession):
    """The first multiple-choice question probes for the best form, and the whole run keeps to that form."""

    def __init__(self, expert: ChatExpert, settings: PromptSettings, budget: int | None, progress: Progress) -> None:
        super().__init__(expert.backend, expert.cache, settings, budget, progress)
        self._name, self._provider, self._wanted = expert.name, expert.provider, expert.probabilities
        if self._wanted == "auto" and not expert.provider.log_probabilities:
            self._wanted = "stated"
        self._settled: dict[bool, _Form] = {}
        """For questions that are `sampled`, and for the others."""
        self._asked, self._unread = Counter[str](), Counter[str]()
        self._flawed: dict[str, list[Json]] = defaultdict(list)

    def keys(self, question: Question[Any]) -> list[str]:
        return self._keys(question, self._form(question))

    def preview(self, question: Question[Any]) -> list[Preview]:
        """A probe may yet end in stated probabilities, whose cap is the higher."""
        mode = self._form(question).mode
        cap = OUTPUT_CAPS[mode if self._wanted == "logprobs" else "stated"]
        prompts = question.for_chat(self.settings, mode).needs
        return [Preview("\n".join(message["content"] for message in x.messages), mode, cap) for x in prompts]

    def _answer(self, questions: Sequence[Question[AnswerT]], progress: Progress) -> list[AnswerT | None]:
        plans = [question.for_chat(self.settings, self._form(question).mode) for question in questions]
        asked = [(question, prompt) for question, plan in zip(questions, plans, strict=True) for prompt in plan.needs]
        readings, answers = iter(self._gather(asked, progress)), []
        for question, plan in zip(questions, plans, strict=True):
            read, topic = [x for x in islice(readings, len(plan.needs)) if x is not None], question.topic
            enough = len(read) >= (plan.least or len(plan.needs))
            answers.append(plan.conclude(read) if enough else None)
            self._asked[topic] += 1
            self._unread[topic] += not enough
        for topic, question in {question.topic: question for question in questions}.items():
            if self._unread[topic]:
                flaws = replies.account(self._flawed[topic], self._form(question).mode)
                self._notices[topic] = f"{question.complaint(self._unread[topic], self._asked[topic])} {flaws}"
        self.unread = self._unread.total()
        return answers

    def _gather(self, asked: Sequence[tuple[Question[Any], Prompt]], progress: Progress) -> list[Any]:
        """What each prompt's parser makes of its reply, asking again where that is None."""
        readings: list[Any] = [None] * len(asked)
        for attempt in range(ATTEMPTS):
            pending = {at: asked[at] for at, reading in enumerate(readings) if reading is None}
            requests = [self._request(prompt, self._form(question), attempt) for question, prompt in pending.values()]
            for (at, (question, prompt)), reply in zip(pending.items(), self.fetch(requests, progress), strict=True):
                readings[at] = None if reply is None else prompt.read(reply)
                if reply is not None and readings[at] is None:
                    self._flawed[question.topic].append(reply)
        return readings

    def _request(self, prompt: Prompt, form: _Form, attempt: int = 0) -> tuple[Json, int]:
        """Each sample has cache entries of its own for every attempt, so a retry is never another sample's reply."""
        sampling = {"temperature": self.settings.temperature, "top_p": self.settings.top_p} if form.sampling else {}
        return self._provider.request(prompt.messages, form.mode) | sampling, ATTEMPTS * prompt.sample + attempt

    def _keys(self, question: Question[Any], form: _Form) -> list[str]:
        return [self._key(*self._request(x, form)) for x in question.for_chat(self.settings, form.mode).needs]

    def _form(self, question: Question[Any]) -> _Form:
        """The settled form or, before the probe, the expected one."""
        if not question.multiple_choice:
            return _Form(False, "stated")
        return self._settled.get(question.sampled) or self._remembered(question) or self._worth_trying(question)[0]

    def _prepare(self, questions: Sequence[Question[Any]]) -> bool:
        for question in questions:
            if question.multiple_choice and question.sampled not in self._settled:
                if (form := self._probe(question)) is None:
                    return False
                self._settled[question.sampled], self.way = form, form.mode
                if question.sampled and not form.sampling:
                    event = "refused the temperature and" if self._provider.sampling else "takes no temperature or"
                    self._notices["sampling"] = f"{self._name} {event} top-p, so its own were used."
        return True

    def _probe(self, question: Question[Any]) -> _Form | None:
        """None if the budget cannot cover the question. A remembered failure is charged too, as it was at first."""
        known, forms = self._remembered(question), self._worth_trying(question)
        for form in forms if known is None or known in forms else [known]:
            if not self.budget.covers(keys := self._keys(question, form)):
                return None
            if form == known:
                return form
            if known is not None:
                self.budget.spend(keys[:1])
            elif self._works(question, form, last=form == forms[-1]):
                # A refusal may have had another cause, such as the model's name. Only a form that works is remembered.
                key, stored = self._memory(question)
                if len(stored) > 1:
                    self._cache.put(key, stored[form])
                return form
        return None

    def _works(self, question: Question[Any], form: _Form, last: bool) -> bool:
        prompt = question.for_chat(self.settings, form.mode).needs[0]
        try:
            (reply,) = self.fetch([self._request(prompt, form)])
        except RequestRefusedError:
            self.usage += Usage(calls=1)
            if last:
                raise
            return False
        if reply and self._wanted == "logprobs" and replies.lacks_log_probabilities(reply):
            raise no_log_probabilities(self._name)
        return self._wanted != "auto" or form.mode == "stated" or bool(reply and prompt.read(reply) is not None)

    def _memory(self, question: Question[Any]) -> tuple[list[object], dict[_Form, object]]:
        """The cache's key for what a probe found, and each form, best first, with the value stored for it."""
        modes = [mode for mode in _MODES if self._wanted in (mode, "auto")]
        if not question.sampled:
            return [self._backend.identity, "way"], {_Form(False, mode): mode for mode in modes}
        key = [self._backend.identity, "form", self._wanted, self.settings.temperature, self.settings.top_p]
        return key, {_Form(*form): position for position, form in enumerate(product((True, False), modes))}

    def _remembered(self, question: Question[Any]) -> _Form | None:
        key, stored = self._memory(question)
        value = self._cache.get(key) if len(stored) > 1 else "stated"  # Alone, that form needs no probe.
        return next((form for form in stored if stored[form] == value), None)

    def _worth_trying(self, question: Question[Any]) -> list[_Form]:
        return [form for form in self._memory(question)[1] if self._provider.sampling or not form.sampling]
