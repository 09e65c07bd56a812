"""A chat model as an expert: multiple choice, asked in both orders."""

from collections.abc import Sequence

from causalweave.expert import replies
from causalweave.expert.backend import Backend, Interview, Json
from causalweave.expert.cache import ReplyCache
from causalweave.expert.endpoint import RequestRefusedError, no_log_probabilities
from causalweave.expert.judging.by_replies import ReplyJudge
from causalweave.expert.judging.choices import Judge, Manner
from causalweave.expert.prompts import pair_messages
from causalweave.expert.providers import Provider
from causalweave.expert.questions import Opinion, PairQuestion, Testimony, pool, reverse
from causalweave.progress import Progress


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
        if not questions or (budget is not None and budget < self.questions_per_pair):
            return Testimony([None] * len(questions), unasked=len(questions))
        interview = Interview(self._backend, self._cache, budget, progress)
        way = self._settle_way(interview, questions[0])
        spent = int(self._way == "auto" and way == "stated")
        asked = questions if budget is None else questions[: (budget - spent) // self.questions_per_pair]
        opinions = self._gather(interview, [order for pair in asked for order in (pair, pair.reversed())], way)
        # One order alone would carry the model's leaning towards the first option.
        answers = [
            pool([forward, reverse(backward)]) if forward and backward else None
            for forward, backward in zip(opinions[::2], opinions[1::2], strict=True)
        ]
        notices = []
        if unasked := len(questions) - len(asked):
            notices.append(
                f"The budget left no room for {unasked} of the {len(questions)} pairs."
                + (" Trying log-probabilities takes one question; --probabilities stated saves it." if spent else "")
            )
        if unread := opinions.count(None):
            notices.append(
                f"{unread} of {len(opinions)} questions got no readable reply"
                f"{'' if budget is None else ' within the budget'}, so their pairs count as abstentions. "
                "Those replies are cached too: to ask again, choose a new folder with --cache."
                + (" --probabilities stated may suit this model better." if way == "logprobs" else "")
            )
        return Testimony([*answers, *[None] * unasked], interview.calls, way, notices, unasked)

    def judge(self, manner: Manner, progress: Progress) -> Judge:
        return ReplyJudge(self.name, self._backend, self._provider, self._cache, self._way, manner, progress)

    def _known_way(self) -> str | None:
        return self._cache.get(self._way_key) if self._way == "auto" else self._way

    def _settle_way(self, interview: Interview, first: PairQuestion) -> str:
        """The way for the whole run. Where it is in doubt, the first question is put alone to find out."""
        if self._way == "logprobs":
            (reply,) = interview.ask([self._request(first, "logprobs")])
            if reply and replies.lacks_log_probabilities(reply):
                raise no_log_probabilities(self.name)
        known = self._known_way()
        way = known or self._probe(interview, first)
        if self._way == "auto" and way == "stated":
            # A remembered probe is charged too, so that a rerun asks exactly what the first run did.
            interview.charge(self._request(first, "logprobs"))
        if known is None:
            # A refusal may have had another cause, such as the model's name. Only a way that works is remembered.
            interview.ask([self._request(first, way)])
            self._cache.put(self._way_key, way)
        return way

    def _probe(self, interview: Interview, question: PairQuestion) -> str:
        try:
            (reply,) = interview.ask([self._request(question, "logprobs")])
        except RequestRefusedError:
            interview.calls += 1
            return "stated"
        return "logprobs" if reply and replies.from_log_probabilities(reply) else "stated"

    def _gather(self, interview: Interview, questions: Sequence[PairQuestion], way: str) -> list[Opinion | None]:
        """An opinion on each question, asking again where a reply cannot be read."""
        read = replies.from_text if way == "stated" else replies.from_log_probabilities
        opinions: list[Opinion | None] = [None] * len(questions)
        for attempt in range(replies.ATTEMPTS):
            pending = [position for position, opinion in enumerate(opinions) if opinion is None]
            received = interview.ask([self._request(questions[position], way) for position in pending], attempt)
            for position, reply in zip(pending, received, strict=True):
                opinions[position] = None if reply is None else read(reply)
        return opinions

    def _request(self, question: PairQuestion, way: str) -> Json:
        return self._provider.request(pair_messages(question, way == "stated"), way)
