"""Requests to raw replies, through the cache and within the budget."""

import json
from collections.abc import Callable, Sequence
from typing import Any, Protocol, TypeAlias

from causalweave.expert.cache import ReplyCache
from causalweave.progress import Progress

Json: TypeAlias = dict[str, Any]
Deliver: TypeAlias = Callable[[int, Json], None]


class Backend(Protocol):
    """A model that replies to requests."""

    @property
    def identity(self) -> object:
        """JSON that tells this endpoint and model from any other."""

    def send(self, requests: Sequence[Json], deliver: Deliver) -> None:
        """Deliver each reply, with its request's position, the moment it arrives."""


class Interview:
    """One run's dealings with a back end.

    Cached replies count against the budget as well, so that a rerun asks exactly what the first run did.
    """

    def __init__(self, backend: Backend, cache: ReplyCache, budget: int | None, progress: Progress) -> None:
        self._backend, self._cache, self._budget, self._progress = backend, cache, budget, progress
        self._replies: dict[str, Json | None] = {}
        self.calls = 0

    def charge(self, request: Json) -> None:
        """Count a request against the budget without sending it."""
        self._replies.setdefault(self._key(request, 0), None)

    def ask(self, requests: Sequence[Json], sample: int = 0) -> list[Json | None]:
        """The reply to each request, or None where the budget had run out. Another `sample` is a fresh reply."""
        keys = [self._key(request, sample) for request in requests]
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
