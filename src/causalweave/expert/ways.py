"""Whether a chat model's probabilities are log-probabilities or stated, and asking until a reply can be read."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from causalweave.expert import replies
from causalweave.expert.backend import Backend, Interview, Json
from causalweave.expert.cache import ReplyCache
from causalweave.expert.endpoint import RequestRefusedError, no_log_probabilities
from causalweave.expert.providers import Provider

Reading = TypeVar("Reading")


class Ways:
    """`wanted` is "logprobs", "stated" or "auto". What "auto" comes to is remembered for each address and model."""

    def __init__(self, name: str, backend: Backend, provider: Provider, cache: ReplyCache, wanted: str) -> None:
        self.wanted = "stated" if wanted == "auto" and not provider.log_probabilities else wanted
        self._name, self._cache, self._key = name, cache, [backend.identity, "way"]

    def known(self) -> str | None:
        return self._cache.get(self._key) if self.wanted == "auto" else self.wanted

    def settle(self, interview: Interview, request: Callable[[str], Json], labels: str, sample: int = 0) -> str:
        """The way for the whole run. Where it is in doubt, the first question is put alone to find out.

        `request` writes that question for a given way, and `labels` are its options'.
        """
        index = replies.ATTEMPTS * sample
        if self.wanted == "logprobs":
            (reply,) = interview.ask([request("logprobs")], index)
            if reply and replies.lacks_log_probabilities(reply):
                raise no_log_probabilities(self._name)
        known = self.known()
        way = known or _probe(interview, request("logprobs"), labels, index)
        if self.wanted == "auto" and way == "stated":
            # A remembered probe is charged too, so that a rerun asks exactly what the first run did.
            interview.charge(request("logprobs"), index)
        if known is None:
            # A refusal may have had another cause, such as the model's name. Only a way that works is remembered.
            interview.ask([request(way)], index)
            self._cache.put(self._key, way)
        return way


def _probe(interview: Interview, request: Json, labels: str, index: int) -> str:
    try:
        (reply,) = interview.ask([request], index)
    except RequestRefusedError:
        interview.calls += 1
        return "stated"
    return "logprobs" if reply and replies.token_probabilities(reply, labels) else "stated"


def gather(
    interview: Interview,
    requests: Sequence[Json],
    read: Callable[[int, Json], Reading | None],
    samples: Sequence[int] | None = None,
) -> list[Reading | None]:
    """What `read` makes of each position's reply, asking again where that is None.

    Each sample has cache entries of its own for every attempt, so a retry is never another sample's reply.
    """
    readings: list[Reading | None] = [None] * len(requests)
    for attempt in range(replies.ATTEMPTS):
        pending = [at for at, reading in enumerate(readings) if reading is None]
        indices = [replies.ATTEMPTS * (samples[at] if samples else 0) + attempt for at in pending]
        for at, reply in zip(pending, interview.ask([requests[at] for at in pending], indices), strict=True):
            readings[at] = None if reply is None else read(at, reply)
            if reply is not None and readings[at] is None:
                interview.unread.append(reply)
    return readings
