"""The session for a chat model. It probes which form of request the endpoint takes, and retries unreadable replies."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice, product
from typing import Any, NamedTuple

from causalweave.errors import ExpertError
from causalweave.expert import replies
from causalweave.expert.backend import Json, Usage
from causalweave.expert.cache import ReplyCache
from causalweave.expert.chat.endpoint import Endpoint, RequestRefusedError
from causalweave.expert.chat.providers import OUTPUT_CAPS
from causalweave.expert.question import AnswerT, ProbabilityMode, Prompt, PromptSettings, Question
from causalweave.expert.session import CachedSession, Preview, Session
from causalweave.progress import Progress

ATTEMPTS = 2
"""How many times a request is sent before its reply counts as unreadable."""
_MODES: tuple[ProbabilityMode, ...] = ("logprobs", "stated")


@dataclass(frozen=True)
class ChatExpert:
    name: str
    backend: Endpoint
    cache: ReplyCache
    probabilities: str
    """A `ProbabilityMode`, or "auto"."""

    def session(self, settings: PromptSettings, budget: int | None, progress: Progress) -> Session:
        return ChatSession(self, settings, budget, progress)


class _RequestForm(NamedTuple):
    """The optional features of the endpoint that a request uses."""

    sampling: bool
    """Whether it sets the temperature and top-p."""
    mode: ProbabilityMode


class ChatSession(CachedSession):
    """The first multiple-choice question probes for the best form of request, and the whole run then uses that form."""

    def __init__(self, expert: ChatExpert, settings: PromptSettings, budget: int | None, progress: Progress) -> None:
        super().__init__(expert.backend, expert.cache, settings, budget, progress)
        self._name, self._provider, self._mode = expert.name, expert.backend.provider, expert.probabilities
        if self._mode == "auto" and not self._provider.log_probabilities:
            self._mode = "stated"
        self._probed: dict[bool, _RequestForm] = {}
        """The probed form for each value of `Question.sampling`."""
        self._asked, self._unread = Counter[str](), Counter[str]()
        self._unreadable: dict[str, list[Json]] = defaultdict(list)

    def keys(self, question: Question[Any]) -> list[str]:
        return self._keys(question, self._form(question))

    def preview(self, question: Question[Any]) -> list[Preview]:
        """Unless log-probabilities are forced, a probe may end in stated ones, so their higher output cap applies."""
        mode = self._form(question).mode
        cap = OUTPUT_CAPS[mode if self._mode == "logprobs" else "stated"]
        prompts = question.for_chat(self.settings, mode).needs
        return [Preview("\n".join(message["content"] for message in x.messages), mode, cap) for x in prompts]

    def _answer(self, questions: Sequence[Question[AnswerT]], progress: Progress) -> list[AnswerT | None]:
        plans = [question.for_chat(self.settings, self._form(question).mode) for question in questions]
        asked = [(question, prompt) for question, plan in zip(questions, plans, strict=True) for prompt in plan.needs]
        parsed, answers = iter(self._parsed_replies(asked, progress)), []
        for question, plan in zip(questions, plans, strict=True):
            read, topic = [x for x in islice(parsed, len(plan.needs)) if x is not None], question.topic
            enough = len(read) >= (plan.min_readable or len(plan.needs))
            answers.append(plan.conclude(read) if enough else None)
            self._asked[topic] += 1
            self._unread[topic] += not enough
        for topic, question in {question.topic: question for question in questions}.items():
            if self._unread[topic]:
                reasons = replies.describe_unreadable(self._unreadable[topic], self._form(question).mode)
                warning = question.unreadable_warning(self._unread[topic], self._asked[topic])
                self._notices[topic] = f"{warning} {reasons}"
        self.unread = self._unread.total()
        return answers

    def _parsed_replies(self, asked: Sequence[tuple[Question[Any], Prompt]], progress: Progress) -> list[Any]:
        """Each prompt's parsed reply. A prompt whose reply is unreadable is sent again."""
        parsed: list[Any] = [None] * len(asked)
        for attempt in range(ATTEMPTS):
            pending = {at: asked[at] for at, reading in enumerate(parsed) if reading is None}
            requests = [self._request(prompt, self._form(question), attempt) for question, prompt in pending.values()]
            for (at, (question, prompt)), reply in zip(pending.items(), self.fetch(requests, progress), strict=True):
                parsed[at] = None if reply is None else prompt.parse(reply)
                if reply is not None and parsed[at] is None:
                    self._unreadable[question.topic].append(reply)
        return parsed

    def _request(self, prompt: Prompt, form: _RequestForm, attempt: int = 0) -> tuple[Json, int]:
        """The request and its number in the cache key, which is distinct for each sample and each attempt."""
        sampling = {"temperature": self.settings.temperature, "top_p": self.settings.top_p} if form.sampling else {}
        return self._provider.request(prompt.messages, form.mode) | sampling, ATTEMPTS * prompt.sample + attempt

    def _keys(self, question: Question[Any], form: _RequestForm) -> list[str]:
        return [self._key(*self._request(x, form)) for x in question.for_chat(self.settings, form.mode).needs]

    def _form(self, question: Question[Any]) -> _RequestForm:
        """The form that the probe found or, before the probe, the expected one."""
        if not question.multiple_choice:
            return _RequestForm(False, "stated")
        return self._probed.get(question.sampling) or self._remembered(question) or self._worth_trying(question)[0]

    def _prepare(self, questions: Sequence[Question[Any]]) -> bool:
        for question in questions:
            if question.multiple_choice and question.sampling not in self._probed:
                if (form := self._probe(question)) is None:
                    return False
                self._probed[question.sampling], self.way = form, form.mode
                if question.sampling and not form.sampling:
                    event = "refused the temperature and" if self._provider.sampling else "takes no temperature or"
                    self._notices["sampling"] = f"{self._name} {event} top-p, so its own were used."
        return True

    def _probe(self, question: Question[Any]) -> _RequestForm | None:
        """The best form that works, or None if the budget cannot cover the question.

        A probe that the cache remembers is charged its failed requests again, so a rerun has the same budget left.
        """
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
                key, stored = self._probe_entry(question)
                if len(stored) > 1:
                    self._cache.put(key, stored[form])
                return form
        return None

    def _works(self, question: Question[Any], form: _RequestForm, last: bool) -> bool:
        prompt = question.for_chat(self.settings, form.mode).needs[0]
        try:
            (reply,) = self.fetch([self._request(prompt, form)])
        except RequestRefusedError:
            self.usage += Usage(calls=1)
            if last:
                raise
            return False
        if reply and self._mode == "logprobs" and replies.lacks_log_probabilities(reply):
            raise ExpertError(
                f"{self._name} replied without log-probabilities. Use --probabilities stated or auto. "
                "If the endpoint has since been set to give them, choose a new folder with --cache."
            )
        return self._mode != "auto" or form.mode == "stated" or bool(reply and prompt.parse(reply) is not None)

    def _probe_entry(self, question: Question[Any]) -> tuple[list[object], dict[_RequestForm, object]]:
        """The cache key for a probe's outcome, and each candidate form, best first, with the value stored for it."""
        modes = [mode for mode in _MODES if self._mode in (mode, "auto")]
        if not question.sampling:
            return [self._backend.identity, "way"], {_RequestForm(False, mode): mode for mode in modes}
        key = [self._backend.identity, "form", self._mode, self.settings.temperature, self.settings.top_p]
        return key, {_RequestForm(*form): position for position, form in enumerate(product((True, False), modes))}

    def _remembered(self, question: Question[Any]) -> _RequestForm | None:
        key, stored = self._probe_entry(question)
        value = self._cache.get(key) if len(stored) > 1 else "stated"  # Alone, that form needs no probe.
        return next((form for form in stored if stored[form] == value), None)

    def _worth_trying(self, question: Question[Any]) -> list[_RequestForm]:
        return [form for form in self._probe_entry(question)[1] if self._provider.sampling or not form.sampling]
