"""A chat model as a sampler: every sample is a question of its own."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import partial

from causalweave.expert import replies
from causalweave.expert.backend import Interview, Json
from causalweave.expert.providers import Provider
from causalweave.expert.sampling import wording
from causalweave.expert.sampling.draws import as_asked, draw
from causalweave.expert.sampling.names import read_name
from causalweave.expert.sampling.questions import (
    Belief,
    ConfounderQuestion,
    EdgeQuestion,
    EdgeType,
    PriorQuestion,
    TripletQuestion,
)
from causalweave.expert.sampling.readings import read_arrows, read_belief
from causalweave.expert.usage import Usage
from causalweave.expert.ways import Reading, Ways, gather

_LABELS = "".join(wording.LETTERS)


class ReplySampler:
    """An edge's type is drawn from the reply's probabilities. Names, priors and triplets are read from its text."""

    def __init__(self, interview: Interview, provider: Provider, ways: Ways, context: str, seed: int) -> None:
        self._interview, self._provider, self._ways = interview, provider, ways
        self._context, self._seed = context, seed
        self._asked: Counter[str] = Counter()
        self._unread: Counter[str] = Counter()
        self._flawed: dict[str, list[Json]] = defaultdict(list)
        self.way = ""

    @property
    def usage(self) -> Usage:
        return self._interview.usage

    @property
    def notices(self) -> list[str]:
        return [
            f"{unread:,} of {self._asked[topic]:,} questions on {topic} got no readable reply, and count as "
            f"abstentions. {replies.account(self._flawed[topic], self.way if topic == 'edges' else 'stated')}"
            for topic, unread in self._unread.items()
            if unread
        ]

    def edge_types(self, questions: Sequence[EdgeQuestion]) -> list[EdgeType | None]:
        if questions and not self.way:
            with self._interview.quiet():
                first = questions[0]
                self.way = self._ways.settle(self._interview, partial(self._request, first), _LABELS, first.sample)
        requests = [self._request(question, self.way) for question in questions]
        samples = [question.sample for question in questions]
        return self._gather("edges", requests, lambda at, reply: self._drawn(questions[at], reply), samples)

    def triplets(self, questions: Sequence[TripletQuestion]) -> list[list[tuple[str, str]] | None]:
        prompts = [wording.triplet_messages(question, self._context) for question in questions]
        return self._written("triplets", prompts, lambda at, text: read_arrows(text, wording.corners(questions[at])))

    def confounders(self, questions: Sequence[ConfounderQuestion]) -> list[str | None]:
        prompts = [wording.confounder_messages(question, self._context) for question in questions]
        samples = [question.sample for question in questions]
        names = self._written("confounders", prompts, lambda at, text: read_name(text, questions[at]), samples)
        return [name or None for name in names]

    def priors(self, questions: Sequence[PriorQuestion]) -> list[Belief | None]:
        prompts = [wording.prior_messages(question, self._context) for question in questions]
        return self._written("priors", prompts, lambda at, text: read_belief(text, wording.effects(questions[at])))

    def _request(self, question: EdgeQuestion, way: str) -> Json:
        return self._provider.request(wording.edge_messages(question, self._context, way == "stated"), way)

    def _drawn(self, question: EdgeQuestion, reply: Json) -> EdgeType | None:
        if (weights := replies.option_weights(reply, _LABELS, self.way)) is None:
            return None
        x, y = wording.shown(question)
        return as_asked(wording.LETTERS[draw(weights, self._seed, x, y, question.sample)], x, question.a)

    def _written(
        self,
        topic: str,
        prompts: list[wording.Messages],
        read: Callable[[int, str], Reading | None],
        samples: Sequence[int] | None = None,
    ) -> list[Reading | None]:
        requests = [self._provider.request(messages, "stated") for messages in prompts]
        return self._gather(topic, requests, lambda at, reply: read(at, replies.finished_text(reply)), samples)

    def _gather(
        self,
        topic: str,
        requests: list[Json],
        read: Callable[[int, Json], Reading | None],
        samples: Sequence[int] | None,
    ) -> list[Reading | None]:
        with self._interview.quiet(len(requests) == 1):
            readings = gather(self._interview, requests, read, samples)
        self._asked[topic] += len(readings)
        self._unread[topic] += readings.count(None)
        self._flawed[topic] += self._interview.unread
        self._interview.unread.clear()
        return readings
