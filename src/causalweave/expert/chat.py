"""A chat model as an expert: multiple choice, asked in both orders."""

from collections.abc import Sequence

from causalweave.expert import replies
from causalweave.expert.backend import Backend, Interview, Json
from causalweave.expert.cache import ReplyCache
from causalweave.expert.endpoint import RequestRefusedError
from causalweave.expert.prompts import pair_messages
from causalweave.expert.providers import Provider
from causalweave.expert.questions import Opinion, PairQuestion, Testimony, pool, reverse
from causalweave.progress import Progress

ATTEMPTS = 2
"""Times a question is put before an unreadable reply becomes an abstention."""
_LETTER_TOKENS = 16
_STATED_TOKENS = 4096
"""Generous, because a model's thinking counts against it."""


class ChatExpert:
    """Takes probabilities from log-probabilities where the endpoint gives them, and has them stated otherwise."""

    questions_per_pair = 2

    def __init__(self, name: str, backend: Backend, provider: Provider, cache: ReplyCache, way: str) -> None:
        self.name = name
        self._backend, self._provider, self._cache = backend, provider, cache
        self._way = "stated" if way == "auto" and not provider.log_probabilities else way
        self._way_key = [backend.identity, "way"]

    def preview(self, question: PairQuestion) -> list[str]:
        stated = self._known_way() == "stated"
        return [
            "\n".join(message["content"] for message in pair_messages(order, stated))
            for order in (question, question.reversed())
        ]

    def answer(self, questions: Sequence[PairQuestion], budget: int | None, progress: Progress) -> Testimony:
        if not questions:
            return Testimony([])
        way = self._known_way()
        interview = Interview(self._backend, self._cache, budget, progress)
        if way is None:
            way = self._probe(interview, questions[0])
        read = replies.from_text if way == "stated" else replies.from_log_probabilities
        requests = [self._request(order, way) for question in questions for order in (question, question.reversed())]
        opinions: list[Opinion | None] = [None] * len(requests)
        for attempt in range(ATTEMPTS):
            pending = [position for position, opinion in enumerate(opinions) if opinion is None]
            received = interview.ask([requests[position] for position in pending], sample=attempt)
            for position, reply in zip(pending, received, strict=True):
                opinions[position] = None if reply is None else read(reply)
        # One order alone would carry the model's leaning towards the first option.
        answers = [
            pool([forward, reverse(backward)]) if forward and backward else None
            for forward, backward in zip(opinions[::2], opinions[1::2], strict=True)
        ]
        notices = []
        if unread := opinions.count(None):
            notices.append(
                f"{unread} of {len(requests)} questions got no readable reply"
                f"{'' if budget is None else ' within the budget'}, so their pairs count as abstentions."
            )
        return Testimony(answers, interview.calls, way, notices)

    def _known_way(self) -> str | None:
        return self._cache.get(self._way_key) if self._way == "auto" else self._way

    def _probe(self, interview: Interview, question: PairQuestion) -> str:
        """Put the first question with log-probabilities, and remember whether they came."""
        try:
            (reply,) = interview.ask([self._request(question, "logprobs")])
            way = "logprobs" if reply and replies.from_log_probabilities(reply) else "stated"
        except RequestRefusedError:
            interview.calls += 1
            way = "stated"
        self._cache.put(self._way_key, way)
        return way

    def _request(self, question: PairQuestion, way: str) -> Json:
        stated = way == "stated"
        return {
            "messages": pair_messages(question, stated),
            self._provider.cap_field: _STATED_TOKENS if stated else _LETTER_TOKENS,
            **({} if stated else {"logprobs": True, "top_logprobs": 5}),
            **self._provider.extras,
        }
