"""Requests to raw replies, through the cache and within the budget."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, Protocol, TypeAlias

from causalweave.expert.cache import ReplyCache
from causalweave.expert.usage import Usage
from causalweave.progress import Progress, silent

Json: TypeAlias = dict[str, Any]
Deliver: TypeAlias = Callable[[int, Json], None]


class Backend(Protocol):
    """A model that replies to requests."""

    @property
    def identity(self) -> object:
        """JSON that tells this endpoint and model from any other."""

    @property
    def wasted(self) -> Usage:
        """What it has been billed so far for requests that brought no reply."""

    def send(self, requests: Sequence[Json], deliver: Deliver) -> None:
        """Deliver each reply, with its request's position, the moment it arrives."""

    def usage(self, reply: Json) -> Usage:
        """What one call took."""


class Interview:
    """One run's dealings with a back end.

    Cached replies count against the budget as well, so that a rerun asks exactly what the first run did.
    """

    def __init__(self, backend: Backend, cache: ReplyCache, budget: int | None, progress: Progress) -> None:
        self._backend, self._cache, self._budget, self._progress = backend, cache, budget, progress
        self._replies: dict[str, Json | None] = {}
        self._unmetered: list[Json] = []
        self._metered = Usage() - backend.wasted
        self.calls = 0
        self.unread: list[Json] = []
        """The replies that their readers could make nothing of."""

    @property
    def usage(self) -> Usage:
        """Of the requests that were sent. A refused one is a call that takes nothing."""
        self._metered = sum(map(self._backend.usage, self._unmetered), self._metered)
        self._unmetered.clear()
        return replace(self._metered + self._backend.wasted, calls=self.calls)

    def affordable(self, groups: Sequence[Sequence[Json]], samples: Sequence[int]) -> int:
        """How many of these groups, from the first, the budget covers whole. Each has one request per sample."""
        keys = set(self._replies)
        for count, group in enumerate(groups):
            keys.update(map(self._key, group, samples))
            if self._budget is not None and len(keys) > self._budget:
                return count
        return len(groups)

    def charge(self, request: Json, sample: int = 0) -> None:
        """Count a request against the budget without sending it."""
        self._replies.setdefault(self._key(request, sample), None)

    @contextmanager
    def quiet(self, wanted: bool = True) -> Iterator[None]:
        """Report no progress meanwhile: to a caller that asks one question at a time, "1 of 1" would mislead."""
        progress = self._progress
        self._progress = silent if wanted else progress
        try:
            yield
        finally:
            self._progress = progress

    def ask(self, requests: Sequence[Json], sample: int | Sequence[int] = 0) -> list[Json | None]:
        """The reply to each request, or None where the budget had run out. Another `sample` is a fresh reply."""
        keys = list(map(self._key, requests, [sample] * len(requests) if isinstance(sample, int) else sample))
        unsent = []
        for key, request in zip(keys, requests, strict=True):
            if key not in self._replies and (self._budget is None or len(self._replies) < self._budget):
                self._replies[key] = self._cache.get(key)
                if self._replies[key] is None:
                    unsent.append((key, request))
        calls_before = self.calls

        def deliver(position: int, reply: Json) -> None:
            self._cache.put(unsent[position][0], reply)
            self._replies[unsent[position][0]] = reply
            self._unmetered.append(reply)
            self.calls += 1
            self._progress("Asking the model", self.calls - calls_before, len(unsent))

        if unsent:
            self._cache.check_writable()
            self._progress("Asking the model", 0, len(unsent))
            self._backend.send([request for _, request in unsent], deliver)
        return [self._replies.get(key) for key in keys]

    def _key(self, request: Json, sample: int) -> str:
        """Part of the cache's format: written any other way, it would miss every stored reply."""
        return json.dumps([self._backend.identity, request, sample], sort_keys=True)
