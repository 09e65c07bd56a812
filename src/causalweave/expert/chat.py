"""A chat model as an expert: multiple choice, asked in both orders."""

from collections.abc import Sequence
from functools import partial

from causalweave.expert import replies
from causalweave.expert.backend import Interview, Json
from causalweave.expert.cache import ReplyCache
from causalweave.expert.endpoint import Endpoint
from causalweave.expert.judging.by_replies import ReplyJudge
from causalweave.expert.judging.choices import Judge, Manner
from causalweave.expert.prices import Estimate
from causalweave.expert.prompts import pair_messages
from causalweave.expert.providers import OUTPUT_CAPS, Provider
from causalweave.expert.questions import PairQuestion, Testimony, pool, reverse
from causalweave.expert.sampling.by_replies import ReplySampler
from causalweave.expert.sampling.questions import Sampler
from causalweave.expert.ways import Ways, gather
from causalweave.progress import Progress


class ChatExpert:
    """Takes probabilities from log-probabilities where the endpoint gives them, and has them stated otherwise."""

    questions_per_pair = 2

    def __init__(self, name: str, backend: Endpoint, provider: Provider, cache: ReplyCache, way: str) -> None:
        self.name = name
        self._backend, self._provider, self._cache = backend, provider, cache
        self._ways = Ways(name, backend, provider, cache, way)

    @property
    def states(self) -> bool:
        """Whether it is known to be asked for stated probabilities."""
        return self._ways.known() == "stated"

    def preview(self, question: PairQuestion) -> list[str]:
        return [
            "\n".join(message["content"] for message in pair_messages(order, self.states))
            for order in (question, question.reversed())
        ]

    def estimate(self, texts: Sequence[str]) -> Estimate:
        """What these previews would cost to send. A probe may yet end in stated probabilities, the dearer way."""
        dearest = "logprobs" if self._ways.wanted == "logprobs" else "stated"
        return self._backend.tariff.estimate(texts, self._ways.known() or "logprobs", OUTPUT_CAPS[dearest])

    def answer(self, questions: Sequence[PairQuestion], budget: int | None, progress: Progress) -> Testimony:
        if not questions or (budget is not None and budget < self.questions_per_pair):
            return Testimony([None] * len(questions), unasked=len(questions))
        interview = Interview(self._backend, self._cache, budget, progress)
        way = self._ways.settle(interview, partial(self._request, questions[0]), replies.PAIR_LABELS)
        spent = int(self._ways.wanted == "auto" and way == "stated")
        asked = questions if budget is None else questions[: (budget - spent) // self.questions_per_pair]
        requests = [self._request(order, way) for pair in asked for order in (pair, pair.reversed())]
        read = replies.from_text if way == "stated" else replies.from_log_probabilities
        opinions = gather(interview, requests, lambda _, reply: read(reply))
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
                f"{replies.account(interview.unread, way)}"
            )
        return Testimony([*answers, *[None] * unasked], interview.calls, way, notices, unasked, interview.usage)

    def judge(self, manner: Manner, progress: Progress) -> Judge:
        return ReplyJudge(self.name, self._backend, self._provider, self._cache, self._ways.wanted, manner, progress)

    def sampler(self, context: str, seed: int, progress: Progress) -> Sampler:
        interview = Interview(self._backend, self._cache, None, progress)
        return ReplySampler(interview, self._provider, self._ways, context, seed)

    def _request(self, question: PairQuestion, way: str) -> Json:
        return self._provider.request(pair_messages(question, way == "stated"), way)
